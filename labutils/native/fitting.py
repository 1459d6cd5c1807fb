"""Refusing arguments that C would misread."""

import ast
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

from labutils.errors import ArgumentError
from labutils.native.c_types import dtype_of, members_of
from labutils.native.signatures import Parameter, Signature

MAX_ARGUMENTS = 64
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}


def check_count(signature: Signature, arguments: Sequence[Any]) -> None:
    if signature.problem:
        raise ArgumentError(f"Python cannot call {signature.name}, because {signature.problem}.")
    if len(arguments) != len(signature.parameters) or len(arguments) > MAX_ARGUMENTS:
        raise ArgumentError(
            f"{signature.name} takes {len(signature.parameters)} arguments (the kit passes at most "
            f"{MAX_ARGUMENTS}), but was given {len(arguments)}:  {signature.text}"
        )


def check_arguments(
    signature: Signature, arguments: Sequence[Any], array_types: tuple[type, ...]
) -> None:
    """An array has a `dtype` and a `shape`. A struct is a dict, and a null pointer is None."""
    check_count(signature, arguments)
    pairs = list(zip(signature.parameters, arguments, strict=True))
    numbers = {p.name: int(value) for p, value in pairs if isinstance(value, Integral)}
    for parameter, value in pairs:
        if problem := misfit(parameter, value, array_types, numbers):
            raise ArgumentError(f"{signature.name}: {problem}.")


def member(struct: Parameter, name: str) -> Parameter:
    """A member of a struct, as if it were a parameter. One that is an array has a `row_shape`."""
    layout: Any = struct.dtype
    label = f"{struct.name}.{name}"
    if not isinstance(layout, dict):  # a dict for a Python function, which has no types
        return replace(struct, name=label)
    if name in layout.get("pointers", {}):
        return Parameter(label, **layout["pointers"][name])
    c_type = layout["formats"][layout["names"].index(name)]
    base, shape = c_type if isinstance(c_type, list) else (c_type, [])
    return Parameter(label, base, False, struct.is_const, shape)


def misfit(
    parameter: Parameter,
    value: Any,
    array_types: tuple[type, ...] = (),
    numbers: Mapping[str, int] = {},
) -> str:
    """Why this value does not suit the parameter, if it does not."""
    if isinstance(parameter.dtype, dict) and isinstance(value, Mapping):
        names = parameter.dtype["names"]
        if unknown := [name for name in value if name not in names]:
            return f"`{parameter.name}` has no member {unknown[0]!r}. It has: {', '.join(names)}"
        problems = (misfit(member(parameter, name), value[name], array_types) for name in value)
        return next(filter(None, problems), "")
    if parameter.is_array:
        problem = "" if value is None else _array_misfit(parameter, value, array_types, numbers)
    elif parameter.row_shape:
        fits = list(np.shape(value)) == parameter.row_shape
        problem = "" if fits else f"must have the shape {tuple(parameter.row_shape)}"
    else:
        problem = _number_misfit(parameter, value)
    return problem and f"`{parameter.name}` {problem}"


def _number_misfit(parameter: Parameter, value: Any) -> str:
    wanted, given = dtype_of(parameter.dtype), type(value).__name__
    if wanted.names is not None:
        return f"is a struct, not {given}. Pass a dict with the keys {', '.join(wanted.names)}"
    if wanted.kind in "fc":
        is_number = isinstance(value, Real if wanted.kind == "f" else Complex)
        return "" if is_number else f"must be a number, not {given}"
    if not isinstance(value, Integral | np.bool_):
        return f"must be a whole number, not {given}. Use len(...), int(...) or //"
    if wanted.kind != "b" and not np.iinfo(wanted).min <= int(value) <= np.iinfo(wanted).max:
        return f"is {value}, which does not fit its C type ({wanted}). Declare it long"
    return ""


def _array_misfit(
    parameter: Parameter, value: Any, array_types: tuple[type, ...], numbers: Mapping[str, int]
) -> str:
    wanted = None if parameter.dtype == "void" else dtype_of(parameter.dtype)
    if not isinstance(value, array_types):
        dtype = "" if wanted is None else f", dtype={members_of(wanted)!r}".replace("'", '"')
        return f"must be an array, not {type(value).__name__}. Pass np.array(...{dtype})"
    array: Any = value
    actual = dtype_of(array.dtype)
    if actual.hasobject or actual.kind not in "biufcV":
        return f"must hold numbers, not {actual}"
    if wanted is not None and actual != wanted:
        spelt = repr(members_of(wanted)).replace("'", '"')
        if wanted.names is None:
            return f"must hold {wanted}, not {actual}. Convert it with .astype({spelt})"
        return f"must hold structs, not {members_of(actual)}. Make it with dtype={spelt}"
    shape = tuple(array.shape)
    if parameter.is_row_table and len(shape) != 2:
        return (
            "is a table of rows. Pass an array with two dimensions, or lab.Array((rows, columns))"
        )
    rows: Any = tuple(_length(text, numbers) for text in parameter.row_shape)
    if not rows or None in rows or len(shape) < 2:
        return ""
    if shape[-len(rows) :] == rows or shape[-1] == math.prod(rows):
        return ""
    return (
        f"must have rows of {' × '.join(map(str, rows))}, but its shape is {shape}. "
        f"Copy it into an array of the shape {(shape[0], *rows)}"
    )


def _length(written: int | str, numbers: Mapping[str, int]) -> int | None:
    """The length in `x[n + 1]`, if it is plain arithmetic on the other arguments."""

    def value(node: Any) -> int:
        if isinstance(node, ast.BinOp):
            return int(_OPERATORS[type(node.op)](value(node.left), value(node.right)))
        return numbers[node.id] if isinstance(node, ast.Name) else int(node.value)

    try:
        return value(ast.parse(str(written), mode="eval").body)
    except (SyntaxError, KeyError, AttributeError, TypeError, ZeroDivisionError):
        return None
