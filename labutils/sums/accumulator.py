"""The long accumulator as a Python object."""

import functools
import threading
from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labutils.errors import InputError
from labutils.sums import inputs, layout, native
from labutils.sums.layout import Tally


class Accumulator:
    """A sum held without rounding in 4288 bits. Neither order nor grouping changes a bit of it.

    Threads may share one. A call that fails or is interrupted adds nothing.
    """

    BITS = layout.BITS
    FLAG_BITS = layout.FLAG_BITS
    BIT_OF_ONE = layout.BIT_OF_ONE
    MESSAGE_BYTES = layout.MESSAGE_BYTES

    def __init__(self) -> None:
        self._tally = Tally()
        self._updating = threading.Lock()

    def add_products(self, x: ArrayLike, y: ArrayLike) -> "Accumulator":
        """Add every x[i] * y[i]. Returns this accumulator."""
        first, second = inputs.vector_pair(_listed(x), _listed(y))
        return self._take(map(native.tally_products, *inputs.slices(first, second)))

    def add(self, x: ArrayLike) -> "Accumulator":
        """Add a number, or every number of an array. Returns this accumulator."""
        return self._take(map(native.tally_values, *inputs.slices(inputs.vector(_listed(x), "x"))))

    def to_bytes(self) -> bytes:
        """The whole state as 536 bytes, least significant first on every machine."""
        return self._tally.to_bytes()

    @classmethod
    def from_bytes(cls, message: bytes) -> "Accumulator":
        """The accumulator that `to_bytes` gave this message."""
        content = memoryview(message).tobytes()
        if len(content) != layout.MESSAGE_BYTES:
            raise InputError(
                f"An accumulator is {layout.MESSAGE_BYTES} bytes, and this message has "
                f"{len(content)}. Pass all of what to_bytes() returned."
            )
        return cls()._take([Tally.from_bytes(content)])

    @property
    def words(self) -> NDArray[np.uint64]:
        """The 67 words, least significant first. Read-only."""
        return np.frombuffer(self.to_bytes(), "<u8")

    @property
    def bits(self) -> NDArray[np.uint8]:
        """The 4288 bits in two's complement.

        bits[b] is worth 2**(b - BIT_OF_ONE), except that the first FLAG_BITS are flags.
        """
        return np.unpackbits(np.frombuffer(self.to_bytes(), np.uint8), bitorder="little")

    def as_fraction(self) -> Fraction:
        """The sum before rounding."""
        scaled_sum, flags = self._tally
        if flags & layout.SAW_NAN:
            raise InputError(f"The sum is {float(self)}, which no fraction holds. Use float().")
        return Fraction(scaled_sum, 1 << layout.BIT_OF_ONE)

    def __float__(self) -> float:
        """The nearest double, ties to even."""
        return float(self._tally)

    def __add__(self, other: "Accumulator") -> "Accumulator":
        if not isinstance(other, Accumulator):
            return NotImplemented
        return Accumulator()._take([self._tally, other._tally])

    def __eq__(self, other: object) -> bool:
        """Whether all 4288 bits agree."""
        return self._tally == other._tally if isinstance(other, Accumulator) else NotImplemented

    def __reduce__(self) -> tuple[Callable[[bytes], "Accumulator"], tuple[bytes]]:
        return self.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Accumulator that rounds to {float(self)!r}>"

    def _take(self, tallies: Iterable[Tally]) -> "Accumulator":
        addition = functools.reduce(Tally.merged, tallies, Tally())
        with self._updating:
            self._tally = self._tally.merged(addition)
        return self


def _listed(values: ArrayLike) -> ArrayLike:
    return np.atleast_1d(values) if np.isscalar(values) else values
