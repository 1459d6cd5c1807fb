"""The reader's copies of the lessons: handing them out, refreshing them, and never losing work."""

import contextlib
import datetime
import itertools
from dataclasses import dataclass, field
from pathlib import Path

from labutils.course.catalogue import cells_of
from labutils.errors import InputError
from labutils.paths import NOTEBOOKS
from labutils.store import documents
from labutils.store.digests import digest
from labutils.store.state import FOLDER_NAME

CONTENTS = "contents.ipynb"
DEFAULT_FOLDER = "~/memory-wall"


@dataclass
class Changes:
    """Notebook names, by what happened to them."""

    copied: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    kept_though_outdated: list[str] = field(default_factory=list)


def _cells_digest(notebook: Path) -> str | None:
    """The same however the notebook was run or saved, as long as no cell was edited."""
    try:
        texts = cells_of(notebook)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return digest([text for text in texts if text[1]])  # Shift-Enter adds an empty last cell


def _record_path(folder: Path, name: str) -> Path:
    return folder / FOLDER_NAME / "handed-out" / f"{name}.json"


def _handed_out(folder: Path, name: str) -> str | None:
    with contextlib.suppress(InputError):
        return documents.read_document(_record_path(folder, name), "state").get("cells")
    return None


def _note(folder: Path, lesson: Path) -> None:
    record = _record_path(folder, lesson.name)
    record.parent.mkdir(parents=True, exist_ok=True)
    documents.write_document(record, "state", {"cells": _cells_digest(lesson)})


def _back_up(notebook: Path) -> Path:
    folder = notebook.parent / "backups"
    folder.mkdir(exist_ok=True)
    stem = f"{notebook.stem}.{datetime.datetime.now():%Y-%m-%d-%H%M%S}"
    names = (folder / f"{stem}{f'-{n}' * (n > 1)}.ipynb" for n in itertools.count(1))
    backup = next(name for name in names if not name.exists())
    documents.write_atomically(backup, notebook.read_bytes())
    return backup


def _replace(folder: Path, lesson: Path) -> Path | None:
    copy = folder / lesson.name
    backup = _back_up(copy) if copy.exists() else None  # its outputs are the reader's too
    documents.write_atomically(copy, lesson.read_bytes())
    _note(folder, lesson)
    return backup


def _require_own(folder: Path, course: Path) -> None:
    if folder.resolve() == course.resolve():
        raise InputError(f"{folder} holds the course's originals. Choose another work folder.")
    folder.mkdir(parents=True, exist_ok=True)


def update(folder: Path, course: Path = NOTEBOOKS) -> Changes:
    """Copy missing lessons, and refresh the outdated ones that the reader has not edited."""
    _require_own(folder, course)
    changes = Changes()
    for lesson in sorted(course.glob("*.ipynb")):
        copy, given, new = (
            folder / lesson.name,
            _handed_out(folder, lesson.name),
            _cells_digest(lesson),
        )
        if not copy.exists() and not copy.is_symlink():
            _replace(folder, lesson)
            changes.copied.append(lesson.name)
        elif given == new:
            continue
        elif (theirs := _cells_digest(copy)) == new:
            _note(folder, lesson)
        elif given and theirs == given:
            _replace(folder, lesson)
            changes.refreshed.append(lesson.name)
        else:
            changes.kept_though_outdated.append(lesson.name)
    return changes


def reset(folder: Path, lesson: Path) -> Path | None:
    """Put the course's version in place of the reader's, and return the backup of theirs."""
    _require_own(folder, lesson.parent)
    return _replace(folder, lesson)
