"""The roofline model (Williams, Waterman and Patterson, 2009): the lower of two speed limits."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labutils.errors import InputError
from labutils.models import loops
from labutils.models.loops import MEMORY, Loop
from labutils.store.tables import labelled, modelled, provenance

_YARDSTICKS = {loop.name: loop for loop in (loops.READ, loops.SCHOENAUER)}


@dataclass(frozen=True)
class Roofline:
    """A peak, and the bandwidth of each level. Bandwidths count all traffic, write-allocate too."""

    peak_gflop_per_s: float
    gb_per_s: dict[str, float]
    caches: dict[str, float]
    origin: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    doubts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def measured(cls, timings: pd.DataFrame, like: str | None = None) -> "Roofline":
        """From `lab.run("loops")`: the bandwidths of "read", of "schoenauer", or of the better."""
        if like is not None and like not in _YARDSTICKS:
            raise InputError(f"like is {like!r}, but should be one of: {', '.join(_YARDSTICKS)}.")
        caches, rates = loops.caches_in(timings), []
        for name in [like] if like else _YARDSTICKS:
            rows = loops.calibration_rows(timings, name)
            traffic = pd.Series(_traffic_bytes(_YARDSTICKS[name], caches))
            rates.append(traffic * rows["iterations"] / rows["seconds"] / 1e9)
        best = {str(level): float(rate) for level, rate in pd.DataFrame(rates).max().items()}
        peak = float(loops.rows_of(timings, "peak")["gflop_per_s"].max())
        return cls(peak, best, caches, provenance(timings), loops.doubts_in(timings))

    def ridge(self, level: str = MEMORY) -> float:
        """The flops per byte at which the two limits meet."""
        return self.peak_gflop_per_s / self.gb_per_s[level]

    def limit(self, flops_per_byte: Any, level: str = MEMORY) -> Any:
        """The most Gflop/s at this intensity, which may be an array."""
        return np.minimum(self.peak_gflop_per_s, flops_per_byte * self.gb_per_s[level])

    def predict(self, loop: Loop) -> pd.DataFrame:
        """The limits on a loop whose data lives in each level."""
        rows = []
        for level, traffic_bytes in _traffic_bytes(loop, self.caches).items():
            if level in self.gb_per_s:
                data_ns = traffic_bytes / self.gb_per_s[level]
                flops_ns = loop.flops / self.peak_gflop_per_s
                rows.append({
                    "level": level,
                    "traffic_bytes": traffic_bytes,
                    "flops_per_byte": loop.flops / traffic_bytes,
                    "limit_gflop_per_s": loop.flops / max(data_ns, flops_ns),
                    "limit_iterations_per_s": 1e9 / max(data_ns, flops_ns),
                    "bound_by": "bandwidth" if data_ns > flops_ns else "arithmetic",
                })  # fmt: skip
        return modelled(rows, "the roofline")

    def compare(self, loop: Loop, timings: pd.DataFrame) -> pd.DataFrame:
        """Timings from `loops`, `himeno` or `lab.sweep`, with their limits and the share reached."""
        rows = loops.timed_rows(loop, timings, self.caches).merge(self.predict(loop), on="level")
        per_s = rows["iterations"] / rows["seconds"]
        rows["gflop_per_s"] = loop.flops * per_s / 1e9
        rows["share_of_limit"] = per_s / rows["limit_iterations_per_s"]
        rows = loops.with_doubts(rows.assign(loop=loop.name), self.doubts)
        return labelled(rows, **provenance(timings))


def _traffic_bytes(loop: Loop, caches: dict[str, float]) -> dict[str, float]:
    streams = loop.streams_by_level(caches)
    return {level: loop.element_bytes * sum(counts) for level, counts in streams.items()}
