"""The hand-in file: an HTML page that starts with its data. Reading one runs nothing in it."""

import re
from pathlib import Path
from typing import Any

from labutils.course.catalogue import lessons_in, title_of
from labutils.course.exercises import all_exercises, kinds
from labutils.course.hand_ins import pages
from labutils.course.hand_ins.work import MAX_NAME_CHARACTERS, Work
from labutils.errors import InputError
from labutils.store import documents
from labutils.units import KIB, MIB, format_size

MAX_BYTES = 32 * MIB
_OPENING = re.compile(r"<script[^<>]{0,200}\bid=[\"']?labutils-data\b[^<>]{0,200}>")
_HEAD_BYTES = 64 * KIB
_NUMBER_OR_TEXT = (int, float, str, type(None))
# What the class view relies on.
_FIELDS: dict[str, dict[str, Any]] = {
    "predictions": {
        "id": str, "question": str, "unit": str, "value": _NUMBER_OR_TEXT,
        "measured": _NUMBER_OR_TEXT,
    },
    "exercises": {"id": str, "status": str, "attempt": str},
    "findings": {"id": str, "outcome": str},
    "figures": {"id": str, "title": str, "lesson": str, "figure": dict},
}  # fmt: skip


def default_name(work: Work) -> str:
    words = re.sub(r"[\x00-/:-@[-`{-\x7f\s\ud800-\udfff]+", "-", work["name"]).strip("-")[:50]
    return f"hand-in-{words or work['student_id']}.html"


def write(work: Work, path: Path) -> None:
    """Save a hand-in. It may replace an earlier one, and nothing else."""
    if path.exists() and not _OPENING.search(_head(path)):
        raise InputError(f"{path} exists and is not a hand-in. Choose another name.")
    page = pages.render(
        "hand_in.html", documents.wrap("hand-in", work), work=work, sections=_sections(work)
    )
    if len(page) > MAX_BYTES:
        raise InputError(
            f"The hand-in would be over {format_size(MAX_BYTES)}. Move the largest files out of "
            ".labutils/figures and .labutils/measurements in your work folder, and try again."
        )
    documents.write_atomically(path, page)


def _sections(work: Work) -> list[dict[str, Any]]:
    """The work lesson by lesson. Whatever belongs to no lesson comes last."""
    titles = {path.name[:2]: title_of(path) for path in lessons_in()} | {"": "Other notebooks"}
    sections: dict[str, dict[str, Any]] = {
        number: {kind: [] for kind in (*_FIELDS, "cells")} for number in titles
    }
    known = all_exercises()
    for kind in (*_FIELDS, "cells"):
        for position, item in enumerate(work[kind]):
            number = item["lesson" if kind in ("figures", "cells") else "id"][:2]
            section = sections[number if number in titles else ""]
            section[kind].append(item | {"position": position})
    begun = {number: section for number, section in sections.items() if any(section.values())}
    for number, section in begun.items():
        untouched = {"status": kinds.UNTOUCHED, "attempt": "", "message": "", "tries": 0}
        listed = {key: untouched for key in known if key[:2] == number}
        listed |= {item["id"]: item for item in section["exercises"]}
        section["exercises"] = [
            item | {"title": known[key].title if key in known else key}
            for key, item in listed.items()
        ]
        section["title"] = titles[number]
    return list(begun.values())


def _encoding(start: bytes) -> str:
    return "utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"


def _head(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    return start.decode(_encoding(start), "replace")


def _data_text(path: Path, start: int) -> str:
    """Reading stops at the end of the data: most of the file is plotly's script."""
    with path.open("rb") as file:
        encoding = _encoding(file.read(2))
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        file.read(start)
        text = ""
        while chunk := file.read(MIB // 2):
            text += chunk
            if (end := text.find("</script", max(0, len(text) - len(chunk) - 8))) >= 0:
                return text[:end]
    raise InputError("It is cut off. Ask for it again.")


def read(path: Path) -> Work:
    """A hand-in's data, checked for shape."""
    if not path.is_file():
        raise InputError("It is not an ordinary file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"It is over {format_size(MAX_BYTES)}, too large for a hand-in.")
    if not (opening := _OPENING.search(_head(path))):
        raise InputError("It is not a hand-in. `labutils hand-in` makes one.")
    work = documents.unwrap("hand-in", _data_text(path, opening.end()), "It")
    if not _well_formed(work):
        raise InputError("It is damaged: its data is incomplete. Ask for it again.")
    return work


def _well_formed(work: Work) -> bool:
    if not all(isinstance(work.get(key), str) for key in ("name", "student_id", "made")):
        return False
    return 0 < len(work["name"]) <= MAX_NAME_CHARACTERS and all(
        isinstance(work.get(kind), list) and all(_has(item, fields) for item in work[kind])
        for kind, fields in _FIELDS.items()
    )


def _has(item: Any, fields: dict[str, Any]) -> bool:
    return isinstance(item, dict) and all(
        isinstance(value := item.get(key, ...), types)
        and not (isinstance(value, int) and abs(value) > 1e300)
        for key, types in fields.items()
    )
