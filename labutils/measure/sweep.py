"""Timing a list of points together: short samples in random order, until the question is settled."""

import math
import random
import secrets
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labutils.measure.budget import Budget
from labutils.measure.points import Point as Point  # its released address
from labutils.measure.verdict import Sample, Surroundings, summarise, typical_seconds
from labutils.models.estimates import RISK, Estimate, blocks_text
from labutils.store.tables import CLEAN, DISTURBED

# Looking again and again would find something in the end, so the looks share the risk. One after
# so many stints may end the sweep, and what they leave of the risk is for a spent budget.
_LOOKS = (8, 16, 32, 64, 128, 256)
_LOOK_RISK = 0.001
_LAST_RISK = RISK - len(_LOOKS) * _LOOK_RISK
_MOST_BLOCKS = 16
_NARROW = 1.01  # from end to end of an interval that would settle any question
_QUESTION_S = 2.0
_LONG_CALL_S = 0.04  # a call this long warms its own caches
_SHORT_CALL_S = 0.002
_DRIFT_SAMPLES = 3

Row = dict[str, Any]


@dataclass
class Sweep:
    """`renew` is called between stints. A `question` is a value for the second point's time over
    the first's: the sweep goes on until it is known on which side of that the truth lies."""

    sample: Callable[[Point, int, int], Sample]
    budget: Budget
    surroundings: Surroundings
    advance: Callable[[float], None] = lambda done: None
    renew: Callable[[Sequence[Point]], None] = lambda points: None
    question: float | None = None
    clock: Callable[[], float] = time.monotonic

    def rows(self, points: Sequence[Point], interleave: bool = True) -> tuple[list[Row], float]:
        """A row for each point, and how far the first point drifted from stage to stage."""
        stages = _grouped(points, lambda point: point.stage if interleave else point)
        whole_s = self.budget.sweep_s if self.question is None else _QUESTION_S
        self._paces: dict[Point, tuple[int, int]] = {}
        found: dict[Point, Row] = {}
        for done, stage in enumerate(stages):
            shares = done / len(stages), 1 / len(stages)
            found |= zip(stage, self._stage(stage, whole_s / len(stages), *shares), strict=True)
        rows, drift = [found[point] for point in points], 0.0
        if len(stages) > 1:  # within a stage, drift shows in each point's own blocks
            first = points[0]
            again = [self.sample(first, *self._paces[first]) for _ in range(_DRIFT_SAMPLES)]
            drift = _fastest(again) / _fastest(first.samples[:_DRIFT_SAMPLES]) - 1
        if complaint := self.surroundings.complaint([s for p in points for s in p.samples], drift):
            for row in (row for row in rows if row["verdict"] == CLEAN):
                row |= {"verdict": DISTURBED, "reason": complaint}
        return rows, drift

    def _stage(self, points: list[Point], limit_s: float, done: float, share: float) -> list[Row]:
        for point in points:
            point.samples.clear()
            self._paces[point] = _calibrate(point, self.sample, self.budget.sample_s)
        stint_s, least = min(self.budget.stint_s, limit_s / _LOOKS[0]), self.budget.repeats
        start_s = self.clock()
        ends: list[int] = []
        while True:
            began_s = self.clock()
            if ends:
                self.renew(points)
            self._stint(points, max(stint_s, self.clock() - began_s))
            ends.append(len(points[0].samples))
            spent = min(len(ends) / least, (self.clock() - start_s) / limit_s if limit_s else 1)
            self.advance(done + share * min(1, spent))
            lacking = any(sum(s.clean for s in point.samples) < least for point in points)
            if spent >= 1 and (not lacking or len(ends) >= 2 * least):
                return self._rows(points, ends, _LAST_RISK)
            if len(ends) in _LOOKS and self._settles(rows := self._rows(points, ends, _LOOK_RISK)):
                return rows

    def _stint(self, points: list[Point], seconds: float) -> None:
        """Whole rounds, each in a new order. Walks that can follow each other at once do so."""
        groups = _grouped(points, lambda point: point.walk.traffic if point.walk else point)
        end_s = self.clock() + seconds
        while True:
            for group in random.sample(groups, len(groups)):
                for point in random.sample(group, len(group)):
                    point.samples.append(self.sample(point, *self._paces[point]))
            if self.clock() >= end_s:
                return

    def _rows(self, points: list[Point], ends: list[int], risk: float) -> list[Row]:
        """`ends` counts the rounds up to the end of each stint. A block is one stint or several."""
        name = secrets.token_hex(4)
        cuts = [0, *(part[-1] for part in np.array_split(ends, min(len(ends), _MOST_BLOCKS)))]
        rows = []
        for point in points:
            row = point.labels | summarise(point.samples, self.budget.repeats)
            spans = zip(cuts, cuts[1:], strict=False)
            block_seconds = [typical_seconds(point.samples[start:end]) for start, end in spans]
            rows.append(row | {"blocks": blocks_text(name, risk, row["seconds"], block_seconds)})
        return rows

    def _settles(self, rows: list[Row]) -> bool:
        first, *others = map(Estimate.of, rows)
        for estimate in [other / first for other in others] or [first]:
            _, low, high = estimate.interval()
            # An answer also needs a figure, so the interval must clear the question by its width.
            gap = max(low / self.question, self.question / high) if self.question else 1
            if high / low > max(_NARROW, gap):
                return False
        return True


def _grouped(points: Sequence[Point], key: Callable[[Point], Hashable]) -> list[list[Point]]:
    groups: dict[Hashable, list[Point]] = {}
    for point in points:
        groups.setdefault(key(point), []).append(point)
    return list(groups.values())


def _fastest(samples: Sequence[Sample]) -> float:
    return min(sample.seconds for sample in samples)


def _calibrate(
    point: Point, sample: Callable[[Point, int, int], Sample], sample_s: float
) -> tuple[int, int]:
    """How many warm-up calls and timed calls make one sample."""
    calls = 1
    while True:
        trial = sample(point, 0, calls)
        busy_s = max(trial.wall_s - trial.lost_s + trial.untimed_s, 1e-8)
        if busy_s >= sample_s / 4:
            break
        calls = math.ceil(calls * min(100, sample_s / 3 / busy_s))
    call_s = busy_s / calls
    calls = max(1, round(sample_s / call_s))
    if call_s > _LONG_CALL_S:
        return 0, calls
    return max(calls // 2 + 1, 2 if call_s < _SHORT_CALL_S else 1), calls
