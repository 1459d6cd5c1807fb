"""The summation kernels, loaded into this process on first use.

Each function falls back on its twin in `portable` where nothing can be built.
"""

import ctypes
import functools
import threading
from collections.abc import Callable

import numpy as np

from labutils.errors import Unavailable
from labutils.native.build import build_shipped
from labutils.sums import layout, portable
from labutils.sums.inputs import Doubles
from labutils.sums.layout import Tally

# These follow the site's flags. Each of -Ofast, -ffast-math and -funsafe-math-optimizations makes
# the linker add code that sets flush-to-zero on loading, and each is undone only by its own
# opposite. Contraction comes last because clang's -fno-fast-math resets it, and also first,
# or clang warns of that.
STRICT_FLAGS = (
    "-O3",
    "-ffp-contract=off",
    "-fno-fast-math",
    "-fno-unsafe-math-optimizations",
    "-ffp-contract=off",
)

_building = threading.Lock()


def tally_products(x: Doubles, y: Doubles) -> Tally:
    """The exact sum of x[i] * y[i]."""
    if (library := _library("exact_simd.c")) is None:
        return portable.tally_products(x, y)
    return _tally(library.accumulator_add_products, x, y)


def tally_values(x: Doubles) -> Tally:
    """The exact sum of x[i]."""
    if (library := _library("exact_simd.c")) is None:
        return portable.tally_values(x)
    return _tally(library.accumulator_add_values, x)


def kahan_dot(x: Doubles, y: Doubles) -> float:
    """The compensated sum of x[i] * y[i]."""
    if (library := _library("dot.c")) is None:
        return portable.kahan_dot(x, y)
    library.dot_kahan_simd.restype = ctypes.c_double
    return float(library.dot_kahan_simd(x.ctypes, y.ctypes, ctypes.c_long(len(x))))


def _tally(add: Callable[..., object], *arrays: Doubles) -> Tally:
    words = np.zeros(layout.WORDS, np.uint64)
    add(words.ctypes, *(array.ctypes for array in arrays), ctypes.c_long(len(arrays[0])))
    return Tally.from_bytes(words.astype("<u8").tobytes())


@functools.cache
def _library(name: str) -> ctypes.CDLL | None:
    with _building:  # threads that start together then find the first one's build in the cache
        try:
            return ctypes.CDLL(str(build_shipped(name, flags=STRICT_FLAGS).path))
        except Unavailable:
            return None
