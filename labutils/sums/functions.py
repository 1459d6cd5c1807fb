"""Sums in one call: array-likes in, a float out."""

import math

import numpy as np
from numpy.typing import ArrayLike

from labutils.sums import inputs, native
from labutils.sums.accumulator import Accumulator
from labutils.sums.inputs import is_one_slice


def exact_dot(x: ArrayLike, y: ArrayLike) -> float:
    """The double nearest to the true sum of x[i] * y[i]."""
    if is_one_slice(x) and is_one_slice(y) and len(x) == len(y):
        return native.exact_dot(x, y)
    return float(Accumulator().add_products(x, y))


def exact_sum(x: ArrayLike) -> float:
    """The double nearest to the true sum of x[i]."""
    if is_one_slice(x):
        return native.exact_sum(x)
    return float(Accumulator().add(x))


def kahan_dot(x: ArrayLike, y: ArrayLike) -> float:
    """The sum of the rounded products x[i] * y[i], with Kahan's compensation.

    The error is a few roundings of sum(abs(x * y)), however long the arrays are.
    """
    if is_one_slice(x) and is_one_slice(y) and len(x) == len(y):
        total = native.kahan_dot(x, y)
    else:
        x, y = inputs.vector_pair(x, y)
        total = exact_sum(np.fromiter(map(native.kahan_dot, *inputs.slices(x, y)), float))
    # One infinity turns the compensation into NaN. The exact sum knows what it should have been.
    return total if math.isfinite(total) else exact_dot(x, y)
