"""The kinds of exercise, and how each judges an attempt."""

import inspect
import math
import textwrap
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from labutils.course.ratios import disturbance, noise
from labutils.errors import KernelError, Unavailable, WrongResultError
from labutils.measure.arrays import Array
from labutils.measure.validation import require_close
from labutils.native.build import shipped_source
from labutils.native.source import code_only
from labutils.own_code import kernel, timing

SOLVED, UNTOUCHED, WRONG, SLOW = "solved", "not solved yet", "not right yet", "correct, but slow"
INCONCLUSIVE, ANSWERED = "correct; speed inconclusive", "answer saved"
_MAX_ANSWER_CHARACTERS = 20_000
_AGREES = "It agrees with the reference on every test."

Case = Sequence[Any]  # the arguments of one call


@dataclass(frozen=True)
class Mark:
    """A judgement, and the attempt as text for the hand-in."""

    status: str
    message: str
    attempt: str = ""


@dataclass(frozen=True, kw_only=True)
class Exercise:
    """An open question: the reader's words are saved, and nothing is judged."""

    id: str
    title: str
    hint: str
    solution: str

    def judge(self, attempt: Any) -> Mark:
        if attempt is None or not str(attempt).strip(" .\n"):
            return Mark(UNTOUCHED, "Write your answer between the quotes, and run the cell again.")
        if len(str(attempt)) > _MAX_ANSWER_CHARACTERS:
            return Mark(WRONG, f"Not saved: shorten it to {_MAX_ANSWER_CHARACTERS:,} characters.")
        return Mark(ANSWERED, "It will be in your hand-in.", str(attempt).strip())

    def solution_code(self) -> str:
        return ""


@dataclass(frozen=True, kw_only=True)
class Calculation(Exercise):
    """A number. `mistakes` says what went wrong for the answers that usual slips give."""

    answer: float
    unit: str = ""
    tolerance: float = 0.02
    mistakes: dict[float, str] = field(default_factory=dict)

    def judge(self, attempt: Any) -> Mark:
        if attempt is None or attempt is Ellipsis:
            return Mark(UNTOUCHED, "Replace None with your calculation, and run the cell again.")
        if not isinstance(attempt, Real) or not math.isfinite(attempt):
            message = f"The answer is one number, without its unit; this is {attempt!r:.60}."
            return Mark(WRONG, message, f"{attempt!r:.200}")
        text = f"{float(attempt):.6g} {self.unit}".strip()
        if math.isclose(attempt, self.answer, rel_tol=self.tolerance):
            return Mark(SOLVED, f"{text} is right.", text)
        return Mark(WRONG, self._advice(float(attempt), text), text)

    def _advice(self, number: float, text: str) -> str:
        for slip, advice in self.mistakes.items():
            if math.isclose(number, slip, rel_tol=self.tolerance):
                return advice
        ratio = number / self.answer
        power = math.log10(ratio) if ratio > 0 else 0
        if round(power) and abs(power - round(power)) < 0.005:
            return f"{text} has the right digits, but is off by a power of ten. Check the units."
        return f"{text} is too {'large' if number > self.answer else 'small'}."


@dataclass(frozen=True, kw_only=True)
class PythonExercise(Exercise):
    """A Python or numba function, which must return what `reference` does on every case."""

    reference: Callable[..., Any]
    cases: Callable[[], Sequence[Case]]
    rtol: float = 1e-9

    def judge(self, attempt: Any) -> Mark:
        if not callable(attempt):
            return Mark(WRONG, "Pass the function itself, without brackets after its name.")
        text = _source_of(attempt)
        for number, case in enumerate(self.cases()):
            try:
                got = attempt(*deepcopy(case))
                if got is None and number == 0:
                    return Mark(UNTOUCHED, "The function returns nothing yet.")
                require_close("the result", got, self.reference(*deepcopy(case)), self.rtol)
            except WrongResultError as error:
                return Mark(WRONG, f"For the arguments {_sketch(case)}, {error}", text)
            except Exception as error:  # the reader's code may raise anything
                failure = f"{type(error).__name__}: {error}"
                return Mark(WRONG, f"For the arguments {_sketch(case)}: {failure}", text)
        return Mark(SOLVED, _AGREES, text)

    def solution_code(self) -> str:
        return _source_of(self.reference)


