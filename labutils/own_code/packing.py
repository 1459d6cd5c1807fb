"""From what a reader passes to `Arguments`, and from the answer back into their arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labutils.errors import ArgumentError, warn
from labutils.measure.arguments import Arguments, resolved
from labutils.measure.arrays import Array
from labutils.native.c_types import c_type_of, dtype_of, members_of
from labutils.native.fitting import check_arguments, check_count, member
from labutils.native.signatures import Parameter, Signature
from labutils.store import tables

ARRAY_TYPES = (np.ndarray, Array)


class Packed:
    """One call's arguments. Without a signature they are for Python functions alone."""

    def __init__(self, signature: Signature | None, given: Sequence[Any]) -> None:
        self._signature, self._given = signature, given
        self._leaves: list[tuple[Parameter, Any, dict[str, Any]]] = []
        self._originals: dict[int, NDArray[Any]] = {}
        if signature:
            check_count(signature, given)
        parameters = signature.parameters if signature else loose_parameters(given)
        self.typed = [self._typed(p, value) for p, value in zip(parameters, given, strict=True)]
        if signature:
            check_arguments(signature, self.typed, ARRAY_TYPES)
        values = [self._plain(p, value) for p, value in zip(parameters, self.typed, strict=True)]
        self.arguments = Arguments(self._distinct_arrays(), values)

    def write_back(self, written: dict[str, Any]) -> None:
        """Let the reader's arrays and dicts show what the function wrote."""
        assert self._signature
        arrays = [written.get(str(n)) for n in range(len(self.arguments.arrays))]
        for parameter, array, place in self._leaves:
            if not parameter.is_const and arrays[place["array"]] is not None:
                target, values = self._originals.get(id(array), array), resolved(place, arrays)
                if target.flags.writeable:
                    _assign(target, values)
                elif array.tobytes() != values.tobytes():
                    raise ArgumentError(
                        f"{self._signature.name} wrote to a read-only array. Pass a copy."
                    )
        for position, record in written.get("structs", {}).items():
            parameter, struct = (
                self._signature.parameters[int(position)],
                self._given[int(position)],
            )
            if isinstance(struct, dict) and not parameter.is_const:
                struct.update(plain_members(parameter, record[0]))

    def _typed(self, parameter: Parameter, value: Any) -> Any:
        """The value in the one form that the checks know."""
        c_type = parameter.dtype
        if isinstance(value, Array):
            usual = "float64" if c_type == "void" else c_type
            dtype = _as_laid_out(np.dtype(value.dtype) if value.dtype else dtype_of(usual), c_type)
            return replace(value, dtype=c_type_of(dtype))
        if isinstance(c_type, dict) and not parameter.row_shape:
            if isinstance(value, np.void) and value.dtype.names:
                value = {name: value[name] for name in value.dtype.names}
            if isinstance(value, Mapping):
                names = c_type["names"]
                return {
                    key: self._typed(member(parameter, key), item) if key in names else item
                    for key, item in value.items()
                }
        if parameter.is_array and c_type in ("int8", "uint8") and isinstance(value, str | bytes):
            text = value.encode() if isinstance(value, str) else value
            return np.frombuffer(text + b"\0", dtype_of(c_type))
        if (
            isinstance(value, np.ndarray)
            and (dtype := _as_laid_out(value.dtype, c_type)) != value.dtype
        ):
            copy = np.zeros(value.shape, dtype)
            _assign(copy, value)
            self._originals[id(copy)] = value
            return copy
        return value

    def _plain(self, parameter: Parameter, value: Any) -> Any:
        if isinstance(value, ARRAY_TYPES) and parameter.is_array:
            place: dict[str, Any] = {}  # known once all the arrays have been seen
            self._leaves.append((parameter, value, place))
            return place
        if isinstance(value, Mapping):
            return {"fields": [[k, self._plain(member(parameter, k), value[k])] for k in value]}
        if isinstance(value, complex | np.complexfloating):
            return {"complex": [float(value.real), float(value.imag)]}
        return float(value) if isinstance(value, np.floating) else tables.plain(value)

    def _distinct_arrays(self) -> list[Any]:
        """Arrays that share memory here share it in the call. Fills in each leaf's place."""
        groups: list[list[tuple[Parameter, Any, dict[str, Any]]]] = []
        for leaf in self._leaves:
            joined = [g for g in groups if any(_belong_together(leaf, other) for other in g)]
            for other in joined[1:]:
                joined[0] += other
            groups = [g for g in groups if not any(g is other for other in joined[1:])]
            if joined:
                joined[0].append(leaf)
            else:
                groups.append([leaf])
        return [self._merged(group, number) for number, group in enumerate(groups)]

    def _merged(self, group: list[tuple[Parameter, Any, dict[str, Any]]], number: int) -> Any:
        parameter, first, _ = group[0]
        for _, _, place in group:
            place["array"] = number
        if isinstance(first, Array):
            if len(first.shape) > 1:
                group[0][2].update(
                    offset_bytes=0, shape=tables.plain(first.shape), dtype=first.dtype
                )
            return replace(first, count=first.size)
        if all(_layout(array) == _layout(first) for _, array, _ in group):
            if not first.flags.c_contiguous and self._signature:
                _warn_of_repacking(self._signature.name, parameter.name, first)
            return first
        lowest = min((array for _, array, _ in group), key=lambda array: array.ctypes.data)
        for _, array, place in group:
            place["offset_bytes"] = array.ctypes.data - lowest.ctypes.data
            place |= {"shape": list(array.shape), "dtype": c_type_of(array.dtype)}
        size_bytes = max(place["offset_bytes"] + array.nbytes for _, array, place in group)
        return np.lib.stride_tricks.as_strided(
            lowest.reshape(-1).view("uint8"), (size_bytes,), (1,)
        )


