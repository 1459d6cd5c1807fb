"""A class's hand-ins as one page and one CSV file."""

import csv
import io
import statistics
from collections import Counter
from typing import Any

from labutils.course.exercises import all_exercises, kinds
from labutils.course.hand_ins import pages
from labutils.course.hand_ins.work import DONE
from labutils.teaching import curves
from labutils.teaching.roster import Roster, Student
from labutils.views import theme

_MARKS = {
    kinds.SOLVED: "✓", kinds.ANSWERED: "✎", kinds.WRONG: "✗", kinds.SLOW: "s",
    kinds.INCONCLUSIVE: "?",
}  # fmt: skip


def _exercise_ids(students: list[Student]) -> list[str]:
    """Every exercise of the lessons that anyone began, then any that this course lacks."""
    tried = {key for student in students for key in student.exercises}
    begun = {key[:2] for s in students for key in (*s.exercises, *s.predictions, *s.outcomes)}
    ours = [key for key in all_exercises() if key[:2] in begun]
    return ours + sorted(tried - set(ours))


def _prediction_ids(students: list[Student]) -> list[str]:
    return sorted({key for student in students for key in student.predictions})


def _median(values: list[Any]) -> float | None:
    numbers = [value for value in values if isinstance(value, int | float)]
    return statistics.median(numbers) if numbers else None


def _question(key: str, students: list[Student]) -> dict[str, Any]:
    items = {n: s.predictions[key] for n, s in enumerate(students) if key in s.predictions}
    first = next(iter(items.values()))
    made = {n: item for n, item in items.items() if item["value"] is not None}
    results = [item["measured"] for item in items.values()]
    return {
        "id": key,
        "question": first["question"],
        "unit": first["unit"],
        "count": len(made),
        "predicted": _median([item["value"] for item in made.values()]),
        "measured": _median(results),
        "choices": Counter(i["value"] for i in made.values() if isinstance(i["value"], str)),
        "results": Counter(result for result in results if isinstance(result, str)),
        "pairs": [
            [number, item["measured"], item["value"]]
            for number, item in made.items()
            if all(isinstance(item[side], int | float) for side in ("value", "measured"))
        ],
    }


def page(roster: Roster) -> bytes:
    students = roster.students
    exercise_ids = _exercise_ids(students)
    questions = [_question(key, students) for key in _prediction_ids(students)]
    outcomes: dict[str, Counter[str]] = {}
    for student in students:
        for key, outcome in student.outcomes.items():
            outcomes.setdefault(key, Counter())[outcome] += 1
    data = {
        "students": [theme.as_text(student.label) for student in students],
        "colours": theme.COLOURS,
        "questions": [{"pairs": q["pairs"], "unit": theme.as_text(q["unit"])} for q in questions],
        "figures": curves.overlay([student.curves for student in students]),
    }
    return pages.render(
        "class_view.html", data, roster=roster, marks=_MARKS, questions=questions,
        figures=data["figures"], outcomes=dict(sorted(outcomes.items())),
        done={key: sum(s.status(key) in DONE for s in students) for key in exercise_ids},
    )  # fmt: skip


def _as_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    risky = isinstance(value, str) and (
        value[:1] in ("\t", "\r") or value.lstrip().startswith(tuple("=+-@＝＋－＠"))
    )
    return f"'{value}" if risky else value


def table(roster: Roster) -> bytes:
    """One row a student. The byte-order mark makes spreadsheets read it as UTF-8."""
    exercise_ids, prediction_ids = _exercise_ids(roster.students), _prediction_ids(roster.students)
    sides = {"value": "predicted", "measured": "measured"}
    rows: list[list[Any]] = [
        ["name", "file", "made", "source", "exercises done", *exercise_ids]
        + [f"{key} {word}" for key in prediction_ids for word in sides.values()]
    ]
    for s in roster.students:
        source = "self-reported" + ", from a recording" * s.from_recording
        rows.append(
            [s.name, s.file, s.made, source, s.done, *map(s.status, exercise_ids)]
            + [s.predictions.get(key, {}).get(side) for key in prediction_ids for side in sides]
        )
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_as_cell(value) for value in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")