@dataclass(frozen=True, kw_only=True)
class CodeExercise(Exercise):
    """A C function: right on every case first, then about as fast as the reference solution.

    The lesson's folder in kernels/ holds `file`_starter.c and `file`_solution.c. `timed` gives the arguments to
    time on; without it only correctness counts.
    """

    file: str
    function: str
    reference: Callable[..., Any]
    cases: Callable[[], Sequence[Case]]
    timed: Callable[[], Case] | None = None
    rtol: float = 1e-9
    slack: float = 1.3
    flags: str = ""

    def starter_code(self) -> str:
        return shipped_source(f"{self.file}_starter.c")

    def solution_code(self) -> str:
        return shipped_source(f"{self.file}_solution.c")

    def judge(self, attempt: Any) -> Mark:
        if not isinstance(attempt, kernel.Kernel | kernel.CFunction):
            return Mark(WRONG, "Pass the name that follows %%kernel in the cell above.")
        text = attempt.source
        if attempt.flags:
            text = f"// {' '.join(attempt.flags)}{text}"
        unchanged = code_only(attempt.source) == code_only(self.starter_code())
        if unchanged and list(attempt.flags) == self.flags.split():
            advice = "This is still the starter. Change the C, run its cell, then this one."
            return Mark(UNTOUCHED, advice)
        try:
            mine = attempt[self.function] if isinstance(attempt, kernel.Kernel) else attempt
        except KeyError:
            return Mark(WRONG, f"Keep the function's name: `{self.function}`.", text)
        try:
            return self._judge_function(mine, text)
        except KernelError as error:
            return Mark(WRONG, str(error), text)

    def _judge_function(self, mine: kernel.CFunction, text: str) -> Mark:
        for case in self.cases():
            try:
                timing.check_against(mine, self.reference, case, self.rtol)
            except KernelError as error:
                return Mark(WRONG, f"For the arguments {_sketch(case)}:\n{error}", text)
        if self.timed is None:
            return Mark(SOLVED, _AGREES, text)
        ours = kernel.compile(self.solution_code(), self.flags)[self.function]
        try:
            table = timing.sweep({"yours": mine, "solution": ours}, self.timed, fresh=True)
        except Unavailable:  # C that a recording lacks is still called here, but never timed
            message = "It is right. Its speed cannot be measured from a recording."
            return Mark(INCONCLUSIVE, message, text)
        yours, best = table.iloc[0], table.iloc[1]
        ratio, margin = yours["seconds"] / best["seconds"], 1 + noise(yours, best)
        speed = f"It is right, and takes {ratio:.2f} times as long as the reference solution"
        if complaint := disturbance(yours, best):
            return Mark(INCONCLUSIVE, f"It is right. {complaint}", text)
        if ratio <= self.slack:
            return Mark(SOLVED, f"{speed}.", text)
        if ratio / margin <= self.slack:
            return Mark(INCONCLUSIVE, f"{speed}, give or take {margin - 1:.0%}. Check again.", text)
        return Mark(SLOW, f"{speed}. Aim for {self.slack:g} or less.", text)


def _source_of(function: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(getattr(function, "py_func", function)))
    except (OSError, TypeError):
        return repr(function)


def _sketch(case: Case) -> str:
    def short(value: Any) -> str:
        if isinstance(value, Array):
            return f"array of {value.count}"
        return f"{value!s:.60}" if getattr(value, "size", 1) == 1 else f"array of {value.size}"

    return f"({', '.join(map(short, case))})"
