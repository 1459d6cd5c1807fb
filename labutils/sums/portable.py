"""The sums in Python alone, for systems where the kernels cannot be built."""

import math

import numpy as np

from labutils.sums import layout
from labutils.sums.inputs import Doubles
from labutils.sums.layout import Tally


def tally_products(x: Doubles, y: Doubles) -> Tally:
    """The exact sum of x[i] * y[i], with the bits that the C accumulator would hold."""
    scaled_sum, flags = 0, layout.SAW_TERM if len(x) else 0
    for a, b in zip(map(float, x), map(float, y), strict=True):
        if math.isfinite(a) and math.isfinite(b):
            (top_a, bottom_a), (top_b, bottom_b) = a.as_integer_ratio(), b.as_integer_ratio()
            halvings = (bottom_a * bottom_b).bit_length() - 1
            scaled_sum += top_a * top_b << layout.BIT_OF_ONE - halvings
            if (top_a and top_b) or math.copysign(1, a * b) > 0:
                flags |= layout.SAW_OTHER_THAN_MINUS_ZERO
        else:
            flags |= layout.SAW_OTHER_THAN_MINUS_ZERO | _infinity_flags(a * b)
    return Tally(scaled_sum, flags)


def tally_values(x: Doubles) -> Tally:
    """The exact sum of x[i]."""
    return tally_products(x, np.broadcast_to(1.0, len(x)))


def kahan_dot(x: Doubles, y: Doubles) -> float:
    """The loop of dot_kahan in dot.c."""
    total = excess = 0.0
    for a, b in zip(map(float, x), map(float, y), strict=True):
        term = a * b - excess
        following = total + term
        excess = (following - total) - term
        total = following
    return total - excess


def _infinity_flags(product: float) -> int:
    if math.isnan(product):
        return layout.SAW_NAN
    return layout.SAW_PLUS_INFINITY if product > 0 else layout.SAW_MINUS_INFINITY
