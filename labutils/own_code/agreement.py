"""Checking that the two sides of a comparison do the same job."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labutils import places
from labutils.errors import Unavailable, WrongResultError
from labutils.measure.arguments import Arguments
from labutils.measure.arrays import largest_integer
from labutils.measure.validation import require_close
from labutils.native.c_types import dtype_of
from labutils.own_code import trials
from labutils.own_code.checking import fits_in_memory, gives_a_value, turn_for
from labutils.own_code.compiled import Compiled, with_setup
from labutils.own_code.packing import loose_parameters
from labutils.own_code.tolerance import Tolerance
from labutils.own_code.trials import RESULT, State

Outputs = dict[str, Any]


@dataclass(frozen=True)
class Side:
    label: str
    function: Any
    case: Arguments


def require_same_result(
    first: Side,
    second: Side,
    rtol: float | None,
    team: Any,
    setup: Compiled | None,
    time_limit_s: float,
) -> dict[str, Any]:
    """Raise unless they agree. Returns the provenance that this earns."""
    if not (fits_in_memory(first.case) and fits_in_memory(second.case)):
        return _unchecked("there is too little memory here")
    largest = largest_integer(array.size for side in (first, second) for array in side.case.arrays)
    judge = _Judge(largest, rtol, team, setup, time_limit_s)
    try:
        try:
            names = judge.agreed(first, second)
        except WrongResultError:
            if not _differ_only_in_contents(first.case, second.case):
                raise
            judge.agreed(first, replace(second, case=first.case))
            names = judge.agreed(replace(first, case=second.case), second)
    except Unavailable:
        if places.current_place() != "recording":
            raise
        return _unchecked("there is no compiler here")
    if not names:
        return _unchecked("neither call returns anything or changes an argument")
    return {"checked": True, "notes": [f"The two agree on {', '.join(names)}."]}


def _unchecked(why: str) -> dict[str, Any]:
    return {"checked": False, "notes": [f"The results were not compared: {why}."]}


def _differ_only_in_contents(one: Arguments, other: Arguments) -> bool:
    forms = [[(a.shape, dtype_of(a.dtype)) for a in case.arrays] for case in (one, other)]
    return one.values == other.values and forms[0] == forms[1]


@dataclass(frozen=True)
class _Judge:
    largest: int
    rtol: float | None
    team: Any
    setup: Compiled | None
    time_limit_s: float

    def agreed(self, first: Side, second: Side) -> list[str]:
        """The names of what was compared: all that both return or change."""
        wanted, got = self._outputs(first), self._outputs(second)
        pairs = list(zip(wanted, got, strict=False))
        if wanted.keys() == got.keys() or len(wanted) != len(got):
            pairs = [(name, name) for name in wanted if name in got]  # the rest is scratch space
        advice = "If they are meant to differ, pass same_result=False."
        if (wanted or got) and not pairs or _lacks_result(wanted, got):
            gives = [", ".join(outputs) or "nothing" for outputs in (wanted, got)]
            raise WrongResultError(
                f"{first.label} gives {gives[0]}, but {second.label} gives {gives[1]}. {advice}"
            )
        arrays = [*first.case.arrays, *second.case.arrays, *wanted.values(), *got.values()]
        dtypes = [dtype_of(array.dtype) for array in arrays if array.dtype != object]
        rtol = self.rtol
        if rtol is None:
            rtol = Tolerance(dtypes, max([1, *(array.size for array in arrays)])).rtol
        for name, other_name in pairs:
            expected = wanted[name]
            # An element that is a small difference of large ones has the large ones' rounding.
            is_float_array = expected.ndim and expected.dtype.kind in "fc" and self.rtol is None
            atol = rtol * abs(expected[np.isfinite(expected)]).mean() if is_float_array else 0
            what = f"{second.label} disagrees with {first.label}: {other_name}"
            try:
                require_close(what, got[other_name], expected, rtol, np.nan_to_num(atol))
            except WrongResultError as error:
                raise WrongResultError(f"{error} {advice} rtol= sets the tolerance.") from None
        return [name for name, _ in pairs]

    def _outputs(self, side: Side) -> Outputs:
        case, function = side.case, side.function
        if isinstance(function, Compiled):
            parameters = function.signature.parameters
            check = {"largest": self.largest, "threads": self.team, "globals": []}
            options = {"time_limit_s": self.time_limit_s, "sanitize": False, "check": check}
            request = with_setup(function, self.setup) | case.to_document() | options
            prepared, left = trials.run_c(function, request)
        else:
            parameters = loose_parameters(case.values)
            with turn_for(case):
                left = trials.run_python(function, case, self._given(case))
        outputs = left.outputs(case, parameters)
        if outputs:
            with turn_for(case):
                given = trials.with_structs(case, prepared) if self.setup else self._given(case)
                before = given.outputs(case, parameters)
                outputs = {n: a for n, a in outputs.items() if not _same_bits(a, before.get(n))}
        result = {RESULT: left.result} if gives_a_value(left) else {}
        return dict(trials.flattened(result)) | outputs

    def _given(self, case: Arguments) -> State:
        return trials.with_structs(case, State(case.made(self.largest)))


def _lacks_result(one: Outputs, other: Outputs) -> bool:
    """A value that only one returns cannot pass for scratch space."""
    return len(one) != len(other) and (RESULT in one) != (RESULT in other)


def _same_bits(array: Any, other: Any) -> bool:
    return bool(
        np.array_equal(array, other, equal_nan=array.dtype.kind in "fc" and other is not None)
    )
