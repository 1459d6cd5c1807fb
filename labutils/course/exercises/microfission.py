"""Exercises of microfission."""

import numpy as np

from labutils.course.exercises.kinds import Calculation, Case, CodeExercise, Exercise
from labutils.course.exercises.observations import LENGTHS, stays_on_a_page
from labutils.measure.arrays import Array

ARRAYS = 48
_TIMED_N = 200_024  # no power of two: the trouble is streams, not cache sets


def _mix(out: np.ndarray, x: np.ndarray, weight: np.ndarray, n: int) -> None:
    out[:] = weight @ x.reshape(ARRAYS, n)


def _mix_case(n: int) -> Case:
    random = np.random.default_rng(n)
    return np.full(n, -1.0), random.uniform(1, 2, ARRAYS * n), random.uniform(1, 2, ARRAYS), n


EXERCISES = [
    Calculation(
        id="14-page-hits",
        title="Open pages under eight cores",
        answer=100 * (63 / 64) ** 95,
        unit="%",
        mistakes={
            84.09: "That is one core alone. All eight cores' streams share the banks.",
            89.56: "That is one stream a core: what microfission would give.",
            100 * (63 / 64) ** 96: "A stream does not get in its own way: count the others.",
            77.6: "That is the share that miss.",
            100 * 64 / 96: "Streams do not get a bank each: they land in random ones, and collide.",
        },
        hint="Count the streams of all cores. Each of the others must stay out of your bank.",
        solution="8 × 12 = 96 streams, so (1 − 1/64)^95 = 22% hit. With one stream a core it would "
        "be (1 − 1/64)^7 = 90%.",
    ),
    CodeExercise(
        id="14-mix",
        title="Forty-eight streams, a few at a time",
        file="mix",
        function="mix",
        reference=_mix,
        cases=lambda: [_mix_case(n) for n in LENGTHS],
        timed=lambda: (Array(_TIMED_N), Array(ARRAYS * _TIMED_N), Array(ARRAYS), _TIMED_N),
        observations=[
            stays_on_a_page("x", 48, 24, "Take a few of the arrays at a time, for a long stretch.")
        ],
        slack=1.5,
        hint="Take a block of `out` that fits in L1 or L2. Clear it, add the arrays to it one or a "
        "few at a time, and only then go on to the next block. The last block may be short.",
        solution="Each block of `out` is cleared and then stays cached, while the 48 arrays pass in "
        "12 groups of four. Strict microfission takes them singly; four streams are still few, and "
        "need a quarter of the loads and stores of `out`. Splitting alone may pass the check, whose "
        "`out` fits in many an L3. The blocks keep it fast when `n` is larger.",
    ),
    Exercise(
        id="14-advice",
        title="Would you split this loop?",
        hint="Count the streams on all cores. What would you vary to tell a core's own limit from a "
        "shared one, and what could the change cost?",
        solution="For example: 20 arrays on 64 cores are 1,280 streams, more than a server has banks, "
        "so it is worth a trial. Time the loop on one core and on all. If all cores already draw the "
        "triad's bandwidth, order cannot help and only fewer bytes will. If not, try ordinary fission "
        "first, which keeps the rounding, and then blocks. Check the results against a tolerance, "
        "read the assembly, and measure again on each new machine.",
    ),
]
