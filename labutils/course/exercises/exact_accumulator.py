"""Exercises of the exact accumulator."""

from collections.abc import Sequence

import numpy as np

from labutils.course.exercises.kinds import Calculation, Exercise, PythonExercise
from labutils.course.exercises.observations import LENGTHS
from labutils.sums import Accumulator
from labutils.sums.inputs import Doubles


def variance(chunks: Sequence[Doubles]) -> float:
    values, squares, count = Accumulator(), Accumulator(), 0
    for chunk in chunks:
        values.add(chunk)
        squares.add_products(chunk, chunk)
        count += len(chunk)
    mean = values.as_fraction() / count
    return float(squares.as_fraction() / count - mean**2)


def _cases() -> list[tuple[list[Doubles]]]:
    """An easy case, the shortest ones, then means that dwarf the spread by more and more."""
    random = np.random.default_rng(7)
    short: list[list[list[float]]] = [
        [[1, 2], [6]],
        [[5]],
        [[], [0.1, 0.1], [], [0.1]],
        [[-3], [3], [0]],
    ]
    noisy = [mean + random.uniform(-1, 1, 300) for mean in (1e4, 1e9, -1e12, 1e15)]
    # Only the last digit tells exact totals from careful floating point, and not on all data.
    plain = [random.normal(0, 10.0 ** (n % 7 - 3), n) for n in LENGTHS if n]
    return [
        *(([np.array(chunk, float) for chunk in chunks],) for chunks in short),
        *((np.split(x, [1, 120]),) for x in noisy),
        *((np.array_split(x, 1 + x.size % 4),) for x in plain),
    ]


EXERCISES = [
    Calculation(
        id="07-float32-width",
        title="An accumulator for single precision",
        answer=2 * 149 + 2 * 128 + 32 + 1,
        unit="bits",
        tolerance=0,
        mistakes={
            277: "That holds any one float32. A product reaches twice as far in both directions.",
            310: "That would do for a sum of values. A product reaches twice as far both ways.",
            554: "That holds any one product. Add room for the carries, and the sign.",
            555: "That holds one product and its sign. 2^32 of them need room for carries.",
            586: "Nearly: the sum may be negative.",
            588: "One too many. The limits are never reached, so only the sign needs an extra bit.",
            591: "That counts four flags, and this accumulator has none.",
        },
        hint="What are the smallest and the largest product? Each doubling of the number of terms "
        "can carry one bit further.",
        solution="Products are multiples of 2^-298 and lie below 2^256, which takes 554 bits. With "
        "32 for the carries and 1 for the sign that is 587 bits, or ten 64-bit words.",
    ),
    PythonExercise(
        id="07-variance",
        title="An exact variance in one pass",
        reference=variance,
        cases=_cases,
        rtol=0,
        hint="Keep one accumulator for the values (`add`) and one for their squares "
        "(`add_products`). Do the last arithmetic on `as_fraction()`, and call `float` only once.",
        solution="The formula subtracts two nearly equal totals, which is why textbooks warn against "
        "it. With exact totals nothing is lost. Rounding either one first brings the trouble back.",
    ),
    Exercise(
        id="07-your-results",
        title="What an exact sum would and would not settle",
        hint="An exact sum is the same for the same terms. Are the terms always the same?",
        solution="For example: an iterative solver stops after a different number of steps on 16 "
        "and on 64 processes, because its dot products differ in their last bits. Exact dot "
        "products end that, for 536 bytes a message. Results may still differ between machines: "
        "compilers fuse or reorder the arithmetic that makes the terms, and libraries round exp "
        "and sin differently. And the same answer every time may still be a wrong one.",
    ),
]
