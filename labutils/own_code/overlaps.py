"""Arrays that share memory in Python share it in the call."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from labutils.errors import ArgumentError, warn
from labutils.measure.arrays import Array
from labutils.native.c_types import c_type_of
from labutils.native.signatures import Parameter
from labutils.store import tables


class Use(NamedTuple):
    """An array that a parameter is given. `place` becomes its entry in `Arguments.values`."""

    parameter: Parameter
    array: Any
    place: dict[str, Any]


def distinct_arrays(uses: list[Use], c_function: str) -> list[Any]:
    """Each stretch of memory once, in order of first use. This fills in every `place`."""
    firsts = list(range(len(uses)))  # for each use, the first of those that it shares memory with
    for later, use in enumerate(uses):
        for earlier in range(later):
            if _belong_together(uses[earlier], use):
                kept, dropped = sorted((firsts[earlier], firsts[later]))
                firsts = [kept if first == dropped else first for first in firsts]
    arrays = []
    for number, first in enumerate(sorted(set(firsts))):
        group = [use for use, its_first in zip(uses, firsts, strict=True) if its_first == first]
        for use in group:
            use.place["array"] = number
        arrays.append(_merged(group, c_function))
    return arrays


def _merged(group: list[Use], c_function: str) -> Any:
    parameter, first, place = group[0]
    if isinstance(first, Array):
        if len(first.shape) > 1:
            place.update(offset_bytes=0, shape=tables.plain(first.shape), dtype=first.dtype)
        return replace(first, count=first.size)
    if all(_layout(use.array) == _layout(first) for use in group):
        if c_function and not first.flags.c_contiguous:
            _warn_of_repacking(c_function, parameter.name, first)
        return first
    lowest = min((use.array for use in group), key=lambda array: array.ctypes.data)
    for _, array, place in group:
        offset_bytes = array.ctypes.data - lowest.ctypes.data
        place.update(
            offset_bytes=offset_bytes, shape=list(array.shape), dtype=c_type_of(array.dtype)
        )
    size_bytes = max(use.place["offset_bytes"] + use.array.nbytes for use in group)
    return as_strided(lowest.reshape(-1).view("uint8"), (size_bytes,), (1,))


def _layout(array: NDArray[Any]) -> tuple[Any, ...]:
    return array.ctypes.data, array.shape, array.strides, array.dtype


def _belong_together(one: Use, other: Use) -> bool:
    if isinstance(one.array, Array) or isinstance(other.array, Array):
        return False
    if _layout(one.array) == _layout(other.array):
        return True
    if not np.shares_memory(one.array, other.array):
        return False
    if one.array.flags.c_contiguous and other.array.flags.c_contiguous:
        return True
    if one.parameter.is_const and other.parameter.is_const:
        return False
    raise ArgumentError(
        f"`{one.parameter.name}` and `{other.parameter.name}` overlap, and one has gaps, so the "
        "kernel would get separate copies. Pass the whole array and an offset."
    )


def _warn_of_repacking(function: str, name: str, array: NDArray[Any]) -> None:
    if array.flags.f_contiguous:
        how, remedy = "is stored column by column", f"To keep that order, pass {name}.T"
    else:
        how, remedy = "has gaps or runs backwards", "To keep its strides, pass the whole array"
    warn(
        f"{function}: `{name}` {how}, so C gets a copy that is packed row by row. {remedy}; "
        f"to pack it yourself, np.ascontiguousarray({name})."
    )
