"""Findings of the triad."""

import pandas as pd

from labutils.course import require
from labutils.course.findings import finding
from labutils.course.follow_ups import settled
from labutils.course.outcomes import ABSENT, INCONCLUSIVE, SHOWS, Outcome
from labutils.course.prediction_results import Result, number, result_of
from labutils.course.ratios import Ratio, disturbance, ratio_of, too_near
from labutils.store.tables import beside, extreme, row, select
from labutils.units import format_size

_SHARES = 1.2  # the least lead of the caches that counts as sharing a path


@finding("02-wall")
def wall(curve: pd.DataFrame) -> Outcome:
    """Whether the triad is far slower from memory than from the nearest cache."""
    best, last = extreme(curve, "gb_per_s"), row(curve)
    require.memory(last)
    return Ratio(best, last, "gb_per_s", 2).outcome(
        shows=f"The same loop moves {{top:.0f}} GB/s at {format_size(best['size_bytes'])} and {{bottom:.1f}} GB/s "
        f"at {format_size(last['size_bytes'])}. From memory it takes {{ratio:.1f}} times as long an element.",
        absent="The best size is only {ratio:.1f} times as fast as memory. Either the loop is held up by its "
        "instructions (look for SIMD in the assembly), or one core here has an unusually wide path to memory.",
    )


@finding("02-write-allocate")
def write_allocate(stores: pd.DataFrame) -> Outcome:
    """Whether streaming stores speed up the triad from memory."""
    streaming, normal = (row(stores, kernel="triad", stores=s) for s in ("streaming", "normal"))
    require.memory(normal)
    gain = ratio_of(streaming, normal, "gb_per_s").interval()
    as_counted = gain.within(0.93 * 4 / 3, 1.07 * 4 / 3)
    if as_counted:
        remark = "and that is what you got, near enough"
    elif as_counted is None:
        remark = "and this run is too noisy to tell the two apart"
    elif gain.value > 4 / 3:
        remark = "so there is a further gain: probably the stores also leave the loads more room"
    else:
        remark = "so bytes are not the only limit: one core can only keep so many stores under way"
    return Ratio(streaming, normal, "gb_per_s", 1.1).outcome(
        shows="From memory the triad gets {bottom:.1f} GB/s with normal stores and {top:.1f} GB/s with streaming "
        f"ones: {{ratio:.2f}} times as much. Counting bytes predicts 1.33, {remark}.",
        absent="Streaming stores give the triad {ratio:.2f} times the speed of normal ones, not 1.33. Some "
        "processors skip write-allocate by themselves when whole lines are overwritten. On others a single "
        "core streams slowly, and the gain appears only when many cores run.",
    )


@finding("02-temporaries")
def temporaries(race: pd.DataFrame) -> Outcome:
    """Whether NumPy's extra passes cost time in the largest working set."""
    c, numba, numpy = (row(race, language=name) for name in ("C", "numba", "NumPy expression"))
    aside = "" if disturbance(numba) else f" numba gets {numba['gb_per_s']:.1f} GB/s."
    return Ratio(c, numpy, "gb_per_s", 1.3).outcome(
        shows=f"At {format_size(c['size_bytes'])}, C gets {{top:.1f}} GB/s and the NumPy expression "
        f"{{bottom:.1f}} GB/s, so NumPy takes {{ratio:.1f}} times as long.{aside}",
        absent="The NumPy expression takes only {ratio:.1f} times as long as C. Something other than bytes "
        f"holds the C loop back: look for SIMD in its assembly.{aside}",
    )


@finding("02-sharing")
def sharing(alone: pd.DataFrame, team: pd.DataFrame) -> Outcome:
    """Whether more cores gain less from memory than from their own caches."""
    if len(together := beside(team)):
        alone = select(together, kernel=row(team)["kernel"], stores=row(team)["stores"])
    rows = extreme(team, "gb_per_s"), extreme(alone, "gb_per_s"), row(team), row(alone)
    require.several_cores(cores := rows[2]["threads"])
    require.memory(rows[2])
    require.quiet(*rows)
    in_caches, from_memory = (ratio_of(rows[n], rows[n + 1], "gb_per_s") for n in (0, 2))
    cached, memory, lead = (
        in_caches.value,
        from_memory.value,
        settled(in_caches / from_memory, _SHARES),
    )
    gains = (
        f"Against one core, {cores} cores move {cached:.1f} times as much from their caches, and "
        f"{memory:.1f} times as much from memory ({rows[2]['gb_per_s']:.1f} GB/s)."
    )
    if lead.reaches(_SHARES):
        return SHOWS, f"{gains} They are sharing one path to it."
    if cached < 0.65 * cores:
        why = (
            "Even the caches did not add up, so these may be hardware threads of fewer real cores."
        )
        return INCONCLUSIVE, f"{gains} {why}"
    if lead.reaches(_SHARES) is None:
        return too_near(f"{gains} The first gain over the second", lead, f"{_SHARES:g} to tell")
    why = "So few cores do not fill the path to memory. That is usual in a small slice of a big server."
    return ABSENT, f"{gains} {why}"


@result_of("02-memory-bandwidth", "bandwidth", is_compared=True)
def _memory_bandwidth(curve: pd.DataFrame) -> Result:
    last = row(curve, kernel="triad")
    return number(last["gb_per_s"], last, in_memory=True)


@result_of("02-streaming-gain", "bandwidth", is_compared=True)
def _streaming_gain(stores: pd.DataFrame) -> Result:
    streaming, normal = (row(stores, kernel="triad", stores=s) for s in ("streaming", "normal"))
    return number(streaming["gb_per_s"] / normal["gb_per_s"], streaming, normal, in_memory=True)
