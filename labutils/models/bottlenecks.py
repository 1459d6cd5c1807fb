"""Diamond et al.'s recipe (2011) for telling which shared resource stops a loop from scaling."""

import math

import pandas as pd

from labutils.errors import InputError

YES, NO, UNKNOWN = "yes", "no", "unknown"
# The paper says "significantly" and "greatly". These numbers are ours.
LEAST_RISE = 0.1
LEAST_EXCESS = 1.25
_NOT_MEASURED = (math.nan, math.nan)


def diagnose(
    cores: int,
    alone_gb_per_s: float,
    chip_gb_per_s: float,
    l3_miss_ratio: tuple[float, float] = _NOT_MEASURED,
    page_miss_ratio: tuple[float, float] = _NOT_MEASURED,
) -> pd.DataFrame:
    """One row a suspect. Each ratio is a pair: with one core at work, and with all `cores`.

    `alone_gb_per_s` is the loop's memory traffic on one core; `chip_gb_per_s` is what all can get.
    """
    if cores < 1 or not (alone_gb_per_s >= 0 and chip_gb_per_s > 0):
        raise InputError("It takes at least one core, and bandwidths above zero.")
    share_gb_per_s = chip_gb_per_s / cores
    starved = YES if alone_gb_per_s > LEAST_EXCESS * share_gb_per_s else NO
    wants = f"wants {alone_gb_per_s:.1f} GB/s, share {share_gb_per_s:.1f}"
    suspects = {
        "L3 capacity": (*_rise(l3_miss_ratio), "block; drop temporary arrays"),
        "bandwidth": (starved, wants, "reuse data; recompute, not store"),
        "DRAM pages": (*_rise(page_miss_ratio), "fewer streams at a time"),
    }
    table = pd.DataFrame.from_dict(suspects, "index", columns=["guilty", "evidence", "remedy"])
    return table if cores > 1 else table.assign(guilty=UNKNOWN, evidence="one core shares nothing")


def _rise(ratios: tuple[float, float]) -> tuple[str, str]:
    alone, packed = ratios
    if math.isnan(alone) or math.isnan(packed):
        return UNKNOWN, "not counted"
    if not (0 <= alone <= 1 and 0 <= packed <= 1):
        raise InputError(f"A miss ratio lies between 0 and 1, but these are {ratios}.")
    return YES if packed - alone >= LEAST_RISE else NO, f"misses {alone:.0%} → {packed:.0%}"
