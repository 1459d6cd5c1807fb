"""Exercises that check themselves. Each lesson's module lists its own in `EXERCISES`."""

import difflib
import functools
import importlib
import pkgutil
from typing import Any

from labutils.course.catalogue import number_of
from labutils.course.exercises import kinds
from labutils.errors import InputError
from labutils.store import state
from labutils.views import cards

_COLOURS = {
    kinds.SOLVED: cards.GOOD,
    kinds.ANSWERED: cards.GOOD,
    kinds.UNTOUCHED: cards.NEUTRAL,
    kinds.WRONG: cards.BAD,
}


@functools.cache
def all_exercises() -> dict[str, kinds.Exercise]:
    found: dict[str, kinds.Exercise] = {}
    for _, name, _ in pkgutil.iter_modules(__path__):
        for exercise in getattr(importlib.import_module(f"{__name__}.{name}"), "EXERCISES", ()):
            if exercise.id in found:
                raise InputError(
                    f"Two exercises have the id {exercise.id!r}: {found[exercise.id].title!r}, and "
                    f"{exercise.title!r} in {name}.py. Give one of them another id."
                )
            found[exercise.id] = exercise
    return dict(sorted(found.items(), key=lambda item: number_of(item[0])))


def _find(exercise_id: str) -> kinds.Exercise:
    known = all_exercises()
    if exercise_id not in known:
        near = difflib.get_close_matches(str(exercise_id), known, cutoff=0)
        raise InputError(f"There is no exercise {exercise_id!r}. Did you mean {' or '.join(near)}?")
    return known[exercise_id]


def check(exercise_id: str, attempt: Any) -> cards.Card:
    """Judge an attempt: a number, a kernel, a Python function or an answer in words."""
    mark = _find(exercise_id).judge(attempt)
    earlier = state.recall("exercises", exercise_id) or {}
    message = mark.message
    if mark.status not in (kinds.SOLVED, kinds.ANSWERED):
        message += f'\n`lab.hint("{exercise_id}")` gives a hint.'
    if mark.attempt:
        latest = {"status": mark.status, "message": mark.message, "attempt": mark.attempt}
        # Trying something else afterwards does not undo having solved it.
        keeps_solution = earlier.get("status") == kinds.SOLVED and mark.status != kinds.SOLVED
        best = {key: earlier[key] for key in latest} if keeps_solution else latest
        tries = earlier.get("tries", 0) + 1
        state.keep("exercises", exercise_id, best | {"latest": latest, "tries": tries})
    elif earlier:
        message += f"\nYour earlier attempt is kept ({earlier['status']})."
    return cards.Card(mark.status.capitalize(), message, _COLOURS.get(mark.status, cards.UNSURE))


def hint(exercise_id: str) -> cards.Card:
    """A nudge."""
    further = f'`lab.solution("{exercise_id}")` shows a solution.'
    return cards.Card("Hint", f"{_find(exercise_id).hint}\n{further}")


def solution(exercise_id: str) -> cards.Card:
    """A worked solution."""
    exercise = _find(exercise_id)
    return cards.Card("Solution", exercise.solution, code=exercise.solution_code())