def plain_members(struct: Parameter, record: Any) -> dict[str, Any]:
    """A struct's members as Python values, but for its pointers."""
    members = {name: member(struct, name) for name in record.dtype.names}
    return {
        name: plain_members(inner, record[name])
        if isinstance(inner.dtype, dict) and not inner.row_shape
        else record[name].copy()
        if inner.row_shape
        else record[name].item()
        for name, inner in members.items()
        if not inner.is_array
    }


def loose_parameters(arguments: Sequence[Any]) -> tuple[Parameter, ...]:
    """Those of a Python function, which takes anything."""
    return tuple(Parameter(f"argument {n + 1}", "void", True, False) for n in range(len(arguments)))


def _as_laid_out(dtype: np.dtype[Any], c_type: Any) -> np.dtype[Any]:
    """C's own layout, if this is the same struct without its padding, or in another order."""
    if isinstance(c_type, dict) and dtype.names:
        wanted = dtype_of(c_type)
        if sorted(members_of(dtype)) == sorted(members_of(wanted)):
            return wanted
    return dtype


def _assign(target: NDArray[Any], values: NDArray[Any]) -> None:
    """NumPy would match members by position."""
    if target.dtype.names and target.dtype != values.dtype:
        for name in target.dtype.names:
            target[name] = values[name]
    else:
        target[...] = values


def _layout(array: NDArray[Any]) -> tuple[Any, ...]:
    return array.ctypes.data, array.shape, array.strides, array.dtype


def _belong_together(one: tuple[Parameter, Any, Any], other: tuple[Parameter, Any, Any]) -> bool:
    (p, a, _), (q, b, _) = one, other
    if isinstance(a, Array) or isinstance(b, Array):
        return False
    if _layout(a) == _layout(b):
        return True
    if not np.shares_memory(a, b):
        return False
    if a.flags.c_contiguous and b.flags.c_contiguous:
        return True
    if p.is_const and q.is_const:
        return False
    raise ArgumentError(
        f"`{q.name}` and `{p.name}` overlap, and one has gaps, so the kernel would get separate "
        "copies. Pass the whole array and an offset."
    )


def _warn_of_repacking(function: str, name: str, array: NDArray[Any]) -> None:
    if array.flags.f_contiguous:
        how, remedy = "is stored column by column", f"To keep that order, pass {name}.T"
    else:
        how, remedy = "has gaps or runs backwards", "To keep its strides, pass the whole array"
    warn(
        f"{function}: `{name}` {how}, so C gets a copy that is packed row by row. {remedy}; "
        f"to pack it yourself, np.ascontiguousarray({name}).",
    )


def result_of(answer: dict[str, Any]) -> Any:
    """What a call returned: a Python number if that loses nothing, or else NumPy's."""
    if (wide := answer["written"].get("result")) is None:
        return answer["result"]
    return wide[0] if wide.dtype.names else wide[0].item()
