"""Checking each function of a sweep against the reader's reference."""

import contextlib
import functools
import inspect
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labutils import places, settings
from labutils.errors import InputError, WrongResultError
from labutils.machine import detect
from labutils.measure.arguments import Arguments
from labutils.measure.arrays import VARIED, Array
from labutils.measure.turns import QUIET_BYTES, Turns
from labutils.measure.validation import require_close
from labutils.native.c_types import dtype_of
from labutils.native.signatures import Signature
from labutils.own_code import trials
from labutils.own_code.compiled import Compiled, with_setup
from labutils.own_code.packing import loose_parameters
from labutils.own_code.tolerance import Tolerance
from labutils.own_code.trials import RESULT, State

_COPIES = 4
_END_TERMS = 64
_NEGLIGIBLE = 2.0**-40


@dataclass
class Checker:
    """`signature` is that of the sweep's first C function, which its Python functions imitate.

    `could_tell` stays false while the reference has neither returned nor changed anything.
    """

    reference: Callable[..., Any]
    rtol: float | None
    largest_integer: int
    signature: Signature | None
    setup: Compiled | None
    time_limit_s: float
    could_tell: bool = False

    def check(
        self, functions: Mapping[str, Any], case: Arguments, row: str, teams: Sequence[Any]
    ) -> None:
        """Raise unless each function agrees. One that starts threads is tried with each team."""
        whole, ends = _Row(self, case), functools.cache(lambda: _Row(self, _only_the_ends(case)))
        for label, function in functions.items():
            starts_threads = isinstance(function, Compiled) and function.team
            for team in teams if starts_threads else [1]:
                named_team = f"threads={team}" if starts_threads and len(teams) > 1 else ""
                where = ", ".join(filter(None, [row, named_team]))
                verdict = f"{label} is wrong{where and f' at {where}'}: "
                if whole.compare(function, team, verdict) and any(map(_is_varied, case.arrays)):
                    verdict += "with all but the ends of its arrays nearly zero, "
                    ends().compare(function, team, verdict, only=RESULT)

    @functools.cached_property
    def keywords(self) -> list[str]:
        """A reference asks for global variables by its keyword-only parameters."""
        with contextlib.suppress(ValueError, TypeError):  # some built-in functions do not say
            parameters = inspect.signature(self.reference).parameters.values()
            return [p.name for p in parameters if p.kind == p.KEYWORD_ONLY]
        return []


