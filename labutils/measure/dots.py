"""The dot products that several experiments time."""

import numpy as np

from labutils.measure.bench import Bench
from labutils.measure.streams import UNROLL, whole_passes
from labutils.native.calls import Buffer, Call, Function
from labutils.sums import STRICT_FLAGS, Accumulator, portable

ELEMENT_BYTES = 16  # one x and one y
METHODS = {
    "naive": ("dot.c", "dot_naive"),
    "simd": ("dot.c", "dot_simd"),
    "pairwise": ("dot.c", "dot_pairwise"),
    "kahan": ("dot.c", "dot_kahan_simd"),
    "kahan_scalar": ("dot.c", "dot_kahan"),
    "dot2": ("dot.c", "dot2_simd"),
    "dot2_scalar": ("dot.c", "dot2"),
    "exact": ("exact_simd.c", "dot_exact"),
    "exact_plain": ("accumulator.c", "dot_exact_plain"),
}


def dot_kernel(bench: Bench, method: str) -> Function:
    """One of `METHODS`, built and validated. An exact one must be right to the last bit."""
    file, name = METHODS[method]
    is_exact = method.startswith("exact")
    flags = STRICT_FLAGS if is_exact else STRICT_FLAGS + UNROLL  # exact kernels unroll themselves
    function: Function = getattr(bench.build(file, flags), name)
    random = np.random.default_rng(0)
    x, y = random.uniform(-1, 2, (2, 1237))
    cases = [(x, y)]
    rtol = 0 if is_exact else 1e-12
    if is_exact:
        cases.append((np.ldexp(x, random.integers(-1000, 1000, len(x))), y))
        cases.append((np.tile(x, 7), np.tile(y, 7)))  # a single block would skip the accumulator
    for first, second in cases:
        # Python's integers are the reference, so that the C is not checked against itself.
        truth = float(Accumulator.from_bytes(portable.tally_products(first, second).to_bytes()))
        bench.validate(function, [first, second, len(first)], {"return": truth}, rtol)
    return function


def dot_call(function: Function, share: Buffer, size_bytes: int) -> tuple[Call, int]:
    """A call on two arrays carved from `share` that total about `size_bytes`, and their length."""
    count = whole_passes(size_bytes // ELEMENT_BYTES)
    return function(*share.carve(2, count), count), count
