"""The streaming kernels that several experiments time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from labutils.errors import InputError
from labutils.measure.bench import Bench
from labutils.native.calls import CARVE_PADDING_BYTES, Buffer, Call, Function

SCALAR = 3.0
UNROLL = ("-funroll-loops",)
NO_AUTOMATIC_SIMD = ("-fno-tree-vectorize", "-fno-tree-slp-vectorize")
_PADDING_BYTES = 4 * CARVE_PADDING_BYTES  # a thread, for up to four arrays


@dataclass(frozen=True)
class Stream:
    """A kernel's arrays (the written one first), its flops an element, and its reference."""

    arrays: int
    flops: int
    scalars: tuple[float, ...]
    reference: Callable[..., Any]


STREAMS = {
    "read": Stream(1, 1, (), np.sum),
    "copy": Stream(2, 0, (), lambda a, b: b),
    "scale": Stream(2, 1, (SCALAR,), lambda a, b: SCALAR * b),
    "add": Stream(3, 1, (), lambda a, b, c: b + c),
    "triad": Stream(3, 2, (SCALAR,), lambda a, b, c: b + SCALAR * c),
    "schoenauer": Stream(4, 2, (), lambda a, b, c, d: b + c * d),
}


def stream_kernel(bench: Bench, name: str, stores: str = "normal", tuned: bool = True) -> Function:
    """One of `STREAMS`, built and validated. Only the read has a tuned form."""
    stream = STREAMS[name]
    if name == "read":
        function: Function = getattr(bench.build("read.c"), "read_tuned" if tuned else "read_plain")
    else:
        file = "stream.c" if stores == "normal" else "streaming_stores.c"
        function = getattr(bench.build(file, UNROLL), name)
    count = 100_003 if name == "read" and tuned else 1237  # long enough for its several streams
    arrays = list(np.random.default_rng(0).uniform(1, 2, (stream.arrays, count)))
    expect = {"return" if name == "read" else "a": stream.reference(*arrays)}
    bench.validate(function, [*arrays, *stream.scalars, count], expect)
    return function


def stream_pool(bench: Bench, size_bytes: int, threads: int = 1, pages: str = "huge") -> Buffer:
    """Room for any kernel's arrays, with each thread's share first touched by that thread."""
    return bench.array((size_bytes + threads * _PADDING_BYTES) // 8, pages=pages, threads=threads)


def whole_passes(count: int) -> int:
    """A length that unrolled passes fill, so that no remainder loop is timed."""
    return count - count % 64 if count >= 128 else count


def stream_call(function: Function, name: str, pool: Buffer, size_bytes: int) -> tuple[Call, int]:
    """A call on arrays carved from `pool` that total about `size_bytes`, and their true total."""
    stream = STREAMS[name]
    count = whole_passes(size_bytes // 8 // stream.arrays)
    if not count:
        raise InputError(f"size is too small: {name} needs {8 * stream.arrays} bytes a thread.")
    call = function(*pool.carve(stream.arrays, count), *stream.scalars, count)
    return call, 8 * count * stream.arrays