class _Row:
    """One case. The reference runs once for all functions, unless C prepares its input."""

    def __init__(self, checker: Checker, case: Arguments) -> None:
        self._checker, self._case = checker, case
        self._expected: State | None = None
        self._prepared = State([])

    def compare(self, function: Any, team: Any, verdict: str, only: str = "") -> bool:
        """Returns whether rounding could hide a dropped term of the result."""
        checker, is_c = self._checker, isinstance(function, Compiled)
        signature = function.signature if is_c else checker.signature
        self._parameters = (
            signature.parameters if signature else loose_parameters(self._case.values)
        )
        if is_c:
            got = self._run_c(function, team)
        else:
            got = trials.run_python(function, self._case, replace(self._given(), variables={}))
        if self._expected is None:
            with turn_for(self._case):
                self._expected = self._run_reference(signature)
        expected = self._expected
        has_result = signature.returns != "void" if signature else gives_a_value(expected)
        if has_result and expected.result is None and signature:
            raise InputError(
                f"{signature.name} returns a number, so its reference must return one too."
            )
        mine, wanted = (self._items(state, has_result, got.result) for state in (got, expected))
        if not is_c and not has_result and gives_a_value(got):
            mine |= _value_in_place(got.result, mine, wanted)
        dtypes = [dtype_of(array.dtype) for array in self._case.arrays]
        dtypes += [item.dtype for item in mine.values() if item.dtype != object]
        dtypes += [dtype_of(signature.returns)] if signature and has_result else []
        terms = max([1, *(array.size for array in (*self._case.arrays, *mine.values()))])
        tolerance = Tolerance(dtypes, terms)
        for name in wanted:
            if name.startswith(only) and (name in mine or name.startswith(RESULT)):
                again = functools.partial(self._recomputed, name, has_result, got.result)
                self._require(verdict + name, mine.get(name), wanted[name], tolerance, again)
        is_sum = RESULT in mine and mine[RESULT].ndim == 0 and mine[RESULT].dtype.kind in "fc"
        return is_sum and tolerance.hides_one_term and checker.rtol is None and not checker.setup

    def _items(self, state: State, has_result: bool, like: Any) -> dict[str, Any]:
        result = state.result if has_result else None
        if isinstance(like, np.void) and isinstance(result, tuple):
            result = np.array(result, like.dtype)
        return dict(trials.flattened({RESULT: result})) | state.outputs(
            self._case, self._parameters
        )

    def _require(self, what: str, got: Any, wanted: Any, tolerance: Tolerance, again: Any) -> None:
        if self._checker.rtol is not None:
            return require_close(what, got, wanted, self._checker.rtol)
        if got is not None and got.dtype.kind in "biu":  # even if the reference gives it as a float
            return require_close(what, got, wanted, np.finfo(float).eps.item())
        try:
            return require_close(what, got, wanted, tolerance.rtol)
        except WrongResultError:
            if got is None or wanted.dtype.kind not in "fc" or got.size != wanted.size:
                raise
        allowance = tolerance.for_cancellation(wanted, again).reshape(got.shape)
        try:
            require_close(what, got, wanted, tolerance.rtol, allowance)
        except WrongResultError as error:
            advice = f"The tolerance is {tolerance.rtol:.2g} of the value; rtol= sets another."
            raise WrongResultError(f"{error} {advice}") from None

    def _recomputed(self, name: str, has_result: bool, like: Any, nudge: Any) -> Any:
        given = self._given()
        for array in (*given.arrays, *given.variables.values()):
            nudge(array)
        left = trials.run_python(self._checker.reference, self._case, given)
        return self._items(left, has_result, like)[name]

    def _run_c(self, function: Compiled, team: Any) -> State:
        checker = self._checker
        watched = [name for name in checker.keywords if name in function.variables.declared]
        for name in watched:
            function.variables.require_plain(name)
        options: dict[str, Any] = {"time_limit_s": checker.time_limit_s, "sanitize": False}
        is_described = any(isinstance(array, Array) for array in self._case.arrays)
        # Otherwise an ordinary call will do, which older recordings hold too.
        if is_described or watched or checker.setup or function.team:
            check = {"largest": checker.largest_integer, "threads": team, "globals": watched}
            options["check"] = check
        parameters = with_setup(function, checker.setup) | self._case.to_document() | options
        self._prepared, left = trials.run_c(function, parameters)
        if checker.setup or watched:
            self._expected = None
        return left

    def _given(self) -> State:
        given = deepcopy(self._prepared)
        if not self._checker.setup:
            given = replace(given, arrays=self._case.made(self._checker.largest_integer))
        return trials.with_structs(self._case, given)

    def _run_reference(self, signature: Signature | None) -> State:
        checker, given = self._checker, self._given()
        checker.could_tell |= bool(signature and signature.returns != "void")
        before = None if checker.could_tell else self._fingerprint(given)
        left = trials.run_python(checker.reference, self._case, given)
        checker.could_tell = checker.could_tell or self._fingerprint(left) != before
        if not checker.could_tell and gives_a_value(left):
            if signature:
                target = next(iter(left.outputs(self._case, self._parameters)), "out")
                raise InputError(
                    f"The reference returns its result, but {signature.name} returns nothing. Let "
                    f"the reference write to the array as the C does: `{target}[:] = ...` in a def, "
                    f"or `np.copyto({target}, ...)` in a lambda."
                )
            checker.could_tell = True
        return left

    def _fingerprint(self, state: State) -> dict[str, int]:
        outputs = state.outputs(self._case, self._parameters)
        return {name: zlib.crc32(np.ascontiguousarray(a).data) for name, a in outputs.items()}


def fits_in_memory(case: Arguments) -> bool:
    """A check holds the arrays, what C wrote to them, and the reference's temporary arrays."""
    free_bytes = detect().memory_headroom_bytes if places.can_compile_here() else None
    return free_bytes is None or _COPIES * case.size_bytes <= free_bytes


@contextlib.contextmanager
def turn_for(case: Arguments) -> Iterator[None]:
    """NumPy at work on large arrays would disturb what others on this host are measuring."""
    if case.size_bytes <= QUIET_BYTES or not places.can_compile_here():
        yield
        return
    with contextlib.closing(Turns(settings.current(), lambda _: None)) as turns:
        turns.hold(exclusive=True)
        yield


def gives_a_value(state: State) -> bool:
    result = state.result
    return result is not None and np.size(result) > 0 and not state.is_one_of_its_arrays(result)


def _value_in_place(value: Any, mine: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """A NumPy expression gives as its value what C, and so the reference, writes to an array."""
    differing = [
        name for name in mine if not np.array_equal(mine[name], wanted.get(name, mine[name]))
    ]
    return {differing[0]: np.asarray(value)} if len(differing) == 1 else {}


def _is_varied(array: Any) -> bool:
    return isinstance(array, Array) and array.fill == VARIED and dtype_of(array.dtype).kind in "fc"


def _only_the_ends(case: Arguments) -> Arguments:
    """Where a long sum's rounding is as large as one term, a dropped term shows on this input."""
    arrays = list(case.arrays)
    for number, array in enumerate(arrays):
        if _is_varied(array):
            arrays[number] = array.example(number)
            arrays[number][_END_TERMS:-_END_TERMS] *= _NEGLIGIBLE
    return replace(case, arrays=arrays)
