"""Finding the levels of the TLB in the cost of a chase that has one line a page."""

import numpy as np
import pandas as pd

from labutils.errors import MissingRowError
from labutils.store.tables import derived

_LEAST_STEP_CYCLES = 2.5
_LEVELS = 2


def translation_cost(chase: pd.DataFrame, layout: str = "small pages") -> pd.DataFrame:
    """The rows of one layout, with `extra_cycles`: what a load costs beyond the packed control."""
    rows = chase[chase["layout"] == layout].sort_values("lines").reset_index(drop=True)
    control = chase[chase["layout"] == "packed"].drop_duplicates("lines").set_index("lines")
    if rows.empty or control.empty:
        raise MissingRowError(f'This needs the layouts "{layout}" and "packed". Measure both.')
    cycles = control["cycles_per_load"].reindex(rows["lines"]).to_numpy()
    control_spread = control["spread"].reindex(rows["lines"]).to_numpy()
    extra = rows["cycles_per_load"] - cycles
    error = np.hypot(rows["spread"] * rows["cycles_per_load"], control_spread * cycles)
    return rows.assign(extra_cycles=extra, spread=(error / extra.abs()).where(extra != 0, 0.0))


def find_tlb_levels(cost: pd.DataFrame) -> pd.DataFrame:
    """One row for each step in `extra_cycles`, up to two.

    A level has `entries` or more, but `fewer_than` the next count tried. A load that misses it costs
    `miss_cycles` more than one that hits the first level.
    """
    pages = cost["lines"].to_numpy()
    # A median of three keeps steps where they are, and drops single stray points.
    cycles = cost["extra_cycles"].rolling(3, center=True).median().fillna(cost["extra_cycles"])
    extra, floor, start, levels = cycles.to_numpy(), 0.0, 1, []
    for level in range(1, _LEVELS + 1):
        above = start + np.flatnonzero(extra[start:] > floor + max(_LEAST_STEP_CYCLES, floor))
        if len(above) < 2:
            break
        plateau = above[pages[above] <= 4 * pages[above[0]]]
        height = float(np.median(extra[plateau[len(plateau) // 3 :]]))  # without the rise to it
        # Other data needs a few entries too, so a nearly full TLB already misses now and then.
        edge = next(n for n in plateau if extra[n] > floor + (height - floor) / 3)
        levels.append((level, pages[edge - 1], pages[edge], height))
        floor, start = height, plateau[-1] + 1
    table = pd.DataFrame(levels, columns=["level", "entries", "fewer_than", "miss_cycles"])
    return derived(table.astype({"entries": int, "fewer_than": int, "miss_cycles": float}), cost)
