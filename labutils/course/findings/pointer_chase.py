"""Findings of the pointer chase."""

from math import inf

import pandas as pd

from labutils.course import require
from labutils.course.findings import finding
from labutils.course.follow_ups import settled
from labutils.course.outcomes import ABSENT, NOT_TESTABLE, SHOWS, Outcome
from labutils.course.prediction_results import Result, choice, number, result_of
from labutils.course.ratios import Ratio, ratio_of, too_near
from labutils.models.levels import find_levels
from labutils.store.tables import extreme, provenance, row
from labutils.units import format_size

_LEAST_SECOND_MISS = 1.08


@finding("01-staircase")
def staircase(curve: pd.DataFrame) -> Outcome:
    """Whether a load from memory is far slower than one from L1."""
    first, last = extreme(curve, "size_bytes", largest=False), row(curve)
    size = format_size(last["size_bytes"])
    require.memory(last)
    return Ratio(last, first, "ns_per_load", 5).outcome(
        shows=f"The same load takes {{bottom:.1f}} ns in a small chain and {{top:.0f}} ns in one of {size}: "
        f"{{ratio:.0f}} times as long, or {last['cycles_per_load']:.0f} cycles of waiting.",
        absent="The longest chain is only {ratio:.1f} times as slow as the shortest. Either a cache that "
        "the system does not report holds it, or an emulator's overhead hides the loads.",
    )


@finding("01-capacities")
def capacities(curve: pd.DataFrame) -> Outcome:
    """Whether the curve steps where the reported caches end."""
    reported = provenance(curve).get("caches", {})
    reached = {name: size for name, size in reported.items() if size < curve["size_bytes"].max()}
    if not reached:
        return NOT_TESTABLE, (
            "No reported cache size lies inside the sweep. Most physical machines report theirs."
        )
    require.mostly_quiet(curve)
    ends = find_levels(curve)["up_to_bytes"].tolist()[:-1]
    parts, short = [], []
    for (name, size), end in zip(reached.items(), ends + [None] * len(reached), strict=False):
        seen = f"stays flat up to {format_size(end)}" if end else "has no plateau of its own"
        parts.append(f"{name} is reported as {format_size(size)} and {seen}")
        if not end or not 0.45 * size <= end <= 2 * size:
            short.append(name)
    sentence = "; ".join(parts) + "."
    if short:
        sentence += (
            f" So {' and '.join(short)} did not act as reported: other cores or virtual machines "
            "may be taking a share, or the cost of translating addresses (lesson 04) may blur the step."
        )
    return ABSENT if len(short) == len(reached) else SHOWS, sentence


@finding("01-order")
def order(curves: pd.DataFrame) -> Outcome:
    """Whether a predictable order hides the latency."""
    random, sequential = row(curves, order="random"), row(curves, order="sequential")
    require.memory(random)
    return Ratio(random, sequential, "ns_per_load", 2).outcome(
        shows="In the longest chain a hop takes {top:.0f} ns in random order and {bottom:.1f} ns in "
        "sequence. The same lines arrive {ratio:.0f} times as fast when the hardware can guess them.",
        absent="Random order takes {ratio:.1f} times as long as sequential order. The prefetchers may be "
        "switched off in the firmware.",
    )


def _against_reported(found_bytes: int, reported_bytes: int | None) -> str:
    if reported_bytes is None:
        return "The system reports no line size."
    if found_bytes == reported_bytes:
        return "That is the line size that the system reports."
    return (
        f"The system reports {reported_bytes}-byte lines; a prefetcher that fetches "
        "neighbouring lines, or a stray slow point, can move the step."
    )


@finding("01-line-size")
def line_size(pairs: pd.DataFrame, reported_bytes: int | None) -> Outcome:
    """The first distance at which the second load misses too."""
    nearest, *others = (point for _, point in pairs.sort_values("distance_bytes").iterrows())
    slowdowns = []
    for point in others:
        require.quiet(nearest, point)
        slowdown = ratio_of(point, nearest, "ns_per_pair")
        slowdowns.append(found := settled(slowdown, _LEAST_SECOND_MISS, picked_from=len(others)))
        if found.reaches(_LEAST_SECOND_MISS):
            distance = point["distance_bytes"]
            sentence = f"The pair gets {found.value - 1:.0%} slower once its loads are {distance} bytes apart."
            return SHOWS, f"{sentence} {_against_reported(distance, reported_bytes)}"
    for found in slowdowns:
        if found.reaches(_LEAST_SECOND_MISS) is None:
            return too_near("The slowdown of a pair", found, f"{_LEAST_SECOND_MISS:g} to tell")
    return ABSENT, (
        "No distance is clearly slower. A prefetcher has probably learnt the pairs' fixed offset."
    )


@result_of("01-memory-latency", "latency", is_compared=True)
def _memory_latency(curve: pd.DataFrame) -> Result:
    last = row(curve)
    return number(last["ns_per_load"], last, in_memory=True)


@result_of("01-order", "latency")
def _gain_in_sequence(curves: pd.DataFrame) -> Result:
    random, sequential = row(curves, order="random"), row(curves, order="sequential")
    gain = random["ns_per_load"] / sequential["ns_per_load"]
    ranges = {
        "about the same": (0, 1.2),
        "2 to 5 times as fast": (2, 5),
        "over 5 times as fast": (5, inf),
    }
    evidence = f"The sequential chain is {gain:.1f} times as fast."
    return choice(ranges, gain, evidence, random, sequential, in_memory=True)
