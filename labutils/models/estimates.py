"""The one rule for judging a ratio: its 95% interval, from timings that were taken together.

A sweep's time is cut into blocks, and each row's `blocks` says how far its time lay from its
`seconds` in each. What slows all rows for a while cancels out of a ratio block by block.
"""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

RISK = 0.05
_TRIMMED = 0.2  # of the blocks at each end, so that a burst of other work does not decide
_UNIT = 1e-4  # of the logarithms in `blocks`
_A_TIME = re.compile(r"(?<!per_)(?<![a-z])(ns|ms|seconds|cycles)(?![a-z])")


class Interval(NamedTuple):
    """Its methods answer None while it lies on both sides of a bound."""

    value: float
    low: float
    high: float

    def reaches(self, least: float) -> bool | None:
        return True if self.low >= least else False if self.high < least else None

    def within(self, least: float, most: float) -> bool | None:
        if self.high < least or self.low > most:
            return False
        return True if least <= self.low and self.high <= most else None

    @property
    def margin(self) -> float:
        """How far above the value the truth may be, as a share of it."""
        return self.high / self.value - 1 if self.value else 0.0


class _Part(NamedTuple):
    """What one sweep adds to a logarithm in each block. `power` is 0 if its times cancel."""

    shifts: NDArray[np.float64]
    power: float
    risk: float


@dataclass(frozen=True)
class Estimate:
    """A positive number that was worked out from timings. Sums, products and ratios stay paired.

    `spread` stands in for the blocks of rows that have none, such as those of version 1 files.
    """

    value: float
    parts: Mapping[str, _Part] = field(default_factory=dict, repr=False)
    spread: float = 0.0

    @classmethod
    def of(cls, row: Any, column: str = "seconds") -> "Estimate":
        """A row's value in a column. Unless its name says that it is a time, it is a rate."""
        if isinstance(value := row[column], Estimate):
            return value
        if not isinstance(blocks := row.get("blocks"), str) or not blocks:
            return cls(float(value), spread=float(np.nan_to_num(row.get("spread", 0.0))))
        sweep, risk, *shifts = blocks.split()
        sign = 1 if _A_TIME.search(column) else -1
        part = _Part(sign * _UNIT * np.array(shifts, float), sign, float(risk))
        return cls(float(value), {sweep: part})

    @classmethod
    def of_trials(cls, values: Sequence[float]) -> "Estimate":
        """From positive values that each come from a block of their own."""
        middle = float(np.median(values))
        return cls(middle, {repr(values): _Part(np.log(np.divide(values, middle)), 0, RISK)})

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        other = _estimate(other)
        return blend(self.value * other.value, [(self, 1), (other, 1)])

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        other = _estimate(other)
        ratio = self.value / other.value if other.value else math.inf
        return blend(ratio, [(self, 1), (other, -1)])

    def __add__(self, other: "Estimate") -> "Estimate":
        total = self.value + other.value
        return blend(total, [(self, self.value / total), (other, other.value / total)])

    def by_block(self) -> list[float]:
        """Its value in each block, if it comes from one sweep."""
        (part,) = self.parts.values()
        return list(self.value * np.exp(part.shifts))

    def interval(self, picked_from: int = 1) -> Interval:
        """Tukey and McLaughlin's interval for a trimmed mean, of the logarithm.

        The best of several rows owes something to luck, so `picked_from` shares the risk out.
        """
        centre, margins = 0.0, [math.log1p(self.spread)]
        for shifts, power, risk in self.parts.values():
            mean, error, kept = _trimmed_mean(shifts)
            if abs(power) > 0.5:
                # With no partner in its sweep, it may differ from a later time as its blocks do.
                error *= math.sqrt(len(shifts))
            centre += mean
            margins.append(error * student_t(risk / picked_from, kept - 1) if kept > 1 else 0)
        value, factor = self.value * math.exp(centre), math.exp(min(50, math.hypot(*margins)))
        return Interval(value, value / factor, value * factor)


def blend(value: float, inputs: Sequence[tuple[Estimate, float]]) -> Estimate:
    """A `value` that changes by so many per cent for each per cent of change in these inputs."""
    parts: dict[str, _Part] = {}
    for estimate, weight in inputs:
        for sweep, part in estimate.parts.items():
            shifts, power, _ = parts.get(sweep, (0.0, 0.0, 0.0))
            parts[sweep] = _Part(
                shifts + weight * part.shifts, power + weight * part.power, part.risk
            )
    return Estimate(value, parts, math.hypot(*(w * estimate.spread for estimate, w in inputs)))


def blocks_text(sweep: str, risk: float, seconds: float, block_seconds: Sequence[float]) -> str:
    """A row's `blocks`. As text it survives whatever a reader does to the table."""
    shifts = (round(math.log(block_s / seconds) / _UNIT) for block_s in block_seconds)
    return " ".join([sweep, f"{risk:g}", *map(str, shifts)])


@functools.cache
def student_t(risk: float, freedom: int) -> float:
    from scipy import stats  # half a second, which `import labutils` should not pay

    return float(stats.t.isf(risk / 2, freedom))


def _estimate(value: Estimate | float) -> Estimate:
    return value if isinstance(value, Estimate) else Estimate(value)


def _trimmed_mean(values: NDArray[np.float64]) -> tuple[float, float, int]:
    """The mean of the middle values, its standard error, and how many they are."""
    count = len(values)
    cut = int(_TRIMMED * count) if count >= 8 else 0  # a few values have none to spare
    middle = np.sort(values)[cut : count - cut]
    if (kept := len(middle)) < 2:
        return float(middle.mean()), 0.0, kept
    squares = np.clip(values, middle[0], middle[-1]).var() * count
    return float(middle.mean()), math.sqrt(squares / kept / (kept - 1)), kept
