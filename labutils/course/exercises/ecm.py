"""Exercises of the ECM model."""

from labutils.course.exercises.kinds import Calculation, Exercise, PythonExercise

_PARTS = [(1, 2, [4, 8, 20]), (54.5, 46, [34.2, 34, 78.5]), (12, 2, [5, 3, 9]), (1, 6, [9, 4])]
_PARTS += [(3, 2, []), (1, 2, []), (0, 0, [0.5]), (99, 1, [2, 3]), (4, 3, [1, 7, 2, 2, 11.25])]


def ecm_cycles(arithmetic: float, loads: float, links: list[float], overlap: bool) -> list[float]:
    cycles = []
    for depth in range(len(links) + 1):
        crossed = [loads, *links[:depth]]
        cycles.append(max(arithmetic, max(crossed) if overlap else sum(crossed)))
    return cycles


EXERCISES = [
    Calculation(
        id="10-wider-vectors",
        title="What wider vectors would buy",
        answer=188.7 / 167.7,
        unit="times",
        tolerance=0.005,
        mistakes={
            2.0: "Only the core's two parts are halved. The lines take as long to travel as before.",
            1.0: "That would be so if everything overlapped. On this processor the loads add to the transfers.",
            231.7 / 189.2: "That adds the arithmetic in. It runs beside the rest, and is hidden.",
            167.7 / 188.7: "That is the new time over the old. A speed-up is the old over the new.",
        },
        hint="Work out max(arithmetic, loads + all three links) before and after.",
        solution="Before: 42 + 34.2 + 34 + 78.5 = 188.7 cycles. After: 21 + 146.7 = 167.7. A core "
        "twice as wide makes the loop 1.13 times as fast.",
    ),
    PythonExercise(
        id="10-combine",
        title="Combine the parts, level by level",
        reference=ecm_cycles,
        cases=lambda: [(*parts, overlap) for overlap in (False, True) for parts in _PARTS],
        hint="Data in L1 crosses no link, data in L2 the first, and so on: `links[:depth]`. "
        "Arithmetic enters through a max under both rules.",
        solution="For each level, take the loads and the links up to it. Add them or take the "
        "longest, then take the larger of that and the arithmetic.",
    ),
    Exercise(
        id="10-temporal-blocking",
        title="What temporal blocking could gain",
        hint="Which of the five parts shrinks if only one sweep in four reads from memory? "
        "`core.parts(stencil)` has your links. Then ask what must stay cached, and what changes when "
        "all cores run.",
        solution="Only the memory link shrinks. On Hager's core, four sweeps a visit give "
        "42 + 34.2 + 34 + 78.5/4 = 130 cycles, 1.45 times as fast, and no number of sweeps beats "
        "189/110 = 1.7; the roofline would promise 4. With all cores the gain is larger, because they "
        "were queueing for memory and now need a quarter as much of it. The price: all 14 fields of "
        "several layers must stay in L3, so the layers need cutting into strips, and each sweep has to "
        "trail the one before by a layer so that its neighbours are ready.",
    ),
]
