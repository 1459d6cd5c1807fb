"""Timing a list of points: calibration, interleaved repeats, retries and the verdict."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from labutils.measure.budget import Budget
from labutils.measure.verdict import Sample, Surroundings, summarise
from labutils.native.calls import Call, threads_of
from labutils.store.tables import CLEAN, DISTURBED

_LONG_CALL_S = 0.04  # a call this long warms its own caches
_DRIFT_SAMPLES = 3
Step = Call | Callable[[], object]


@dataclass(eq=False)
class Point:
    """One row to be: its labels, and what to time.

    `timed` is a call, or one call a thread, or a Python function. `setup` runs untimed whenever
    something else ran last. `background` calls repeat on further threads during the timing.
    `working_set_bytes` is what all threads walk through, if that is not the `size_bytes` label.
    The steps of `before` run untimed ahead of every call. `starts_threads` marks a function with a
    team of its own, whose lost time the harness cannot see.
    """

    labels: dict[str, Any]
    timed: Call | Sequence[Call] | Callable[[], object]
    setup: Sequence[Step] = ()
    background: Sequence[Call] = ()
    working_set_bytes: int | None = None
    before: Sequence[Step] = ()
    starts_threads: bool = False
    samples: list[Sample] = field(default_factory=list, init=False, repr=False)

    @property
    def calls(self) -> list[Call]:
        if isinstance(self.timed, Call):
            return [self.timed]
        return list(self.timed) if isinstance(self.timed, Sequence) else []

    @property
    def threads(self) -> list[int]:
        """The thread of each timed call, then of each background call."""
        return threads_of([*self.calls, *self.background])

    def before_on(self, thread: int) -> list[Call]:
        return [s for s in self.before if isinstance(s, Call) and (s.thread or 0) == thread]


Sampler = Callable[[Point, int, int], Sample]


def sweep(
    points: Sequence[Point],
    interleave: bool,
    sample: Sampler,
    budget: Budget,
    surroundings: Surroundings,
    advance: Callable[[float], None],
) -> tuple[pd.DataFrame, float]:
    """The table, and how far the first point drifted from start to end."""
    paces: dict[Point, tuple[int, int]] = {}
    done, total = 0, len(points) * budget.repeats
    for group in [points] if interleave else [[point] for point in points]:
        for point in group:
            point.samples.clear()
            paces[point] = _calibrate(point, sample, budget.sample_s)
        for attempt in range(2 * budget.repeats):
            # Reversing every other round keeps a point from always following the same one.
            for point in group[:: -1 if attempt % 2 else 1]:
                if sum(taken.clean for taken in point.samples) < budget.repeats:
                    warm_ups, calls = paces[point]
                    # A retry is short, to fit between a rival's time slices.
                    calls = calls if attempt < budget.repeats else math.ceil(calls / 8)
                    point.samples.append(sample(point, warm_ups, calls))
                    if attempt < budget.repeats:
                        done += 1
                    advance(done / total)
    first = points[0]
    drift = 0.0
    if len(points) > 1:
        again = [sample(first, *paces[first]) for _ in range(_DRIFT_SAMPLES)]
        drift = _fastest(again) / _fastest(first.samples[:_DRIFT_SAMPLES]) - 1
    table = pd.DataFrame([p.labels | summarise(p.samples, budget.repeats) for p in points])
    # In rotation, each point's samples span the sweep, so drift already shows in its own spread.
    unseen_drift = 0.0 if interleave else drift
    if complaint := surroundings.complaint([s for p in points for s in p.samples], unseen_drift):
        table.loc[table["verdict"] == CLEAN, ["verdict", "reason"]] = [DISTURBED, complaint]
    return table, drift


def _fastest(samples: Sequence[Sample]) -> float:
    return min(sample.seconds for sample in samples)


def _calibrate(point: Point, sample: Sampler, sample_s: float) -> tuple[int, int]:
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
    return (0 if call_s > _LONG_CALL_S else calls // 2 + 1), calls
