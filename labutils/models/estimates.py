"""The one rule for judging a ratio: its 95% interval, from timings that were taken together.

A sweep's time is cut into blocks, and each row's `paired_blocks` says how far its time lay from its
`seconds` in each. What slows all rows for a while cancels out of a ratio block by block.
"""

import functools
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

RISK = 0.05
TRIMMED = 0.2  # of the blocks at each end, so that a burst of other work does not decide
_UNIT = 1e-4  # of the logarithms in `paired_blocks`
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


class Blocks(NamedTuple):
    """A row's `paired_blocks`. As text it survives whatever a reader does to the table.

    `shifts` are the logarithms of each block's time over `seconds`. `point` finds the row again in a
    second run, and `risk` is the share of the 5% that was left when the sweep stopped.
    `is_shared` says that too many blocks had another thread on the core for trimming to drop them.
    """

    sweep: str
    point: str
    risk: float
    seconds: float
    shifts: tuple[float, ...]
    is_shared: bool = False

    @classmethod
    def read(cls, text: str) -> "Blocks":
        sweep, point, core, risk, seconds, *numbers = text.split()
        shifts = tuple(_UNIT * int(number) for number in numbers)
        return cls(sweep, point, float(risk), float(seconds), shifts, core == "shared")

    def __str__(self) -> str:
        shifts = " ".join(str(round(shift / _UNIT)) for shift in self.shifts)
        core = "shared" if self.is_shared else "alone"
        return f"{self.sweep} {self.point} {core} {self.risk:g} {self.seconds:.6g} {shifts}"


@dataclass(frozen=True)
class Estimate:
    """A positive number that goes as the times of some rows, each to a power.

    `spread` stands in for the blocks of rows that have none, such as those of version 1 files.
    """

    value: float
    powers: Mapping[Blocks, float] = field(default_factory=dict, repr=False)
    spread: float = 0.0

    @classmethod
    def of(cls, row: Any, column: str = "seconds") -> "Estimate":
        """A row's value in a column. Unless its name says that it is a time, it is a rate."""
        if isinstance(value := row[column], Estimate):
            return value
        return cls.following(row, float(value), 1 if _A_TIME.search(column) else -1)

    @classmethod
    def following(cls, row: Any, value: float = 1.0, power: float = 1) -> "Estimate":
        """A value that goes as this row's time to this power."""
        if isinstance(text := row.get("paired_blocks"), str) and text:
            return cls(value, {Blocks.read(text): power})
        return cls(value, spread=abs(power) * float(np.nan_to_num(row.get("spread", 0.0))))

    @classmethod
    def of_trials(cls, values: Sequence[float]) -> "Estimate":
        """From positive values that each come from a block of their own."""
        middle = float(np.median(values))
        trials = Blocks("", "", RISK, 1, tuple(np.log(np.divide(values, middle))))
        return cls(middle, {trials: 1, trials._replace(point="1", shifts=(0,) * len(values)): -1})

    @classmethod
    def with_basis(cls, row: Any, value: float) -> "Estimate":
        """A value from a row of a model's `compare`, whose `basis` holds the model's timings too."""
        if not isinstance(basis := row.get("basis"), str):
            return cls(value, spread=row.get("spread", 0.0))
        spread, powers = json.loads(basis)
        return cls(value, {Blocks.read(text): power for text, power in powers.items()}, spread)

    @property
    def is_shared(self) -> bool:
        return any(row.is_shared for row in self.powers)

    @property
    def basis(self) -> str:
        """All but the value, as text for a table's column."""
        return json.dumps([self.spread, {str(row): power for row, power in self.powers.items()}])

    def __mul__(self, other: "Estimate") -> "Estimate":
        return blend(self.value * other.value, [(self, 1), (other, 1)])

    def __truediv__(self, other: "Estimate") -> "Estimate":
        ratio = self.value / other.value if other.value else math.inf
        return blend(ratio, [(self, 1), (other, -1)])

    def __add__(self, other: "Estimate") -> "Estimate":
        total = self.value + other.value
        return blend(total, [(self, self.value / total), (other, other.value / total)])

    def from_rows(self, newer: Mapping[str, Blocks]) -> "Estimate":
        """What it comes to if its rows, by their `point`, took these times instead."""
        change = math.prod(
            (newer[r.point].seconds / r.seconds) ** p for r, p in self.powers.items()
        )
        powers = {newer[row.point]: power for row, power in self.powers.items()}
        return Estimate(self.value * change, powers, self.spread)

    def by_block(self) -> list[float]:
        """Its value in each block, if it comes from one sweep."""
        return list(self.value * np.exp(self._shifts(list(self.powers))))

    def interval(self, picked_from: int = 1) -> Interval:
        """Tukey and McLaughlin's interval for a trimmed mean, of the logarithm.

        The best of several rows owes something to luck, so `picked_from` shares the risk out.
        """
        centre, margins = 0.0, [math.log1p(self.spread)]
        for sweep in {row.sweep for row in self.powers}:
            rows = [row for row in self.powers if row.sweep == sweep]
            mean, error, kept = _trimmed_mean(self._shifts(rows))
            if abs(sum(self.powers[row] for row in rows)) > 0.5:
                # With no partner in its sweep, it may differ from a later time as its blocks do.
                error *= math.sqrt(len(rows[0].shifts))
            centre += mean
            margins.append(error and error * student_t(rows[0].risk / picked_from, kept - 1))
        value, factor = self.value * math.exp(centre), math.exp(min(50, math.hypot(*margins)))
        return Interval(value, value / factor, value * factor)

    def _shifts(self, rows: Sequence[Blocks]) -> NDArray[np.float64]:
        return np.asarray(np.dot([self.powers[r] for r in rows], [r.shifts for r in rows]))


def blend(value: float, inputs: Sequence[tuple[Estimate, float]]) -> Estimate:
    """A `value` that changes by so many per cent for each per cent of change in these inputs."""
    powers: dict[Blocks, float] = {}
    for estimate, weight in inputs:
        for row, power in estimate.powers.items():
            powers[row] = powers.get(row, 0) + weight * power
    powers = {row: power for row, power in powers.items() if power}
    return Estimate(value, powers, math.hypot(*(w * estimate.spread for estimate, w in inputs)))


@functools.cache
def student_t(risk: float, freedom: int) -> float:
    from scipy import stats  # half a second, which `import labutils` should not pay

    return float(stats.t.isf(risk / 2, freedom))


def _trimmed_mean(values: NDArray[np.float64]) -> tuple[float, float, int]:
    """The mean of the middle values, its standard error, and how many they are."""
    count = len(values)
    cut = int(TRIMMED * count) if count >= 8 else 0  # a few values have none to spare
    middle = np.sort(values)[cut : count - cut]
    if (kept := len(middle)) < 2:
        return float(middle.mean()), 0.0, kept
    squares = np.clip(values, middle[0], middle[-1]).var() * count
    return float(middle.mean()), math.sqrt(squares / kept / (kept - 1)), kept
