"""Timing a long pass a slice at a time. Each slice follows the last, so it is as cold as in a pass."""

import math
from collections.abc import Collection
from dataclasses import replace

from labutils.measure.bench import Bench
from labutils.measure.points import Point, Walk
from labutils.native.c_types import dtype_of
from labutils.native.calls import Call

_SLICE = 1 << 18  # elements, roughly
_FEWEST_SLICES = 4
# A slice of 3,648 + 6,144k elements suits every kernel's unrolling, and its quarters, which some
# kernels read side by side, do not lie a power of two apart.
_GRAIN, _ODD_PART = 6144, 3648


def in_slices(bench: Bench, point: Point, fixed: Collection[str] = ()) -> Point:
    """The point, set to walk if it is long. Its function streams through `n` elements of each
    array that is not named in `fixed`, and all its threads have the same `n`."""
    first = point.calls[0]
    parameters = dict(enumerate(first.function.signature.parameters, start=1))  # by word
    (length_at,) = (at for at, parameter in parameters.items() if parameter.name == "n")
    arrays = {at: p for at, p in parameters.items() if p.is_array and p.name not in fixed}
    element_bytes = {at: dtype_of(p.dtype).itemsize for at, p in arrays.items()}
    count = first.words[length_at]
    if (slices := round(count / _SLICE)) < _FEWEST_SLICES:
        return point
    length = _ODD_PART + (count // slices - _ODD_PART) // _GRAIN * _GRAIN

    def piece(call: Call, number: int) -> Call:
        words = list(call.words)
        words[length_at] = length
        for at, each_bytes in element_bytes.items():
            words[at] += number * length * each_bytes
        return replace(call, words=tuple(words))

    routes = tuple((count, *(call.words[at] for at in arrays)) for call in point.calls)
    calls = []
    for call, thread, route in zip(point.calls, point.threads, routes, strict=False):
        steps = bench.steps.of([piece(call, number) for number in range(slices)])
        calls.append(bench.steps.take_next(steps, slices, bench.steps.cursor(route)).on(thread))
    # A slice pays to write back what came before it, so that has to be its own kind of traffic.
    writer = None if all(p.is_const for p in arrays.values()) else first.function
    whole_bytes = count * sum(element_bytes.values()) * len(calls)
    cache_bytes = bench.machine.cache_bytes_in_use(bench.cpus[t] for t in point.threads)
    run_in = slices
    if cache_bytes and not bench.may_be_cached(whole_bytes, point.threads):
        run_in = math.ceil(slices * cache_bytes / whole_bytes)
    point.walk = Walk(calls, length / count, (routes, writer), run_in)
    return point
