"""Whether one measured row beats another by more than the noise."""

import math
from dataclasses import dataclass
from typing import Any

from labutils.course.outcomes import ABSENT, INCONCLUSIVE, SHOWS, TRY_AGAIN, Outcome
from labutils.store.tables import DISTURBED

_COUNTS = ("threads", "cores", "streams", "chains", "count")
_UNITS = {"gb_per_s": " GB/s", "gflop_per_s": " Gflop/s", "mlup_per_s": " MLUP/s", "seconds": " s"}

Row = Any  # a table's row: anything with its columns as keys


def disturbance(*rows: Row) -> str:
    """Why these rows cannot be trusted, as a sentence, or nothing."""
    reasons = [
        row.get("reason") or "no reason given" for row in rows if row.get("verdict") == DISTURBED
    ]
    return f"The measurement was disturbed: {reasons[0]}. {TRY_AGAIN}" if reasons else ""


def noise(*rows: Row) -> float:
    """The relative uncertainty of a ratio or product of these rows."""
    return math.hypot(*(row.get("spread", 0.0) for row in rows))


@dataclass(frozen=True)
class Ratio:
    """The claim that top/bottom, in this column, reaches `at_least`."""

    top: Row
    bottom: Row
    column: str
    at_least: float

    def outcome(self, shows: str, absent: str) -> Outcome:
        """The sentences may use {ratio}, {top} and {bottom}, with format specifications."""
        if complaint := disturbance(self.top, self.bottom):
            return INCONCLUSIVE, complaint
        top, bottom = self.top[self.column], self.bottom[self.column]
        ratio, margin = top / bottom, 1 + noise(self.top, self.bottom)
        if ratio / margin >= self.at_least:
            return SHOWS, shows.format(ratio=ratio, top=top, bottom=bottom)
        if ratio * margin < self.at_least:
            return ABSENT, absent.format(ratio=ratio, top=top, bottom=bottom)
        return INCONCLUSIVE, (
            f"Comparing {self._name(self.top, self.bottom)} with {self._name(self.bottom, self.top)}, the ratio "
            f"is {ratio:.2f} give or take {margin - 1:.0%}. That is too near to {self.at_least:g}, the least "
            f"that counts as an effect here. {TRY_AGAIN}"
        )

    def _name(self, one: Row, other: Row) -> str:
        """A row's value, and the first of its labels that tells it from the other row."""
        labels = [
            value if isinstance(value, str) else f"{key.replace('_', ' ')}: {value:g}"
            for key, value in dict(one).items()
            if (isinstance(value, str) or key in _COUNTS) and value != other.get(key, value)
        ]
        unit = " ns" if self.column.startswith("ns_") else _UNITS.get(self.column, "")
        value = f"{one[self.column]:.3g}{unit}"
        return f"{value} ({labels[0]})" if labels else value
