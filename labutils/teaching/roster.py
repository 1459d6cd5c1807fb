"""Reading a folder of hand-ins: who counts, and which files were skipped and why."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from labutils.course.hand_ins import files
from labutils.course.hand_ins.work import DONE
from labutils.errors import InputError
from labutils.store.digests import digest
from labutils.teaching import curves

MAX_FILES = 5000


@dataclass
class Student:
    """What the class view needs of one hand-in. Items are keyed by their ids."""

    name: str
    student_id: str
    file: str
    made: str
    exercises: dict[str, dict[str, Any]]
    predictions: dict[str, dict[str, Any]]
    outcomes: dict[str, str]
    curves: list[dict[str, Any]]
    from_recording: bool
    namesake: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} ({self.file})" if self.namesake else self.name

    @property
    def done(self) -> int:
        return sum(item["status"] in DONE for item in self.exercises.values())

    def status(self, exercise_id: str) -> str:
        return str(self.exercises.get(exercise_id, {}).get("status", ""))


@dataclass
class Roster:
    students: list[Student] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def same_work(self) -> list[list[str]]:
        """Groups of students whose measurements are identical, as after copying a work folder."""
        groups: dict[str, list[str]] = {}
        for student in self.students:
            if student.curves:
                groups.setdefault(digest(student.curves[:3]), []).append(student.label)
        return [names for names in groups.values() if len(names) > 1]


def _student(path: Path, file: str) -> Student:
    work = files.read(path)
    try:
        measured = curves.measured_curves(work["figures"])
    except (AttributeError, KeyError, TypeError):
        raise InputError("It is damaged: a figure is incomplete. Ask for it again.") from None
    return Student(
        work["name"], work["student_id"], file, work["made"],
        exercises={item["id"]: item for item in work["exercises"]},
        predictions={item["id"]: item for item in work["predictions"]},
        outcomes={item["id"]: item["outcome"] for item in work["findings"]},
        curves=measured,
        from_recording=any(item.get("place") == "recording" for item in work["findings"]),
    )  # fmt: skip


def _paths(folder: Path, ignored: set[Path]) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds the hand-ins.")
    paths = []
    for path in folder.rglob("*"):  # course platforms give each student a folder
        if not path.is_dir() and path.absolute() not in ignored:
            paths.append(path)
        if len(paths) > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES} files. Keep only hand-ins in it.")
    return sorted(paths, key=lambda path: (len(path.name), path))  # an original before its copies


def read_folder(folder: Path, ignored: set[Path]) -> Roster:
    """Each student's latest hand-in."""
    roster = Roster()
    latest: dict[tuple[str, str], Student] = {}
    for path in _paths(folder, ignored):
        file = str(path.relative_to(folder)).encode(errors="replace").decode()
        try:
            student = _student(path, file)
        except (InputError, OSError) as error:
            roster.skipped[file] = getattr(error, "strerror", None) or str(error)
            continue
        key = (student.student_id, student.name)
        other = latest.setdefault(key, student)
        if other is not student:
            older, newer = (other, student) if student.made > other.made else (student, other)
            relation = "a duplicate of" if older.made == newer.made else "an earlier version of"
            roster.skipped[older.file] = f"It is {relation} {newer.file}."
            latest[key] = newer
    roster.students = sorted(latest.values(), key=lambda s: (s.name.casefold(), s.file))
    names = Counter(student.name for student in roster.students)
    for student in roster.students:
        student.namesake = names[student.name] > 1
    return roster
