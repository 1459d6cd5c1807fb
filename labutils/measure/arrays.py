"""Describing an array, so that a request need not carry its contents."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from labutils.errors import InputError


@dataclass(frozen=True)
class Array:
    """An array that is made where the kernel is timed, and never copied.

    `fill` is a number, "varied" (from 1 up to 2) or None (never written). `dtype` defaults to the
    parameter's. Arrays start on a cache line, or `offset_bytes` after a page boundary.
    """

    count: int
    fill: float | str | None = "varied"
    pages: str = "huge"
    offset_bytes: int | None = None
    dtype: str | None = None

    def __post_init__(self) -> None:
        for name, value in (("count", self.count), ("offset_bytes", self.offset_bytes or 0)):
            if not isinstance(value, Integral) or value < 0:
                raise InputError(
                    f"An Array's {name} is a whole number, not {value!r}. Divide with //."
                )
        if self.fill not in (None, "varied") and not isinstance(self.fill, Real):
            raise InputError(f'fill is {self.fill!r}, but should be a number, "varied" or None.')

    def example(self, seed: int) -> Any:
        """A NumPy array like it."""
        if self.fill == "varied":
            steps = np.random.default_rng(seed).integers(0, 1024, self.count)
            return (1 + steps / 1024).astype(self.dtype)
        return np.full(self.count, self.fill or 0, self.dtype)
