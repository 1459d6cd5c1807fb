"""likwid-bench: one kernel and one rate a run. It never validates its results."""

import re

from labutils.importers.harvest import BandwidthRun, Harvest
from labutils.importers.lines import Line
from labutils.importers.quantities import COUNT, RATE_UNIT, parse_count, parse_number, to_gb_per_s

_BANNER = re.compile(r"LIKWID MICRO BENCHMARK", re.I)
_TEST = re.compile(r"Test ?: ?([\w.+-]+)$", re.I)
_THREADS = re.compile(r"Using (\d{1,7}) threads?\b", re.I)
_SIZE = re.compile(rf"Size(?: \(Bytes?\))? ?: ?{COUNT}$", re.I)
_RATE = re.compile(rf"({RATE_UNIT}) ?: ?(.*)", re.I)
_LIKE_A_RATE = re.compile(r"\bMByte/s\W{1,9}\d")
_BOTH_DECIMALS = re.compile(r"[.,]\d\d$")


def read_likwid(lines: list[Line], harvest: Harvest) -> None:
    """Add every likwid-bench run in the lines to the harvest."""
    begun: Line | None = None  # the run's banner, or else the first of its settings
    kernel: str | None = None
    threads: int | None = None
    size_bytes: int | None = None
    for line in lines:
        if _BANNER.search(line.text):
            _note_unfinished(begun, harvest)
            begun, kernel, threads, size_bytes = line, None, None, None
        elif test := _TEST.match(line.text):
            if kernel and (threads or size_bytes):
                _note_unfinished(begun, harvest)
                begun = None
            kernel, threads, size_bytes = test[1].lower(), None, None
        elif using := _THREADS.match(line.text):
            begun, threads = begun or (line if kernel else None), int(using[1])
        elif size := _SIZE.match(line.text):
            begun, size_bytes = begun or (line if kernel else None), parse_count(size[1])
        # Other programs print "MB/s:" too, so alone only likwid's own spelling counts.
        elif (rate := _RATE.match(line.text)) and (kernel or begun or rate[1] == "MByte/s"):
            if gb_per_s := _gb_per_s(rate[1], rate[2], line, harvest):
                if not kernel:
                    harvest.note(line, "no 'Test:' line names the kernel, so it is 'unknown'")
                rates = [(kernel or "unknown", gb_per_s, size_bytes)]
                harvest.runs.append(BandwidthRun("likwid-bench", line.number, threads, rates))
            if _LIKE_A_RATE.search(rate[2]):
                harvest.note(line, "left out all but the line's first rate; give each its own line")
            begun, kernel, threads, size_bytes = None, None, None, None
        elif _LIKE_A_RATE.search(line.text):
            harvest.note_unread(line, "MByte/s: 12345.67")
            begun, kernel, threads, size_bytes = None, None, None, None
    _note_unfinished(begun, harvest)


def _gb_per_s(unit: str, value: str, line: Line, harvest: Harvest) -> float | None:
    # Drop a remark such as "<-- best", but keep spaces between groups of digits.
    printed = re.split(r" (?!\d)", value, maxsplit=1)[0]
    if not value or (line.maybe_cut and printed == value and not _BOTH_DECIMALS.search(value)):
        harvest.note_cut_off(line)
        return None
    rate = parse_number(printed, line)
    return to_gb_per_s(rate, unit, line) if harvest.accepts(rate, printed, line) else None


def _note_unfinished(begun: Line | None, harvest: Harvest) -> None:
    if begun:
        harvest.note(begun, "this likwid-bench run is cut off before its MByte/s line")
