"""One untimed call of a C or Python function, and what it leaves, in one form for both."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from labutils import places
from labutils.measure.arguments import Arguments, resolved
from labutils.native.signatures import Parameter
from labutils.own_code.compiled import Compiled
from labutils.own_code.packing import plain_members, result_of
from labutils.own_code.tolerance import numbers_in
from labutils.places.request import Request

RESULT = "the result"


@dataclass(frozen=True)
class State:
    """What a function is given, or what it left. An array that it cannot write may be None.

    `structs` holds the members, but for pointers, of the dict at each position.
    """

    arrays: list[Any]
    structs: dict[int, dict[str, Any]] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    result: Any = None

    def outputs(self, case: Arguments, parameters: Sequence[Parameter]) -> dict[str, Any]:
        """All that a function with these parameters may write, as numbers or arrays of them."""
        found = {
            parameter.name: resolved(place, self.arrays)
            for parameter, place in case.uses(parameters)
            if not parameter.is_const
        }
        for position, members in self.structs.items():
            if parameters[position].is_array and not parameters[position].is_const:
                found[parameters[position].name] = members
        return dict(flattened(found | self.variables))

    def is_one_of_its_arrays(self, value: Any) -> bool:
        """As when a reference ends in `np.add(x, y, out=x)`."""
        return isinstance(value, np.ndarray) and any(
            value is array or np.may_share_memory(value, array) for array in self.arrays
        )


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """With structs taken apart into their members."""
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield from numbers_in(np.asarray(value), prefix + name)


def run_c(function: Compiled, parameters: dict[str, Any]) -> tuple[State, State]:
    """What it was given after its setup, and what it left. `parameters` are a call's."""
    answer = places.submit(Request("call", parameters))

    watched = parameters.get("check", {}).get("globals", ())

    def state(written: dict[str, Any]) -> State:
        structs = {int(n): record[0] for n, record in written.get("structs", {}).items()}
        return State(
            [written.get(str(n)) for n in range(len(parameters["arrays"]))],
            {n: plain_members(function.signature.parameters[n], s) for n, s in structs.items()},
            {name: function.variables.typed(name, written["globals"][name]) for name in watched},
        )

    left = replace(state(answer["written"]), result=result_of(answer))
    return state(answer["written"].get("prepared", {})), left


def with_structs(case: Arguments, given: State) -> State:
    """The same, with every dict of the arguments among its `structs`."""
    structs = {}
    for position, value in enumerate(case.over(given.arrays)):
        if isinstance(value, dict):
            known = given.structs.get(position, {})
            structs[position] = {name: known.get(name, item) for name, item in value.items()}
    return replace(given, structs=structs)


def run_python(function: Callable[..., Any], case: Arguments, given: State) -> State:
    """It changes `given`, which must come from `with_structs`."""
    arguments = [given.structs.get(n, value) for n, value in enumerate(case.over(given.arrays))]
    return replace(given, result=function(*arguments, **given.variables))
