"""Whether three runs of `labutils check` teach the same things."""

from typing import Any

import pandas as pd

from benchmarks.pairs import Row, Rows, Target
from labutils.course import catalogue
from labutils.course.outcomes import ABSENT, INCONCLUSIVE, SHOWS
from labutils.places.request import FOLLOW_UP
from labutils.teaching.lesson_runs import LessonRun, run_lesson

_RUNS = 3


def _check() -> list[LessonRun]:
    variables = {"LABUTILS_BUDGET": "class", "LABUTILS_FRESH": "true"}
    runs = [run_lesson(path, variables) for path in catalogue.lessons_in()]
    if failed := [run.log for run in runs if not run.passed]:
        raise RuntimeError(failed[0])
    return runs


def _is_follow_up(measurement: dict[str, Any]) -> bool:
    return bool(measurement["provenance"].get("experiment") == FOLLOW_UP)


def rows_of(outcomes: pd.DataFrame) -> Rows:
    """`outcomes` has a row for each finding and a column for each run."""
    changes = outcomes.nunique(axis="columns", dropna=False) > 1
    flips = (outcomes == SHOWS).any(axis="columns") & (outcomes == ABSENT).any(axis="columns")
    unsettled = 100 * (outcomes == INCONCLUSIVE).mean()
    what = f"Findings that change over {outcomes.shape[1]} runs, of {len(outcomes)}"
    yield Row(what, "%", [100 * changes.mean()], (), Target(most=8))
    yield Row("Findings that flip between shows and absent", "", [flips.sum()], (), Target(most=1))
    yield Row("Inconclusive, a run", "%", unsettled.tolist(), (), Target(most=4))
    for name, found in outcomes[
        changes | (outcomes == INCONCLUSIVE).any(axis="columns")
    ].iterrows():
        yield f"| {name} | {', '.join(map(str, found))} | | | | |"


def repeatability(_pairs: int) -> Rows:
    checks = [_check() for _ in range(_RUNS)]
    found = [{f["id"]: f["outcome"] for run in c for f in run.kept["findings"]} for c in checks]
    yield from rows_of(pd.DataFrame(found).T)
    runs = [run for check in checks for run in check]
    yield Row("The slowest lesson", "s", [max(run.seconds for run in runs)], (), Target(most=60))
    yield Row("Exclusive time of a lesson", "s", [run.exclusive_s for run in runs])
    again = [
        sum(map(_is_follow_up, (m for run in c for m in run.kept["measurements"]))) for c in checks
    ]
    yield Row("Ratios that were timed again, a run", "", again)
