"""McCalpin's STREAM: the C, Fortran and MPI versions, old and new."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from labutils.importers import quantities
from labutils.importers.harvest import BandwidthRun, Harvest
from labutils.importers.lines import Line
from labutils.importers.quantities import COUNT, RATE_UNIT, is_number, parse_count

_ARRAYS_BY_KERNEL = {"copy": 2, "scale": 2, "add": 3, "triad": 3}
_ARRAYS_BY_KERNEL |= {"assignment": 2, "scaling": 2, "summing": 3, "saxpying": 3}  # oldest versions
_DEFAULT_UNIT = "MB/s"
_DEFAULT_ELEMENT_BYTES = 8

# Most of a job log is other programs' output; this rules it out far faster than the patterns.
_OTHER_WORDS = "function|validat|stream|bytes per|array size|across|number of"
_KEYWORDS = re.compile("|".join([*_ARRAYS_BY_KERNEL, _OTHER_WORDS]))
_ROW = re.compile(rf"\b({'|'.join(_ARRAYS_BY_KERNEL)}) ?:(.*)", re.I)
# Within a table a kernel may have any name, and a bar or a space may stand in for its colon.
_ANY_ROW = re.compile(r"\W{0,9}(\w[^:|;,]{0,40}?)\"?(?: ?[:|;,]| (?=\d+[.,]\d))(.*)")
_WHOLE_ROW = re.compile(r": ?(?:(?:\d+[.,]\d+|-) ){3,}\d+[.,]\d+$")
_DECIMAL = re.compile(r"\d[.,]\d")
_GAPS = ("-", "--", "–", "—", "n/a", "na")
_EXAMPLE = "Triad: 12345.6 0.019 0.018 0.020"
_HEADER = re.compile(r"\bFunction\b.{0,40}(?:Rate|/s|time)", re.I)
_UNIT = re.compile(RATE_UNIT, re.I)
_BEFORE_GLUED_UNIT = re.compile(r"(?<=\d)(?=[KMGTk]i?[Bb])")  # as in 12.5GB/s
_SPACED_THOUSANDS = re.compile(r"[1-9]\d{0,2} \d{3}\b\S*")
_VERDICT = re.compile(r"Solution Validates|(?P<failed>Failed Validation|Validation failed)", re.I)
_SETTING = re.compile(
    rf"""(?P<banner>\bSTREAM\w?\ version)
    | (?:uses|Assuming)\ (?P<element_bytes>\d\d?)\ bytes\ per
    | Aggregate\ Array\ size\ ?=\ ?(?P<all_ranks_elements>(?-x:{COUNT}))
    | \bArray\ size\ ?=\ ?(?P<elements>(?-x:{COUNT}))
    | (?:distributed\ across\ |Number\ of\ processors\ ?=\ ?)(?P<ranks>\d{{1,7}})\b
    | Number\ of\ Threads\ counted[a-z0\ ]{{0,20}}=\ ?(?P<threads_counted>\d{{1,7}})\b
    | Number\ of\ Threads[a-z\ ]{{0,40}}=\ ?(?P<threads>\d{{1,7}})\b""",
    re.I | re.VERBOSE,
)


class _Row(NamedTuple):
    kernel: str
    fields: list[str]  # the rate first
    unit: str | None


@dataclass
class _Report:
    """One run, as far as it has been read."""

    settings: dict[str, int] = field(default_factory=dict)
    header: Line = Line(0, "", maybe_cut=False)  # empty until one is read
    in_table: bool = False
    past_rows: bool = False  # a rule, or other programs' output, has followed the table's rows
    kernels_seen: set[str] = field(default_factory=set)
    run: BandwidthRun | None = None

    @property
    def in_rows(self) -> bool:
        return self.in_table and not self.past_rows

    def threads(self) -> int | None:
        per_rank = self.settings.get("threads_counted") or self.settings.get("threads")
        ranks = self.settings.get("ranks")
        return (per_rank or 1) * ranks if ranks else per_rank

    def size_bytes(self, kernel: str) -> int | None:
        rank_by_rank = self.settings.get("elements", 0) * self.settings.get("ranks", 1)
        elements = self.settings.get("all_ranks_elements") or rank_by_rank
        element_bytes = self.settings.get("element_bytes", _DEFAULT_ELEMENT_BYTES)
        size_bytes = elements * element_bytes * _ARRAYS_BY_KERNEL.get(kernel, 0)
        return size_bytes if 0 < size_bytes < 2**63 else None


def read_stream(lines: list[Line], harvest: Harvest) -> None:
    """Add every STREAM run in the lines to the harvest."""
    report = _Report()
    runs_before, strays = len(harvest.runs), []
    for line in lines:
        is_whole_row = _WHOLE_ROW.search(line.text)
        if not (report.in_rows or is_whole_row or _KEYWORDS.search(line.text.lower())):
            continue
        if row := _result_row(line, report):
            if row.kernel in report.kernels_seen:
                report = _Report(header=report.header, in_table=report.in_table)
            report.kernels_seen.add(row.kernel)
            report.past_rows = False
            _add_rate(row, line, report, harvest)
        elif _HEADER.search(line.text) and not _ROW.search(line.text):
            report = _Report() if report.kernels_seen else report
            report.header, report.in_table = line, True
        elif verdict := _VERDICT.search(line.text):
            _apply_verdict(bool(verdict["failed"]), line, report, harvest)
            report.in_table = False
        elif (setting := _SETTING.search(line.text)) and (name := setting.lastgroup):
            # A setting that comes twice belongs to the run after one that died.
            if report.kernels_seen or (name in report.settings and name != "threads"):
                report = _Report()
            report.settings[name] = 1 if name == "banner" else parse_count(setting[name])
        elif _may_be_result(line, report):
            harvest.note_unread(line, _EXAMPLE)
        elif is_whole_row:
            strays.append(line)
        elif report.kernels_seen:
            report.past_rows = True
    for line in strays if len(harvest.runs) > runs_before else ():
        harvest.note(line, f"left out {line.text[:60]!r}; if it is a result, put it under a header")
    if "elements" in report.settings and not report.kernels_seen:
        harvest.note(lines[-1], "the last STREAM run is cut off before its results")


def _split_row(kernel: str, rest: str) -> _Row:
    rest = _BEFORE_GLUED_UNIT.sub(" ", rest)
    fields = re.sub(r"[|;]|, ", " ", _UNIT.sub(" ", rest)).split()
    fields[1:] = [field for field in fields[1:] if field.lower() not in _GAPS]
    unit = _UNIT.search(rest)
    return _Row(kernel.lower(), fields, unit[0] if unit else None)


def _result_row(line: Line, report: _Report) -> _Row | None:
    """The line as a kernel's result, if it is one."""
    if row := _table_row(line, report):
        return row
    if known := _ROW.search(line.text):
        row = _split_row(known[1], known[2])
        return row if _is_result(row, report) else None
    return None


