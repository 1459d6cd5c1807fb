"""The accumulator's bits, as accumulator.h lays them out."""

import math
from typing import NamedTuple

WORDS = 67
BITS = 64 * WORDS
MESSAGE_BYTES = 8 * WORDS
FLAG_BITS = 4
BIT_OF_ONE = FLAG_BITS + 2148

SAW_PLUS_INFINITY = 1
SAW_MINUS_INFINITY = 2
SAW_NAN = SAW_PLUS_INFINITY | SAW_MINUS_INFINITY
SAW_TERM = 4
SAW_OTHER_THAN_MINUS_ZERO = 8
ALL_FLAGS = (1 << FLAG_BITS) - 1


class Tally(NamedTuple):
    """An accumulator's content: the finite terms' sum times 2**BIT_OF_ONE, and the flags."""

    scaled_sum: int = 0
    flags: int = 0

    @classmethod
    def from_bytes(cls, message: bytes) -> "Tally":
        bits = int.from_bytes(message, "little", signed=True)
        return cls(bits & ~ALL_FLAGS, bits & ALL_FLAGS)

    def to_bytes(self) -> bytes:
        return (self.scaled_sum | self.flags).to_bytes(MESSAGE_BYTES, "little", signed=True)

    def __float__(self) -> float:
        """The nearest double, ties to even."""
        if infinities := self.flags & SAW_NAN:
            signed = {SAW_PLUS_INFINITY: math.inf, SAW_MINUS_INFINITY: -math.inf}
            return signed.get(infinities, math.nan)
        if self.flags == SAW_TERM and self.scaled_sum == 0:
            return -0.0
        try:
            return self.scaled_sum / (1 << BIT_OF_ONE)  # Python rounds this correctly
        except OverflowError:
            return math.inf if self.scaled_sum > 0 else -math.inf

    def merged(self, other: "Tally") -> "Tally":
        total = self.scaled_sum + other.scaled_sum
        if not -(1 << BITS - 1) <= total < 1 << BITS - 1:
            raise OverflowError(f"The sum needs more than the accumulator's {BITS} bits.")
        return Tally(total, self.flags | other.flags)
