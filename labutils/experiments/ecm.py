"""The probe that tells the ECM model how much a core overlaps."""

from typing import Any

import numpy as np
import pandas as pd

from labutils.experiments import experiment
from labutils.measure.bench import Bench
from labutils.measure.levels import (
    DOUBLES_PER_LINE,
    LEVELS,
    VECTOR_BLOCK,
    chosen_levels,
    measure_lines,
)
from labutils.measure.parameters import whole_numbers
from labutils.measure.streams import stream_pool
from labutils.measure.sweep import Point
from labutils.measure.walks import in_slices


@experiment()
def overlap(bench: Bench, extra: Any = None, level: Any = LEVELS) -> pd.DataFrame:
    """Cycles per line of a sum that makes `extra` loads from L1 for each load of its own."""
    if extra is None:
        extra = [0, 1, 3, 8, 16, 28] if bench.budget.name == "normal" else [0, 2, 8, 20]
    counts = whole_numbers("extra", extra, 0, 256)
    function = bench.build("overlap.c").sum_with_extra_loads
    x = np.random.default_rng(0).uniform(1, 2, 5 * VECTOR_BLOCK)
    bench.validate(function, [x, len(x), np.ones(VECTOR_BLOCK), 3], {"return": x.sum()})
    levels = chosen_levels(bench, level)
    pool = stream_pool(bench, levels[-1]["size_bytes"])
    near = pool[pool.count - VECTOR_BLOCK :]  # in the padding, which no sum reaches
    points = []
    for one in levels:
        length = one["size_bytes"] // 8 // VECTOR_BLOCK * VECTOR_BLOCK
        labels = one | {"size_bytes": 8 * length, "iterations": length}
        points += [Point({"extra": n} | labels, function(pool, length, near, n)) for n in counts]
    points = [in_slices(bench, point, fixed=["near"]) for point in points]
    return measure_lines(bench, points, DOUBLES_PER_LINE)