def _table_row(line: Line, report: _Report) -> _Row | None:
    """A whole row under STREAM's header, by any name: its rate, and last its three times."""
    if not report.in_table or not re.search("rate|time", report.header.text, re.I):
        return None
    # Whatever stands before "Function", such as a line number, stands before each row too.
    margin = report.header.text.lower().partition("function")[0].split()
    text = line.text.split(" ", sum(bool(re.search(r"\w", word)) for word in margin))[-1]
    if not (match := _ANY_ROW.fullmatch(text)):
        return None
    row = _split_row(match[1], match[2])
    if len(row.fields) < 4 or not all(map(is_number, row.fields)):
        return None
    return None if report.past_rows and row.kernel not in _ARRAYS_BY_KERNEL else row


def _is_result(row: _Row, report: _Report) -> bool:
    """Tells a result from a job script's "Copy: 3 files"."""
    fields = row.fields
    if not fields:
        return False
    if len(fields) >= 3 and all(map(is_number, fields[1:3])):
        return True
    if row.unit:
        return is_number(fields[0]) and all(map(is_number, fields[1:2]))
    return report.in_table and all(map(is_number, fields[:2]))


def _may_be_result(line: Line, report: _Report) -> bool:
    """Whether a line that was not read should be named, since it may hold a rate."""
    if known := _ROW.search(line.text):
        return report.in_rows or bool(_DECIMAL.search(known[2]))
    match = _ANY_ROW.fullmatch(line.text)
    if not match or not any(map(str.isalpha, match[1])):
        return False
    has_decimals = bool(_DECIMAL.search(match[2]))
    if match[1].lower() in _ARRAYS_BY_KERNEL:
        return report.in_rows or has_decimals
    return report.in_rows and (has_decimals or line.text.endswith(":"))


def _add_rate(row: _Row, line: Line, report: _Report, harvest: Harvest) -> None:
    kernel, fields, unit = row
    if any(":" in field for field in fields[1:]) and _ANY_ROW.search(" ".join(fields[1:])):
        harvest.note(line, "left out all but the line's first kernel; give each its own line")
    if line.maybe_cut and len(fields) == 1 and not unit:
        harvest.note_cut_off(line)
        return
    if spaced := _SPACED_THOUSANDS.match(" ".join(fields)):
        remedy = "Write the rate without spaces and with a decimal point."
        raise line.error(f"{spaced[0]!r} is ambiguous: one number or two? {remedy}")
    rate = quantities.parse_number(fields[0], line, neighbours=fields[1:])
    if not harvest.accepts(rate, fields[0], line):
        return
    if not (unit := unit or _header_unit(report.header)):
        unit = _DEFAULT_UNIT
        if report.run is None:
            harvest.note(line, f"no header gives a unit, so STREAM's usual {unit} is assumed")
    if report.run is None:
        report.run = BandwidthRun("stream", line.number, report.threads())
        harvest.runs.append(report.run)
    gb_per_s = quantities.to_gb_per_s(rate, unit, line)
    report.run.rates.append((kernel, gb_per_s, report.size_bytes(kernel)))


def _header_unit(header: Line) -> str | None:
    if unit := _UNIT.search(header.text):
        if re.search(r"function.*(?:time|flop|size)", header.text[: unit.start()], re.I):
            raise header.error(f"{unit[0]} is not the first column. Move it next to the names.")
        return unit[0]
    if unknown := re.search(r"\b\w+/\w+", header.text):
        remedy = "Convert the rates to one like MB/s, MiB/s or GB/s."
        raise header.error(f"{unknown[0]!r} is not a known unit of bandwidth. {remedy}")
    return None


def _apply_verdict(failed: bool, line: Line, report: _Report, harvest: Harvest) -> None:
    if report.run is None:
        if failed:
            harvest.note(line, "a failed validation belongs to no run that has results")
    elif report.run.validated is not False:
        report.run.validated = not failed
        if failed:
            harvest.failures.append(line.number)
