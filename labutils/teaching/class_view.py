"""A class's hand-ins as one page and one CSV file."""

import csv
import io
import re
import statistics
from collections import Counter, defaultdict
from typing import Any

from labutils.course import prediction_marks as marks
from labutils.course.catalogue import number_of
from labutils.course.exercises import all_exercises, kinds
from labutils.course.hand_ins import pages
from labutils.course.hand_ins.work import DONE
from labutils.teaching import curves
from labutils.teaching.roster import Roster, Student
from labutils.views import theme

_FIRST_COLUMNS = ("name", "file", "made", "source", "exercises done")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_MARKS = {
    kinds.SOLVED: "✓",
    kinds.ANSWERED: "✎",
    kinds.WRONG: "✗",
    kinds.SLOW: "s",
    kinds.INCONCLUSIVE: "?",
}


def _exercise_ids(students: list[Student]) -> list[str]:
    """Every exercise of the lessons that anyone began, then any that this course lacks."""
    tried = {key for student in students for key in student.exercises}
    keys = {key for s in students for key in (*s.exercises, *s.predictions, *s.outcomes)}
    begun = set(map(number_of, keys))
    ours = [key for key in all_exercises() if number_of(key) in begun]
    return ours + sorted(tried - set(ours))


def _prediction_ids(students: list[Student]) -> list[str]:
    return sorted({key for student in students for key in student.predictions})


def _median(values: list[Any]) -> float | None:
    numbers = [value for value in values if isinstance(value, int | float)]
    return statistics.median(numbers) if numbers else None


def _question(key: str, students: list[Student]) -> dict[str, Any]:
    items = {n: s.predictions[key] for n, s in enumerate(students) if key in s.predictions}
    pairs = [
        [n, marks.settled_result(item), marks.true_prediction(item)] for n, item in items.items()
    ]
    values = [value for _, _, value in pairs if value is not None]
    results = [result for _, result, _ in pairs]
    in_time = [item for item in items.values() if not item.get("afterwards")]
    marked = [right for item in in_time if (right := marks.is_right(item)) is not None]
    return {
        **next(iter(items.values())),  # the id, the question and the unit
        "count": len(values),
        "late": len(items) - len(in_time),
        "doubted": sum(bool(item.get("doubt")) for item in items.values()),
        "marked": len(marked),
        "right": sum(marked),
        "predicted": _median(values),
        "measured": _median(results),
        "choices": Counter(value for value in values if isinstance(value, str)),
        "results": Counter(result for result in results if isinstance(result, str)),
        "pairs": [pair for pair in pairs if all(isinstance(part, int | float) for part in pair)],
    }


def page(roster: Roster) -> bytes:
    students = roster.students
    done = {key: sum(s.status(key) in DONE for s in students) for key in _exercise_ids(students)}
    questions = [_question(key, students) for key in _prediction_ids(students)]
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for student in students:
        for key, outcome in student.outcomes.items():
            outcomes[key][outcome] += 1
    figures = curves.overlay([student.curves for student in students])
    data = {
        "students": [theme.as_text(student.label) for student in students],
        "colours": theme.COLOURS,
        "questions": [{"pairs": q["pairs"], "unit": theme.as_text(q["unit"])} for q in questions],
        "figures": figures,
    }
    parts = {"questions": questions, "figures": figures, "outcomes": outcomes, "done": done}
    return pages.render("class_view.html", data, roster=roster, marks=_MARKS, **parts)


def _as_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _mark(item: marks.Item) -> str:
    return "Made afterwards" if item.get("afterwards") else marks.mark(item)


def table(roster: Roster) -> bytes:
    """One row a student. The byte-order mark makes spreadsheets read it as UTF-8."""
    exercise_ids, prediction_ids = _exercise_ids(roster.students), _prediction_ids(roster.students)
    sides = {"predicted": marks.true_prediction, "measured": marks.settled_result, "mark": _mark}
    guesses = [f"{key} {word}" for key in prediction_ids for word in sides]
    rows: list[Any] = [[*_FIRST_COLUMNS, *exercise_ids, *guesses]]
    for s in roster.students:
        source = "self-reported, from a recording" if s.from_recording else "self-reported"
        items = [s.predictions.get(key) for key in prediction_ids]
        values = [item and side(item) for item in items for side in sides.values()]
        rows.append([s.name, s.file, s.made, source, s.done, *map(s.status, exercise_ids), *values])
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")
