"""Numbers and units as tools, locales and editors write them."""

import math
import re
from collections.abc import Iterable

from labutils.importers.lines import Line

RATE_UNIT = r"\b[KMGT]i?B(?:ytes?)?(?: ?/ ?s(?:ec(?:ond)?)?|ps)\b"
COUNT = r"(\d{1,3}(?:[,.' _]\d{3}){1,5}(?!\d)|\d{1,18}(?!\d|[.,]\d|[eE][+-]?\d))"

_NOT_FINITE = re.compile(r"\*+|[+-]?(?:inf(?:inity)?|nan[qs]?(?:\(\w*\))?|1\.#\w+|∞)", re.I)
_PLAIN = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[ed][+-]?\d{1,3})?", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.' ’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def is_number(field: str) -> bool:
    """Whether a tool could have printed this for a number, overflow stars included."""
    return any(form.fullmatch(field) for form in (_PLAIN, _GROUPED, _NOT_FINITE))


def parse_number(field: str, line: Line, neighbours: Iterable[str] = ()) -> float:
    """The value, or NaN for stars, inf and nan. `neighbours` tell what a comma means."""
    if _NOT_FINITE.fullmatch(field):
        return math.nan
    if _ONE_GROUP.fullmatch(field) and ("," in field) != any(map(_has_decimal_comma, neighbours)):
        remedy = f"Write {parse_count(field)} or {field.replace(',', '.')}0, whichever is meant."
        raise line.error(f"{field!r} is ambiguous. {remedy}")
    if _PLAIN.fullmatch(field):
        return float(field.lower().replace(",", ".").replace("d", "e"))
    if grouped := _GROUPED.fullmatch(field):
        return float(field.replace(grouped[1], "").replace(",", "."))
    raise line.error(f"{field[:40]!r} is not a number. Write one like 12345.6, or delete the line.")


def parse_count(field: str) -> int:
    """The value of text that matched `COUNT`."""
    return int(re.sub(r"\D", "", field))


def to_gb_per_s(rate: float, unit: str, line: Line) -> float:
    """Convert from a unit that matched `RATE_UNIT`."""
    if re.match(r"[KMGT]i?b(?!yte)", unit):
        in_bytes = unit.replace("b", "B", 1)
        raise line.error(f"{unit!r} could be bits or bytes. Write {in_bytes} if it is bytes.")
    base = 1024 if unit[1] in "iI" else 1000
    unit_bytes: int = base ** ("kmgt".index(unit[0].lower()) + 1)
    return rate / (1e9 / unit_bytes)


def _has_decimal_comma(field: str) -> bool:
    return "," in field and bool(_PLAIN.fullmatch(field)) and not _ONE_GROUP.fullmatch(field)
