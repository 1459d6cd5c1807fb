"""Buffers in the child, calls of C functions, and the checks that come before a call."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from labutils.errors import ArgumentError
from labutils.native.signatures import Parameter, Signature

MAX_ARGUMENTS = 64
_PAGE_BYTES, _ALIGNMENT_BYTES = 4096, 64
CARVE_PADDING_BYTES = 2 * _PAGE_BYTES


@dataclass(frozen=True)
class Buffer:
    """An array in the child. Slicing gives a pointer into it."""

    address: int
    count: int
    dtype: np.dtype[Any]

    @property
    def size_bytes(self) -> int:
        return self.count * self.dtype.itemsize

    def __getitem__(self, part: slice) -> "Buffer":
        start, stop = part.start or 0, self.count if part.stop is None else part.stop
        if not 0 <= start <= stop <= self.count or part.step:
            raise IndexError(f"[{start}:{stop}] is not a run inside {self.count} elements")
        address = self.address + int(start) * self.dtype.itemsize
        return replace(self, address=address, count=int(stop - start))

    def view(self, dtype: str) -> "Buffer":
        """The same bytes as another type."""
        return Buffer(self.address, self.size_bytes // np.dtype(dtype).itemsize, np.dtype(dtype))

    def carve(self, arrays: int, count: int) -> list["Buffer"]:
        """Aligned arrays at different page offsets, so as not to compete for cache sets.

        Each takes up to `CARVE_PADDING_BYTES` more than its elements.
        """
        pages = -(-count * self.dtype.itemsize // _PAGE_BYTES)
        stagger_bytes = max(1, _PAGE_BYTES // _ALIGNMENT_BYTES // arrays) * _ALIGNMENT_BYTES
        step = (pages * _PAGE_BYTES + stagger_bytes) // self.dtype.itemsize
        return [self[n * step : n * step + count] for n in range(arrays)]

    def shares(self, threads: int) -> list["Buffer"]:
        """Equal parts that start on page boundaries: those that each thread touched first."""
        per_page = _PAGE_BYTES // self.dtype.itemsize
        each = self.count // threads // per_page * per_page if threads > 1 else self.count
        return [self[n * each : (n + 1) * each] for n in range(threads)]


@dataclass(frozen=True)
class Call:
    """A function with its arguments, ready to be run or timed."""

    function: "Function"
    words: tuple[int, ...]
    thread: int | None = None

    def on(self, thread: int) -> "Call":
        """The same call on this thread of the team. By default the n-th call goes to the n-th."""
        return replace(self, thread=thread)


def threads_of(calls: Sequence[Call]) -> list[int]:
    """The thread on which each of these calls runs when they start together."""
    return [n if call.thread is None else call.thread for n, call in enumerate(calls)]


@dataclass(frozen=True)
class Function:
    """A C function loaded in the child. Calling this only prepares a `Call`."""

    signature: Signature
    address: int

    def __call__(self, *arguments: Any) -> Call:
        check_arguments(self.signature, arguments, (Buffer,))
        pairs = zip(self.signature.parameters, arguments, strict=True)
        return Call(self, tuple(_word(parameter, value) for parameter, value in pairs))

    def result(self, word: int) -> Any:
        """The return value that these 64 bits stand for."""
        kind = self.signature.returns
        if kind == "void":
            return None
        code = {"float32": "d", "float64": "d", "uint64": "Q"}.get(kind, "q")
        value = struct.unpack(code, struct.pack("Q", word))[0]
        return bool(value) if kind == "bool" else value


def check_arguments(
    signature: Signature, arguments: Sequence[Any], array_types: tuple[type, ...]
) -> None:
    """Refuse arguments that C would misread."""
    if signature.problem:
        raise ArgumentError(f"Python cannot call {signature.name}, because {signature.problem}.")
    if len(arguments) != len(signature.parameters) or len(arguments) > MAX_ARGUMENTS:
        raise ArgumentError(
            f"{signature.name} takes {len(signature.parameters)} arguments (the kit passes at most "
            f"{MAX_ARGUMENTS}), but was given {len(arguments)}:  {signature.text}"
        )
    for parameter, value in zip(signature.parameters, arguments, strict=True):
        if problem := _misfit(parameter, value, array_types):
            raise ArgumentError(f"{signature.name}: `{parameter.name}` {problem}.")


def _misfit(parameter: Parameter, value: Any, array_types: tuple[type, ...]) -> str | None:
    wanted, given = parameter.dtype, type(value).__name__
    if parameter.is_array:
        if not isinstance(value, array_types):
            dtype = "" if wanted == "void" else f', dtype="{wanted}"'
            return f"must be an array, not {given}. Pass np.array(...{dtype})"
        actual = getattr(value, "dtype", None)
        if actual is not None and np.dtype(actual).kind not in "biufc":
            return f"must hold numbers, not {actual}"
        if actual is not None and wanted != "void" and np.dtype(actual) != np.dtype(wanted):
            return f'must hold {wanted}, not {actual}. Convert it with .astype("{wanted}")'
    elif wanted.startswith("float"):
        return None if isinstance(value, Real) else f"must be a number, not {given}"
    elif not isinstance(value, Integral | np.bool_):
        return f"must be a whole number, not {given}. Use len(...), int(...) or //"
    elif wanted != "bool" and not np.iinfo(wanted).min <= int(value) <= np.iinfo(wanted).max:
        return f"is {value}, which does not fit its C type ({wanted}). Declare it long"
    return None


def _word(parameter: Parameter, value: Any) -> int:
    if parameter.is_array:
        return int(value.address)
    if parameter.dtype.startswith("float"):
        return int(struct.unpack("Q", struct.pack("d", value))[0])
    return int(value) % 2**64
