"""lmbench's lat_mem_rd: series of (MiB, ns) pairs, alone or inside a full lmbench report."""

import math
import re

from labutils.importers.harvest import Harvest, LatencySeries
from labutils.importers.lines import Line
from labutils.importers.quantities import is_number, parse_number
from labutils.units import MIB

# Sizes are multiples of this. Five decimals of a MiB give them to within 5.3 bytes.
_SIZE_STEP_BYTES = 512
_ROUNDING_BYTES = 6
_MIN_POINTS_WITHOUT_HEADER = 3

_STRIDE = re.compile(r"(?:&quot;|\W){0,3}stride ?= ?(\d{1,12})\W{0,3}$", re.I)
_TITLE = re.compile(r"(Memory|Random) load latency", re.I)
_SEPARATOR = re.compile(r",? |[;|]|(?<=\.\d{5}),")
# The report's other two-column blocks print six decimals or two.
_SIZE_AS_PRINTED = re.compile(r"\d{1,9}[.,]\d{5}")
_SIZE_RETYPED = re.compile(r"\d{1,9}(?:[.,]\d{1,12})?(?:[eE]-\d\d?)?")
_ALL_DECIMALS = re.compile(r"[.,]\d{3}$")
_POINT_ANYWHERE = re.compile(r"(?<![\d.,])\d{1,9}[.,]\d{5}[^\d.]{1,9}\d{1,9}[.,]\d{3}(?![\d.])")
_NUMBER = re.compile(r"\d{1,12}(?:[.,]\d{1,12})?")
_MAX_LETTERS_IN_A_POINT = 8  # its units, or a slip of the finger
_EXAMPLE = "0.00049 1.250"


def read_lat_mem_rd(lines: list[Line], harvest: Harvest) -> None:
    """Add every latency series in the lines to the harvest."""
    found: list[LatencySeries] = []
    random_order = False
    uninterrupted = False  # nothing but points since the last stride line
    in_series = False  # no other block of the report has begun since its last point
    last_size_bytes = 0
    for line in lines:
        if title := _TITLE.match(line.text):
            random_order, uninterrupted = title[1].lower() == "random", False
        elif stride := _STRIDE.match(line.text):
            found.append(LatencySeries(line.number, int(stride[1]), random_order))
            random_order, uninterrupted, last_size_bytes = False, True, 0
            in_series = True
        elif fields := _point_fields(line, uninterrupted):
            size_mib = parse_number(fields[0], line, neighbours=fields[1:])
            size_bytes = _true_size_bytes(size_mib)
            restarts = not found or size_bytes <= last_size_bytes
            as_printed = _SIZE_AS_PRINTED.fullmatch(fields[0]) and not size_bytes % _SIZE_STEP_BYTES
            if size_bytes == 0 or not (as_printed or (uninterrupted and not restarts)):
                if uninterrupted:
                    harvest.note(line, f"left out {line.text[:60]!r}: the size is out of order")
                else:
                    harvest.note_unread(line, _EXAMPLE)
                continue
            if restarts:
                found.append(LatencySeries(line.number, None))
            last_size_bytes, in_series = size_bytes, True
            if ns_per_load := _ns_per_load(fields, line, harvest):
                found[-1].ns_by_size_bytes[size_bytes] = ns_per_load
        else:
            size_mib = _rough_size_mib(line) if in_series else math.nan
            if size_mib * MIB <= last_size_bytes and not uninterrupted:
                in_series = False
            elif not math.isnan(size_mib) or _POINT_ANYWHERE.search(line.text):
                harvest.note_unread(line, _EXAMPLE)
                continue
            uninterrupted = False
    for series in found:
        points = len(series.ns_by_size_bytes)
        if points >= (1 if series.stride_bytes else _MIN_POINTS_WITHOUT_HEADER):
            harvest.series.append(series)
        elif points:
            note = "left out a series too short to recognise; put its 'stride=' line above it"
            harvest.notes.append((series.line_number, note))


def _rough_size_mib(line: Line) -> float:
    """The first number of a line that may be a point in a form that we cannot read, or else NaN."""
    numbers = _NUMBER.findall(line.text)
    is_pair = len(numbers) > 1 and not all(map(str.isdigit, numbers))
    is_terse = sum(map(str.isalpha, line.text)) <= _MAX_LETTERS_IN_A_POINT and ":" not in line.text
    if numbers and (_SIZE_AS_PRINTED.match(line.text) or (is_pair and is_terse)):
        return float(numbers[0].replace(",", "."))
    return math.nan


def _point_fields(line: Line, uninterrupted: bool) -> list[str]:
    """The size and what follows it, or nothing if the line is not a point."""
    if not line.text[0].isdigit():
        return []
    fields = [field for field in _SEPARATOR.split(line.text) if field not in ("", "ns")]
    if len(fields) > 2 and fields[2][0] in "#<(":
        del fields[2:]  # a remark such as "<-- L2"
    if not (_SIZE_RETYPED if uninterrupted else _SIZE_AS_PRINTED).fullmatch(fields[0]):
        return []
    if len(fields) == 2 and is_number(fields[1]):
        return fields
    # Inside a series, a damaged point is reported, never passed over.
    is_damaged = uninterrupted and (line.maybe_cut or _SIZE_AS_PRINTED.fullmatch(fields[0]))
    return [fields[0], " ".join(fields[1:])] if is_damaged else []


def _true_size_bytes(size_mib: float) -> int:
    printed_bytes = size_mib * MIB
    nearest_bytes = round(printed_bytes / _SIZE_STEP_BYTES) * _SIZE_STEP_BYTES
    is_rounding = abs(nearest_bytes - printed_bytes) <= _ROUNDING_BYTES
    return nearest_bytes if is_rounding else round(printed_bytes)


def _ns_per_load(fields: list[str], line: Line, harvest: Harvest) -> float | None:
    size_field, printed = fields
    if not printed or (line.maybe_cut and not _ALL_DECIMALS.search(printed)):
        harvest.note_cut_off(line)
        return None
    ns_per_load = parse_number(printed, line, neighbours=[size_field])
    return ns_per_load if harvest.accepts(ns_per_load, printed, line) else None
