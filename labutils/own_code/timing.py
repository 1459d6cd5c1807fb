"""Timing and sweeping a reader's own C functions."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from labutils.errors import ArgumentError, InputError
from labutils.measure.arrays import Array
from labutils.measure.bench import MAX_POINTS
from labutils.measure.counters import chosen_events
from labutils.measure.validation import require_close
from labutils.native.calls import check_arguments
from labutils.native.signatures import Signature
from labutils.places.request import Request
from labutils.places.running import run_request
from labutils.store import results, tables


class Compiled(Protocol):
    """What timing needs of a `kernel.CFunction`."""

    @property
    def signature(self) -> Signature: ...
    def description(self) -> dict[str, Any]: ...
    def __call__(self, *arguments: Any) -> Any: ...


def sweep(
    functions: Compiled | Mapping[str, Compiled],
    arguments: Callable[..., Sequence[Any]],
    *,
    reference: Callable[..., Any] | None = None,
    rtol: float = 1e-9,
    threads: Any = 1,
    fresh: bool = False,
    time_limit_s: float = 10.0,
    counters: Any = False,
    **axes: Any,
) -> pd.DataFrame:
    """Time one function, or several in rotation, at every combination of the axes.

        lab.sweep({"plain": k.total, "fast": k.total4}, lambda n: (lab.Array(n), n), n=[100, 1000])

    `reference` is a Python function of the same arguments, which the C must agree with on the
    first case. Without one the result is labelled unchecked. `counters=True`, or a list of events,
    adds counts per call (docs/counters.md).
    """
    named = functions if isinstance(functions, Mapping) else {functions.signature.name: functions}
    if not named or not callable(arguments):
        raise InputError(
            "Pass C functions, then a function that gives their arguments: lambda n: (...)."
        )
    values = {name: tables.plain(axis) for name, axis in axes.items()}
    lists = [axis if isinstance(axis, list) else [axis] for axis in values.values()]
    if not 1 <= (count := math.prod(map(len, lists))) <= MAX_POINTS:
        raise InputError(f"A sweep takes 1 to {MAX_POINTS} points, not {count}.")
    labels = [dict(zip(values, case, strict=True)) for case in itertools.product(*lists)]
    cases = [_typed(list(named.values()), arguments(**case)) for case in labels]
    if reference:
        for function in named.values():
            check_against(function, reference, cases[0], rtol)
    parameters = {
        "variants": [f.description() | {"label": label} for label, f in named.items()],
        "cases": [
            {"labels": label, "arguments": [_plain_argument(value) for value in case]}
            for label, case in zip(labels, cases, strict=True)
        ],
        "threads": tables.plain(threads),
        "time_limit_s": time_limit_s,
    }
    if events := chosen_events(counters):
        parameters["counters"] = list(events)
    table = run_request(Request("experiment", parameters, "own_kernels", fresh))
    return results.keep_measurement(tables.labelled(table, checked=reference is not None))


def check_against(
    function: Compiled, reference: Callable[..., Any], arguments: Sequence[Any], rtol: float
) -> None:
    """Call both on fresh copies of the arguments, and compare the result and every array."""

    def fresh_copy() -> list[Any]:
        made = (a.example(n) if isinstance(a, Array) else a for n, a in enumerate(arguments))
        return [a.copy() if isinstance(a, np.ndarray) else a for a in made]

    ours, theirs = fresh_copy(), fresh_copy()
    got, expected = function(*ours), reference(*theirs)
    name = function.signature.name
    compared = {"the result": (got, expected)} if function.signature.returns != "void" else {}
    if compared and expected is None:
        raise InputError(f"{name} returns a number, so its reference must return one too.")
    for parameter, mine, wanted in zip(function.signature.parameters, ours, theirs, strict=True):
        if parameter.is_array and not parameter.is_const:
            compared[parameter.name] = (mine, wanted)
    for what, (mine, wanted) in compared.items():
        require_close(f"{name} is wrong: {what}", mine, wanted, rtol)


def _typed(functions: list[Compiled], arguments: Sequence[Any]) -> list[Any]:
    if not isinstance(arguments, list | tuple):
        raise ArgumentError(
            "The arguments must come as a tuple, as in lambda n: (lab.Array(n), n)."
        )
    check_arguments(functions[0].signature, arguments, (np.ndarray, Array))
    typed = [
        replace(value, dtype=np.dtype(value.dtype or p.dtype.replace("void", "float64")).name)
        if isinstance(value, Array)
        else value
        for p, value in zip(functions[0].signature.parameters, arguments, strict=True)
    ]
    for function in functions[1:]:
        check_arguments(function.signature, typed, (np.ndarray, Array))
    return typed


def _plain_argument(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value
    return tables.plain(asdict(value) if isinstance(value, Array) else value)
