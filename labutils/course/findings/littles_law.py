"""Findings of Little's Law."""

from math import inf

import pandas as pd

from labutils.course import require
from labutils.course.findings import finding
from labutils.course.outcomes import ABSENT, INCONCLUSIVE, PROFILE_AGAIN, SHOWS, TRY_AGAIN, Outcome
from labutils.course.prediction_results import Result, choice, number, result_of
from labutils.course.ratios import Ratio, noise
from labutils.store.tables import extreme, row

_FEW_CHAINS = 4
_TOLERANCE = 0.25


@finding("03-law")
def law(chains: pd.DataFrame, model: pd.DataFrame) -> Outcome:
    """Whether a few chains get the bandwidth that the latency predicts."""
    few = row(chains, chains=_FEW_CHAINS)
    require.quiet(few)
    predicted = row(model, chains=_FEW_CHAINS)["gb_per_s"]
    error = abs(few["gb_per_s"] / predicted - 1)
    sentence = (
        f"For {_FEW_CHAINS} chains the latency predicts {predicted:.2f} GB/s, and they get "
        f"{few['gb_per_s']:.2f} GB/s."
    )
    if error <= _TOLERANCE:
        return SHOWS, f"{sentence} The prediction is within {error:.0%}."
    one = row(chains, chains=1)
    if abs(one["gb_per_s"] * _FEW_CHAINS / predicted - 1) > _TOLERANCE / 2:
        advice = "One chain is off too, so the latency has changed since the profile was made."
        return INCONCLUSIVE, f"{sentence} {advice} {PROFILE_AGAIN}"
    if error <= _TOLERANCE + noise(few):
        return INCONCLUSIVE, f"{sentence} The gap may be noise. {TRY_AGAIN}"
    reason = (
        "Even a few loads do not overlap fully here. The core may be a small one that runs "
        "instructions in order, or the loads may queue for address translation (lesson 04)."
    )
    return ABSENT, f"{sentence} {reason}"


@finding("03-ceiling")
def ceiling(chains: pd.DataFrame) -> Outcome:
    """Whether the most chains take longer over a hop than one chain does."""
    one, most = row(chains, chains=1), row(chains, chains=chains["chains"].max())
    lines = extreme(chains, "gb_per_s")["gb_per_s"] / one["gb_per_s"]
    return Ratio(most, one, "ns_per_hop", 1.25).outcome(
        shows=f"Effective concurrency reaches {lines:.1f} lines at best. With {most['chains']} chains "
        "each hop takes {top:.0f} ns instead of {bottom:.0f} ns: the loads are waiting for each other.",
        absent=f"With {most['chains']} chains a hop takes {{ratio:.2f}} times as long as with one, and "
        f"effective concurrency reaches {lines:.1f} lines. This core has room for more: try "
        "chains=[1, 4, 16, 32, 48, 64].",
    )


@finding("03-stream")
def stream(chains: pd.DataFrame, profile: pd.DataFrame) -> Outcome:
    """Whether reading in order beats the best that independent random loads can do."""
    read, best = row(profile, quantity="read_gb_per_s"), extreme(chains, "gb_per_s")
    require.memory(read, best)
    return Ratio({**read, "gb_per_s": read["value"]}, best, "gb_per_s", 1.2).outcome(
        shows="Reading in order gets {top:.1f} GB/s, {ratio:.1f} times the {bottom:.1f} GB/s of the best "
        "random chains. It has more lines in flight, or shorter trips, or both.",
        absent="Reading in order gets {top:.1f} GB/s and the best random chains get {bottom:.1f} GB/s. "
        "Both may have met the same limit: the memory's own peak, or buffers that the prefetchers "
        "share with ordinary loads.",
    )


@finding("03-window")
def window(padded: pd.DataFrame) -> Outcome:
    """Whether instructions between the loads cost much more than the time that they take."""
    least, most = padded["padding"].min(), padded["padding"].max()
    lean, work = row(padded, source="memory", padding=least), row(padded, source="L1", padding=most)
    require.memory(lean)
    require.quiet(work)
    both = {**lean, "ns_per_load": lean["ns_per_load"] + work["ns_per_load"]}
    parts = (
        f"With the least padding a load costs {lean['ns_per_load']:.0f} ns, and {most} idle turns "
        f"cost {work['ns_per_load']:.0f} ns by themselves. Together they take {{top:.0f}} ns"
    )
    return Ratio(row(padded, source="memory", padding=most), both, "ns_per_load", 1.3).outcome(
        shows=f"{parts}, {{ratio:.1f}} times the sum. The padding has kept the loads from overlapping.",
        absent=f"{parts}, not much above the sum, if at all. This core may see past that much padding, "
        "or may overlap few loads to begin with.",
    )


@result_of("03-chains", "parallel_chains", is_compared=True)
def _bandwidth_of_32_chains(chains: pd.DataFrame) -> Result:
    many = row(chains, chains=32)
    return number(many["gb_per_s"], many)


@result_of("03-stream", "parallel_chains", "profile")
def _gain_in_order(chains: pd.DataFrame, profile: pd.DataFrame) -> Result:
    read, best = row(profile, quantity="read_gb_per_s"), extreme(chains, "gb_per_s")
    ranges = {
        "the same: it meets the same limit": (1 / 1.2, 1.2),
        "slower": (0, 1 / 1.1),
        "faster": (1.1, inf),
    }
    evidence = (
        f"In order it gets {read['value']:.1f} GB/s, and the best chains {best['gb_per_s']:.1f}."
    )
    return choice(ranges, read["value"] / best["gb_per_s"], evidence, read, best, in_memory=True)
