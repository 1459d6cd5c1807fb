"""Exercises of Little's Law."""

import numpy as np

from labutils.course.exercises.kinds import Calculation, Case, CodeExercise, Exercise
from labutils.course.exercises.observations import LENGTHS, Observation, Run


def _walkers(nodes: int, walkers: int, hops: int) -> Case:
    """One random cycle, and walkers spaced evenly along it."""
    order = np.random.default_rng(nodes).permutation(nodes).astype("int32")
    following = np.empty_like(order)
    following[order] = np.roll(order, -1)
    return following, order[np.arange(walkers) * nodes // max(walkers, 1)], walkers, hops


def _walk_all(following: np.ndarray, place: np.ndarray, walkers: int, hops: int) -> None:
    for _ in range(hops):
        place[:] = following[place]


def _cases() -> list[Case]:
    few = [length for length in LENGTHS if length < 300]
    shapes = [(1, 1, 1), (3, 8, 5), *((1009, n, 3) for n in LENGTHS), *((307, 5, n) for n in few)]
    return [_walkers(*shape) for shape in (*shapes, (1009, 37, 101))]


def _waiting_loads(run: Run) -> str:
    """A load waits if its index is what one of the three loads before it brought."""
    indices = run.indices[~run.is_prefetch]
    brought, waits = run.arguments["next"][indices], np.zeros(indices.size, bool)
    for back in (1, 2, 3):
        waits[back:] |= indices[back:] == brought[:-back]
    if waits.sum() <= run.arguments["walkers"] * run.arguments["hops"] / 2:
        return ""
    return (
        f"But {waits.mean():.0%} of its loads from `next` need the result of one of the three before "
        "them, so few are in flight. Move at least four walkers in turn."
    )


EXERCISES = [
    Calculation(
        id="03-cores-needed",
        title="Cores needed to fill a memory system",
        answer=96 * 200 / 64 / 12,
        unit="cores",
        tolerance=0,
        mistakes={
            300.0: "That is the lines that must be in flight. Each core supplies 12 of them.",
            1600.0: "96 ns × 200 GB/s is in bytes. Turn it into 64-byte lines first.",
            19200.0: "That is the bytes that must be in flight. How many lines, and how many cores?",
            8.0: "That is what one core gets, in GB/s. How many such cores make 200 GB/s?",
            200.0: "A request brings a whole 64-byte line, not one 8-byte number.",
        },
        hint="A nanosecond times a GB/s is a byte. Find the bytes in flight, then lines, then cores.",
        solution="96 ns × 200 GB/s = 19,200 bytes = 300 lines, and 300 ÷ 12 = 25 cores. One core gets "
        "12 × 64 B ÷ 96 ns = 8 GB/s, or 4% of the peak. In practice latency rises under load, so it "
        "takes more cores still.",
    ),
    CodeExercise(
        id="03-walkers",
        title="Overlap independent walks",
        file="walkers",
        function="walk_all",
        reference=_walk_all,
        cases=_cases,
        timed=lambda: _walkers(500_000, 16, 2000),
        observations=[Observation(_waiting_loads, logged="next")],
        slack=2,
        hint="The walkers are independent, but the core sees only a few hundred instructions ahead, "
        "and those all belong to one walker. Which loop should be the inner one?",
        solution="Swap the loops. The loads are the same, but now 16 in a row are independent, so "
        "they are in flight together. Databases batch their index lookups for this reason.",
    ),
    Exercise(
        id="03-faster-memory",
        title="Would faster memory help?",
        hint="Work out the job's effective concurrency, and compare it with your chains. Which of "
        "the three quantities in the law does the new memory change?",
        solution="For example: at 100 ns, 1.3 GB/s is 130 bytes, or two lines in flight. The job is far "
        "below the old peak, so a higher peak does nothing, and the latency is unchanged: expect no "
        "gain. More concurrency would help: batch independent lookups, lay the data out in the order "
        "of use, or run on more cores. First check that it waits for memory at all, by timing it on "
        "data that fits in a cache.",
    ),
]
