"""Gathering a reader's work from their folder, and counting their progress."""

import contextlib
import datetime
import secrets
import unicodedata
from collections import Counter
from typing import Any

import pandas as pd

from labutils.course.catalogue import cells_of, lessons_in, number_of, originals, title_of
from labutils.course.exercises import all_exercises, kinds
from labutils.errors import InputError
from labutils.store import state

MAX_NAME_CHARACTERS = 200
DONE = (kinds.SOLVED, kinds.ANSWERED)
Work = dict[str, Any]


def saved_name() -> str:
    return str((state.recall("student", "me") or {}).get("name", ""))


def _identify(name: str) -> dict[str, str]:
    """The id tells two students of one name from one student who hands in twice."""
    name = unicodedata.normalize("NFC", " ".join(name.split())) or saved_name()
    if not name:
        raise InputError('A hand-in needs your name. Give it once, as in --name "Your Name".')
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(f"Shorten the name to {MAX_NAME_CHARACTERS} characters.")
    student_id = (state.recall("student", "me") or {}).get("student_id", secrets.token_hex(8))
    student = {"name": name, "student_id": student_id}
    state.keep("student", "me", student)
    return student


def _own_cells() -> list[dict[str, str]]:
    """The saved cells that the reader wrote or changed."""
    own = []
    for notebook in sorted(state.folder().parent.glob("*.ipynb")):
        original = originals().get(notebook.name)
        printed = {text for _, text in cells_of(original)} if original else set()
        with contextlib.suppress(OSError, InputError):
            changed = [text for _, text in cells_of(notebook) if text and text not in printed]
            own += [{"lesson": notebook.stem, "source": text} for text in changed]
    return own


def gather(name: str = "") -> Work:
    """Everything that a hand-in holds."""
    predictions: dict[str, dict[str, Any]] = {}
    for item in (*state.recall_all("predictions"), *state.recall_all("outcomes")):
        predictions.setdefault(item["id"], {"value": None, "measured": None}).update(item)
    return _identify(name) | {
        "made": datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds"),
        "predictions": sorted(predictions.values(), key=lambda item: item["id"]),
        "exercises": state.recall_all("exercises"),
        "findings": state.recall_all("findings"),
        "figures": sorted(state.recall_all("figures"), key=lambda item: item["saved"]),
        "measurements": state.recall_all("measurements"),
        "cells": _own_cells(),
    }


def progress() -> pd.DataFrame:
    """One row a lesson."""
    done = {item["id"] for item in state.recall_all("exercises") if item["status"] in DONE}
    predicted = Counter(number_of(item["id"]) for item in state.recall_all("predictions"))
    found = Counter(number_of(item["id"]) for item in state.recall_all("findings"))
    rows = []
    for lesson in lessons_in():
        number = number_of(lesson.name)
        exercises = {key for key in all_exercises() if number_of(key) == number}
        share = f"{len(exercises & done)} of {len(exercises)}"
        rows.append((title_of(lesson), predicted[number], found[number], share))
    return pd.DataFrame(rows, columns=["Lesson", "Predictions", "Findings", "Exercises done"])
