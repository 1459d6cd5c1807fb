"""One call's arguments as plain data, which a request can carry."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from labutils.measure.arrays import Array
from labutils.native.c_types import dtype_of
from labutils.native.calls import Buffer
from labutils.native.fitting import member
from labutils.native.signatures import Parameter
from labutils.store import tables


@dataclass(frozen=True)
class Arguments:
    """`arrays` holds each stretch of memory once, as a NumPy array or an `Array`.

    One of `values` is a number, None, {"complex": [real, imaginary]}, {"fields": [[name, value]]}
    for a struct, or {"array": n}. That may add `offset_bytes`, `shape` and `dtype` for a part.
    """

    arrays: list[Any]
    values: list[Any]

    @property
    def size_bytes(self) -> int:
        return sum(array.size * dtype_of(array.dtype).itemsize for array in self.arrays)

    def to_document(self) -> dict[str, Any]:
        arrays = [tables.plain(asdict(a)) if isinstance(a, Array) else a for a in self.arrays]
        return {"arrays": arrays, "arguments": self.values}

    def to_case(self) -> dict[str, Any]:
        """The same for a sweep, with the arrays in their places if each has just one."""
        document = self.to_document()
        tagged = [value for value in self.values if isinstance(value, dict)]
        if tagged != [{"array": n} for n in range(len(self.arrays))]:
            return document
        arrays = iter(document["arrays"])
        return {"arguments": [next(arrays) if isinstance(v, dict) else v for v in self.values]}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Arguments":
        arrays, values = document.get("arrays"), document["arguments"]
        if arrays is None:
            arrays, values = [], list(values)
            for position, value in enumerate(values):
                if isinstance(value, np.ndarray | dict):
                    values[position] = {"array": len(arrays)}
                    arrays.append(value)
        return cls([Array(**a) if isinstance(a, dict) else a for a in arrays], values)

    def made(self, largest: int) -> list[Any]:
        """Each of `arrays` as a NumPy array of its own."""
        return [
            array.example(n, largest) if isinstance(array, Array) else np.array(array, order="C")
            for n, array in enumerate(self.arrays)
        ]

    def over(self, arrays: Sequence[Any]) -> list[Any]:
        """The arguments themselves, with these NumPy arrays or buffers in place of `arrays`."""
        return [resolved(value, arrays) for value in self.values]

    def uses(self, parameters: Sequence[Parameter]) -> list[tuple[Parameter, dict[str, Any]]]:
        """Each parameter or member that is given an array, and which part of `arrays` that is."""
        pairs = zip(parameters, self.values, strict=True)
        return [use for parameter, value in pairs for use in _uses(parameter, value)]

    def names(self, parameters: Sequence[Parameter], only_written: bool = False) -> dict[int, str]:
        """What C calls each of `arrays`, or each that it may write to."""
        uses = reversed(self.uses(parameters))
        return {place["array"]: p.name for p, place in uses if not (only_written and p.is_const)}


def resolved(value: Any, arrays: Sequence[Any]) -> Any:
    if not isinstance(value, dict):
        return value
    if "complex" in value:
        return complex(*value["complex"])
    if "fields" in value:
        return {name: resolved(item, arrays) for name, item in value["fields"]}
    whole = arrays[value["array"]]
    if "shape" not in value:
        return whole
    shape, dtype, start = tuple(value["shape"]), dtype_of(value["dtype"]), value["offset_bytes"]
    if isinstance(whole, Buffer):
        part = Buffer(whole.address + start, math.prod(shape), dtype)
        return replace(part, lengths=shape)
    return np.ndarray(shape, dtype, whole, start)


def _uses(parameter: Parameter, value: Any) -> Iterator[tuple[Parameter, dict[str, Any]]]:
    if isinstance(value, dict) and "array" in value:
        yield parameter, value
    elif isinstance(value, dict) and "fields" in value:
        for name, item in value["fields"]:
            yield from _uses(member(parameter, name), item)


def sharing_key(array: Any, number: int) -> object:
    """A sweep's cases share memory where they describe the same kind of array in the same place."""
    return (number, repr(replace(array, count=0))) if isinstance(array, Array) else id(array)


def largest_of_each(cases: Sequence[Arguments]) -> dict[object, tuple[int, Any]]:
    """By `sharing_key`: the array's number in its call, and the largest such array."""
    largest: dict[object, tuple[int, Any]] = {}
    for case in cases:
        for number, array in enumerate(case.arrays):
            key = sharing_key(array, number)
            if key not in largest or array.size > largest[key][1].size:
                largest[key] = number, array
    return largest
