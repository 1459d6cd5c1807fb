"""How far rounding may take a right result from its reference."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_RTOL = 1e-9
_TRIALS = 3


def numbers_in(array: NDArray[Any], name: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """An array of numbers itself, or each member of an array of structs."""
    if array.dtype.names is None:
        yield name, array
    for member in array.dtype.names or ():
        yield from numbers_in(array[member], f"{name}.{member}")


class Tolerance:
    """For one call: `dtypes` are those of its arrays and result, and `terms` its longest array."""

    def __init__(self, dtypes: Sequence[np.dtype[Any]], terms: int) -> None:
        parts = (part for dtype in dtypes for _, part in numbers_in(np.zeros(0, dtype)))
        floats = [float(np.finfo(part.dtype).eps) for part in parts if part.dtype.kind in "fc"]
        self._epsilon = max([float(np.finfo(float).eps), *floats])
        # Errors of either sign add up as a random walk. For a running sum of like terms its standard
        # deviation is at most 0.15 epsilon times the root of their number, so this allows four.
        self._rounding = self._epsilon * (8 + 0.6 * math.sqrt(terms))
        self.rtol = max(_LEAST_RTOL, self._rounding)
        self.hides_one_term = self.rtol * terms > 0.1

    def for_cancellation(
        self, expected: Any, recomputed: Callable[[Callable[[Any], None]], Any]
    ) -> Any:
        """A further allowance for a small difference of large terms, for each element.

        It is how far the reference moves when rounding moves its input, up to half of the digits.
        `recomputed(nudge)` gives it after `nudge` has been applied to each input array.
        """
        random = np.random.default_rng(0)

        def nudge(array: Any) -> None:
            for _, part in numbers_in(array):
                if part.dtype.kind in "fc":
                    part *= 1 + self._rounding * random.choice(
                        np.array([-1, 1], "int8"), part.shape
                    )

        expected = np.asarray(expected)
        with np.errstate(all="ignore"):
            moved = np.zeros(expected.shape)
            for _ in range(_TRIALS):
                moved = np.fmax(
                    moved, abs(np.reshape(recomputed(nudge), expected.shape) - expected)
                )
            most = (
                10 * math.sqrt(self._epsilon) * abs(expected[np.isfinite(expected)]).max(initial=0)
            )
            return np.fmin(2 * (moved + np.median(moved)), most)
