"""Saving a reader's attempts: the best so far, and the latest."""

from labutils.course.exercises.marks import Mark, rank
from labutils.store import state


def keep(exercise_id: str, mark: Mark) -> bool:
    """Whether it could be saved. A worse attempt never takes the place of a better one."""
    earlier = state.recall("exercises", exercise_id) or {}
    latest = {"status": mark.status, "message": mark.message, "attempt": mark.attempt}
    is_worse = rank(mark.status) < rank(earlier.get("status"))
    best = {key: earlier[key] for key in latest} if is_worse else latest
    tries = earlier.get("tries", 0) + 1
    return state.keep("exercises", exercise_id, best | {"latest": latest, "tries": tries})


def best_status(exercise_id: str) -> str | None:
    return (state.recall("exercises", exercise_id) or {}).get("status")
