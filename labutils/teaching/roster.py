"""Reading a folder of hand-ins: who counts, and which files were skipped and why."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from labutils.course.hand_ins import files
from labutils.course.hand_ins.work import DONE, Work
from labutils.errors import InputError
from labutils.store.digests import digest
from labutils.teaching import curves

MAX_FILES = 5000


class Student:
    """What the class view needs of one hand-in. Items are keyed by their ids."""

    def __init__(self, work: Work, file: str) -> None:
        self.name: str = work["name"]
        self.student_id, self.made, self.file = work["student_id"], work["made"], file
        self.exercises = {item["id"]: str(item["status"]) for item in work["exercises"]}
        self.predictions = {item["id"]: item for item in work["predictions"]}
        self.outcomes = {item["id"]: item["outcome"] for item in work["findings"]}
        self.done = sum(status in DONE for status in self.exercises.values())
        self.from_recording = any(item.get("place") == "recording" for item in work["findings"])
        self.label = self.name  # a namesake's also gives the file
        try:
            self.curves = curves.measured_curves(work["figures"])
        except (AttributeError, KeyError, TypeError):
            raise InputError("It is damaged: a figure is incomplete. Ask for it again.") from None

    def status(self, exercise_id: str) -> str:
        return self.exercises.get(exercise_id, "")


class Roster(NamedTuple):
    students: list[Student]
    skipped: dict[str, str]

    def same_work(self) -> list[list[str]]:
        """Groups of students whose measurements are identical, as after copying a work folder."""
        groups: dict[str, list[str]] = {}
        for student in self.students:
            if student.curves:
                groups.setdefault(digest(student.curves[:3]), []).append(student.label)
        return [names for names in groups.values() if len(names) > 1]


def _paths(folder: Path, ignored: set[Path]) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds the hand-ins.")
    found = folder.rglob("*")  # course platforms give each student a folder
    wanted = (path for path in found if not path.is_dir() and path.absolute() not in ignored)
    if len(paths := list(islice(wanted, MAX_FILES + 1))) > MAX_FILES:
        raise InputError(f"{folder} holds over {MAX_FILES} files. Keep only hand-ins in it.")
    return sorted(paths, key=lambda path: (len(path.name), path))  # an original before its copies


def read_folder(folder: Path, ignored: set[Path]) -> Roster:
    """Each student's latest hand-in."""
    skipped = {}
    latest: dict[tuple[str, str], Student] = {}
    for path in _paths(folder, ignored):
        file = str(path.relative_to(folder)).encode(errors="replace").decode()
        try:
            student = Student(files.read(path), file)
        except (InputError, OSError) as error:
            skipped[file] = getattr(error, "strerror", None) or str(error)
            continue
        key = (student.student_id, student.name)
        if (other := latest.setdefault(key, student)) is not student:
            older, newer = (other, student) if student.made > other.made else (student, other)
            relation = "a duplicate of" if older.made == newer.made else "an earlier version of"
            skipped[older.file] = f"It is {relation} {newer.file}."
            latest[key] = newer
    students = sorted(latest.values(), key=lambda s: (s.name.casefold(), s.file))
    names = Counter(student.name for student in students)
    for student in students:
        if names[student.name] > 1:
            student.label = f"{student.name} ({student.file})"
    return Roster(students, skipped)
