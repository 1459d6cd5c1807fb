"""One table from everything that the readers find in a file."""

import os
import warnings
from collections.abc import Iterator
from itertools import product
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd

from labutils.errors import InputError
from labutils.importers.files import read_text_lines
from labutils.importers.harvest import Harvest
from labutils.importers.lat_mem_rd import read_lat_mem_rd
from labutils.importers.likwid import read_likwid
from labutils.importers.lines import lines_by_writer, overlong_results
from labutils.importers.stream import read_stream
from labutils.store.tables import labelled

_COUNT_COLUMNS = ("run", "threads", "size_bytes", "stride_bytes")
_MAX_NOTES_SHOWN = 5
_IN_FILE_ORDER = attrgetter("line_number")


class ImportedResultWarning(UserWarning):
    """A run failed its validation, or part of the file was left out or assumed."""


def import_results(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read saved STREAM, lat_mem_rd or likwid-bench output: one row a kernel or point.

    Bandwidth rows have tool, kernel, gb_per_s, validated, run, threads and size_bytes.
    Latency rows have tool, series, size_bytes, ns_per_load and stride_bytes.
    Raises ValueError for a file with no usable number, or with an ambiguous one.
    """
    file = Path(os.path.expanduser(path))
    harvest = Harvest()
    writers = lines_by_writer(raw_lines := read_text_lines(file))
    too_long = "left out a line that is too long to read; give each result a line of its own"
    harvest.notes += [(number, too_long) for number in overlong_results(raw_lines)]
    try:
        for lines, read in product(writers, (read_stream, read_likwid, read_lat_mem_rd)):
            read(lines, harvest)
    except InputError as error:
        raise InputError(f"{file}, {error}") from None
    if not (rows := list(_rows(harvest))):
        reason = _summary(harvest.notes) or (
            "it holds no STREAM table ('Triad: ...'), lat_mem_rd series ('stride=...') or "
            "likwid-bench result ('MByte/s: ...'). Save the tool's whole output with "
            "'> FILE 2>&1', since lat_mem_rd prints to standard error"
        )
        raise InputError(f"{file} has no usable number: {reason}.")
    if harvest.failures:
        failure = f"{file.name}: STREAM failed validation ({_line_numbers(harvest.failures)})."
        advice = "Do not trust the rows where validated is False."
        warnings.warn(f"{failure} {advice}", ImportedResultWarning, stacklevel=2)
    if harvest.notes:
        notes = _summary(harvest.notes)
        warnings.warn(f"{file.name}, {notes}.", ImportedResultWarning, stacklevel=2)
    table = _to_table(rows)
    tools = ", ".join(table["tool"].unique())
    return labelled(table, origin="imported", source=f"{tools} output in {file.name}")


def _rows(harvest: Harvest) -> Iterator[dict[str, Any]]:
    for number, run in enumerate(sorted(harvest.runs, key=_IN_FILE_ORDER), start=1):
        about_run = {"validated": run.validated, "run": number, "threads": run.threads}
        for kernel, gb_per_s, size_bytes in run.rates:
            rate = {"tool": run.tool, "kernel": kernel, "gb_per_s": gb_per_s}
            yield {**rate, **about_run, "size_bytes": size_bytes}
    for number, series in enumerate(sorted(harvest.series, key=_IN_FILE_ORDER), start=1):
        order = ", random" if series.random_order else ""
        label = f"{number}: stride {series.stride_bytes or 'unknown'}{order}"
        for size_bytes, ns_per_load in series.ns_by_size_bytes.items():
            point = {"series": label, "size_bytes": size_bytes, "ns_per_load": ns_per_load}
            yield {"tool": "lat_mem_rd", **point, "stride_bytes": series.stride_bytes}


def _to_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    # Left to pandas, one gap would turn counts into floats and None into NaN.
    for name in table.columns:
        values = [row.get(name) for row in rows]
        if name in _COUNT_COLUMNS:
            table[name] = pd.Series(values, dtype="Int64" if None in values else "int64")
        elif name in ("validated", "kernel", "series") and None in values:
            table[name] = pd.Series(values, dtype=object)
    return table


def _summary(notes: list[tuple[int, str]]) -> str:
    """The first notes in full, and the lines of all the others."""
    notes = sorted(notes)
    parts = [f"line {number}: {message}" for number, message in notes[:_MAX_NOTES_SHOWN]]
    if others := [number for number, _ in notes[_MAX_NOTES_SHOWN:]]:
        parts.append(f"and {len(others)} more, on {_line_numbers(others)}")
    return "; ".join(parts)


def _line_numbers(numbers: list[int]) -> str:
    """As in "lines 3, 7-9"."""
    spans: list[list[int]] = []
    for number in sorted(set(numbers)):
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    listed = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)
    return f"line {listed}" if len(set(numbers)) == 1 else f"lines {listed}"
