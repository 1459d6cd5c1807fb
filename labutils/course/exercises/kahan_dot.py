"""Exercises of the Kahan dot product."""

import math

import numpy as np

from labutils.course.exercises.kinds import Calculation, Case, CodeExercise, Exercise
from labutils.measure.arrays import Array


def _cases() -> list[Case]:
    """Lengths round the loop's edges, then terms that uncompensated partial sums would drop."""
    arrays = [np.random.default_rng(n).uniform(1, 2, n) for n in (1, 3, 4, 7, 64, 1001)]
    arrays.append(np.concatenate([np.ones(64), np.full(100_003, 5e-17)]))
    return [*((x, len(x)) for x in arrays), (np.ones(1), 0)]


EXERCISES = [
    Calculation(
        id="06-partial-sums",
        title="Partial sums that keep the adders full",
        answer=4 * 2 * 8,
        unit="partial sums",
        mistakes={
            4: "That fills one adder with scalars. There are two adders, and each has lanes.",
            8: "That is the number of vector chains. Each of their lanes is a partial sum too.",
            16: "That many additions start in each cycle. How many are under way at once?",
            32: "That keeps one adder full, and the core has two.",
        },
        hint="Little's Law: additions in flight = latency × additions started in each cycle.",
        solution="2 adders × 8 lanes start 16 additions a cycle, and each takes 4 cycles, so 64 are "
        "in flight. None may wait for another: 64 partial sums, held in 8 vectors.",
    ),
    CodeExercise(
        id="06-kahan-chains",
        title="A Kahan sum that does not wait for itself",
        file="kahan_chains",
        function="kahan_sum",
        reference=lambda x, n: math.fsum(x[:n]),
        cases=_cases,
        timed=lambda: (Array(2000), 2000),
        rtol=2e-15,
        slack=1.5,
        hint="Keep arrays sum[4] and excess[4], and give element i + c to chain c. Each chain needs "
        "its own excess. Afterwards join the four, and add the last n % 4 elements.",
        solution="Each step is four additions that wait for each other, so one chain leaves the "
        "adders mostly idle. Four chains overlap their waits, and the compiler may put them in "
        "one vector. More chains would be faster still.",
    ),
    Exercise(
        id="06-your-sum",
        title="A sum in your own work",
        hint="Look for a small difference of large totals: a residual, a net force, a balance.",
        solution="For example: near convergence, a residual b − Ax is 10^-12 of the products that "
        "make it, so its condition number is about 10^12 and some 4 digits are safe. Kahan cannot "
        "mend the products, so Dot2 is the one to use. If the matrix streams from memory it costs "
        "little. Neither helps if A and b were themselves known to only 12 digits.",
    ),
]
