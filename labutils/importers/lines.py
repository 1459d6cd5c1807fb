"""A log's lines as the tools printed them, without what mail, terminals and launchers added."""

import re
import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple

from labutils.errors import InputError
from labutils.importers.mail import undo_quoted_printable

# No tool prints a longer line, and the bound keeps every pattern's cost small.
MAX_LINE_CHARACTERS = 1000

_INVISIBLE = re.compile(
    r"\x1b\[[0-9;?]{0,40}[A-Za-z]|\x1b\(B|[\x00-\x08\x0e-\x1a\u200b-\u200f\u2060\ufeff]"
)
_HOLE_IN_NUMBER = re.compile(r"(?<=[\d.,])\x00(?=[\d.,])")
_DATE = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T _]|(?:[A-Z][a-z]{2} ){1,2}\d\d? )"
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d| [AP]M)?"
_ZONE_AND_YEAR = r"(?: (?:UTC|GMT|[A-Z]{1,2}[SDE]T))?(?: 20\d\d(?![\d.,]))?"
_HOST = r"[a-z0-9./][\w./-]{0,200}|[A-Z][A-Za-z-]{0,30}\d[\w.-]{0,30}"
_TOOL_LABEL = r"(?:copy|scale|add|triad|test|size|[kmgt]i?b(?:yte)?/s):"
_PREFIX_FORMS = (
    r"[>|#][>|# ]*",  # quoted or commented out
    rf"\[?{_DATE}?{_CLOCK}{_ZONE_AND_YEAR}\]?:?",
    r"\[ ?\d+\.\d+s?\]|\d{10}\.\d+(?= )",  # seconds since boot, or since 1970
    r"\[?(?:INFO|DEBUG|NOTICE)\b\]?(?::| -)?",
    r"\[(?P<rank>[\w ,.:@-]{1,60})\](?:<std(?:out|err)>)?:?",  # mpirun
    rf"(?!{_TOOL_LABEL})(?P<host>{_HOST}):",  # srun --label, pdsh, grep
)
_PREFIX = re.compile("|".join(_PREFIX_FORMS))
_MAX_PREFIXES = 8
# What follows a kernel's name, which may look like a host's: "daxpy: 2100.0 0.046 0.045 0.047".
_BARE_RESULTS = re.compile(r"(?: (?:[\d.,]+|-)){4,}")
# Markdown's emphasis, and HTML's and forums' tags. Fortran's overflow is a longer row of stars.
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|__?|`)(?=\S)([^*_`]+)(?<=\S)\1(?![\w*])")
_TAG = re.compile(r"[<\[]/?(?:b|i|u|em|strong|mark|code|pre|tt|br ?/?)[>\]]", re.I)
_LIKE_A_RESULT = re.compile(r"MByte/s|\w: {1,40}\d{1,9}\.\d{1,9} {1,40}\d|\.\d{5} \d{1,9}\.\d{3}\b")


class Line(NamedTuple):
    number: int
    text: str
    maybe_cut: bool  # the file ends here, without a line end

    def error(self, message: str) -> InputError:
        return InputError(f"line {self.number}: {message}")


def overlong_results(raw_lines: list[str]) -> list[int]:
    """The numbers of the lines that are too long to read, and yet seem to hold results."""
    return [
        number
        for number, raw in enumerate(undo_quoted_printable(raw_lines), start=1)
        if _is_overlong(raw) and _LIKE_A_RESULT.search(raw)
    ]


def _is_overlong(raw: str) -> bool:
    return len(raw) > MAX_LINE_CHARACTERS


def lines_by_writer(raw_lines: list[str]) -> list[list[Line]]:
    """Clean lines, apart for each rank or host, since their output interleaves."""
    labelled = []
    for number, raw in enumerate(undo_quoted_printable(raw_lines), start=1):
        if not _is_overlong(raw):
            writer, text = _split_prefix(_plain(raw))
            if text:
                maybe_cut = number == len(raw_lines) and not raw[-1].isspace()
                labelled.append((writer, Line(number, text, maybe_cut)))
    # A label that never returns is a line number or the like, not a writer.
    line_counts = Counter(writer for writer, _ in labelled)
    groups = defaultdict(list)
    for writer, line in labelled:
        groups[writer if line_counts[writer] > 1 else ""].append(line)
    return list(groups.values())


def _plain(raw: str) -> str:
    # Digits on both sides of a hole in the file must not pass for one number.
    marked = _HOLE_IN_NUMBER.sub("?", raw) if "\0" in raw else raw
    visible = _INVISIBLE.sub("", marked).replace("&nbsp;", " ").replace("&gt;", ">")
    visible = _EMPHASIS.sub(r"\2", _TAG.sub("", visible))
    return " ".join(unicodedata.normalize("NFKC", visible).split())


def _split_prefix(text: str) -> tuple[str, str]:
    writer = ""
    for _ in range(_MAX_PREFIXES):
        if not (prefix := _PREFIX.match(text)):
            break
        if prefix["host"] and text[0].isalpha() and _BARE_RESULTS.fullmatch(text, prefix.end()):
            break
        writer = writer or prefix["rank"] or prefix["host"] or ""
        text = text[prefix.end() :].lstrip()
    return writer, text
