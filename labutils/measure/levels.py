"""Timing loops level by level, in the cycles per line that the roofline and ECM models use."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from labutils.errors import InputError
from labutils.measure.bench import Bench
from labutils.measure.budget import USUAL_CACHES
from labutils.measure.clock import cycles_per_call, measure_cycles
from labutils.measure.parameters import choices
from labutils.measure.sweep import Point
from labutils.units import format_size

LEVELS = ("L1", "L2", "L3", "memory")
DOUBLES_PER_LINE = 8  # the models count in lines of 64 bytes, whatever the hardware has
VECTOR_BLOCK = 64  # what the kernels' lengths must be multiples of


def chosen_levels(bench: Bench, level: Any) -> list[dict[str, Any]]:
    """Labels for the named levels that this machine has, each with a size that lives in it."""
    wanted = choices("level", level, LEVELS)
    caches = bench.machine.cache_sizes(bench.cpus[0])
    if "L1" not in caches:
        caches = USUAL_CACHES
        assumed = ", ".join(map(format_size, caches.values()))
        bench.notes.append(f"The system reports no cache sizes, so {assumed} are assumed.")
    memory_bytes, nearer_bytes = bench.memory_size(), 0
    found: list[dict[str, Any]] = []
    for name in (name for name in LEVELS if name in caches):
        # Some L3s are little larger than L2. Some are larger than the whole budget.
        size_bytes = min(max(bench.one_size(name), 2 * nearer_bytes), memory_bytes // 2)
        found.append({"level": name, "cache_bytes": caches[name], "size_bytes": size_bytes})
        nearer_bytes = caches[name]
    found.append({"level": "memory", "cache_bytes": None, "size_bytes": memory_bytes})
    if not (chosen := [labels for labels in found if labels["level"] in wanted]):
        raise InputError(f"This machine reports no {wanted[0]}. It has: {', '.join(caches)}.")
    return chosen


def measure_lines(
    bench: Bench, points: list[Point], iterations_per_line: int, beside: Sequence[Point] = ()
) -> pd.DataFrame:
    """The table of points that are labelled with their `iterations`."""
    table = measure_cycles(bench, points, beside=beside)
    lines = table["iterations"] / iterations_per_line
    table.insert(2, "cycles_per_line", cycles_per_call(table) / lines)
    return table
