"""The one rule for counting cycles: time a chain of one-cycle additions beside the work."""

from collections.abc import Sequence
from statistics import median

import pandas as pd

from labutils.measure.bench import Bench
from labutils.measure.sweep import Point

ADDITIONS = 100_000


def clock_point(bench: Bench) -> Point:
    """A validated chain of `ADDITIONS` cycles."""
    add_chain = bench.build("clock.c").add_chain
    bench.validate(add_chain, [1001, 3], {"return": 3003})
    return Point({}, add_chain(ADDITIONS, 3))


def clock_ghz(measured: Point) -> float:
    """Time off the CPU is left out, so that a rival cannot spoil every cycle count at a stroke."""
    return ADDITIONS / median((s.wall_s - s.lost_s) / s.calls for s in measured.samples) / 1e9


def measure_cycles(
    bench: Bench, points: list[Point], interleave: bool = True, beside: Sequence[Point] = ()
) -> pd.DataFrame:
    """`bench.measure`, with a `clock_ghz` column. The clock drifts, so it joins any rotation."""
    clock = clock_point(bench)
    rows = bench.rows(points, [*beside, clock], interleave)
    return pd.DataFrame(rows).assign(clock_ghz=clock_ghz(clock))


def cycles_per_call(table: pd.DataFrame) -> "pd.Series[float]":
    return table["seconds"] * table["clock_ghz"] * 1e9
