"""From what a reader passes to `Arguments`, and from the answer back into their arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labutils.errors import ArgumentError
from labutils.measure.arguments import Arguments, resolved
from labutils.measure.arrays import Array
from labutils.native.c_types import c_type_of, dtype_of, members_of
from labutils.native.fitting import check_arguments, check_count, member
from labutils.native.signatures import Parameter, Signature
from labutils.own_code.overlaps import Use, distinct_arrays
from labutils.store import tables

ARRAY_TYPES = (np.ndarray, Array)


class Packed:
    """One call's arguments. Without a signature they are for Python functions alone."""

    def __init__(self, signature: Signature | None, given: Sequence[Any]) -> None:
        self._signature, self._given = signature, given
        self._uses: list[Use] = []
        self._originals: dict[int, NDArray[Any]] = {}
        if signature:
            check_count(signature, given)
        parameters = signature.parameters if signature else loose_parameters(given)
        self.typed = [self._typed(p, value) for p, value in zip(parameters, given, strict=True)]
        if signature:
            check_arguments(signature, self.typed, ARRAY_TYPES)
        values = [self._plain(p, value) for p, value in zip(parameters, self.typed, strict=True)]
        arrays = distinct_arrays(self._uses, signature.name if signature else "")
        self.arguments = Arguments(arrays, values)

    def write_back(self, written: dict[str, Any]) -> None:
        """Let the reader's arrays and dicts show what the function wrote."""
        assert self._signature
        arrays = [written.get(str(n)) for n in range(len(self.arguments.arrays))]
        for parameter, array, place in self._uses:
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
            self._uses.append(Use(parameter, value, {}))
            return self._uses[-1].place
        if isinstance(value, Mapping):
            return {"fields": [[k, self._plain(member(parameter, k), value[k])] for k in value]}
        if isinstance(value, complex | np.complexfloating):
            return {"complex": [float(value.real), float(value.imag)]}
        return float(value) if isinstance(value, np.floating) else tables.plain(value)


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


def result_of(answer: dict[str, Any]) -> Any:
    """What a call returned: a Python number if that loses nothing, or else NumPy's."""
    if (wide := answer["written"].get("result")) is None:
        return answer["result"]
    return wide[0] if wide.dtype.names else wide[0].item()
