"""Handing out lessons, refreshing them, and never losing the reader's work."""

import json

import nbformat
import pytest
from conftest import labutils_command, write_files, write_notebook

from labutils.course import work_folder
from labutils.errors import InputError
from labutils.paths import NOTEBOOKS


@pytest.fixture
def course(tmp_path, work):
    (folder := tmp_path / "course").mkdir()
    for name in ("01_a", "02_b"):
        write_notebook(folder / f"{name}.ipynb", "old = 1")
    assert len(work_folder.update(work, folder).copied) == 2
    return folder


def test_unedited_lessons_are_refreshed_and_edited_ones_kept(course, work):
    ran = nbformat.read(work / "01_a.ipynb", 4)
    ran.cells[0].outputs = [nbformat.v4.new_output("stream", text="my result")]
    nbformat.write(ran, work / "01_a.ipynb")
    mine = write_notebook(work / "02_b.ipynb", "mine = 1").read_bytes()
    assert work_folder.update(work, course) == work_folder.Changes()
    for name in ("01_a", "02_b", "03_c"):
        write_notebook(course / f"{name}.ipynb", "new = 2")
    changes = work_folder.update(work, course)
    assert changes == work_folder.Changes(["03_c.ipynb"], ["01_a.ipynb"], ["02_b.ipynb"])
    assert "new = 2" in (work / "01_a.ipynb").read_text()
    assert (work / "02_b.ipynb").read_bytes() == mine
    assert "my result" in next((work / "backups").iterdir()).read_text()


@pytest.mark.parametrize("text", ["{half a notebook", "", "[]", "{}", '{"cells": [{}]}'])
def test_a_damaged_copy_is_left_alone(course, work, text):
    (work / "01_a.ipynb").write_text(text)
    write_notebook(course / "01_a.ipynb", "new = 2")
    assert work_folder.update(work, course).kept_though_outdated == ["01_a.ipynb"]
    assert (work / "01_a.ipynb").read_text() == text


def test_a_copy_that_the_first_release_handed_out_is_refreshed(course, work):
    record = {"format": "labutils state", "version": 1, "cells": "8e180a9877bb9060bebb9f52bb18035c"}
    write_files(work, {".labutils/handed-out/01_a.ipynb.json": json.dumps(record)})
    write_notebook(course / "01_a.ipynb", "new = 2")
    assert work_folder.update(work, course).refreshed == ["01_a.ipynb"]


def test_the_usual_start_imports_no_slow_library(work):
    assert labutils_command("start", "--copy-only").returncode == 0
    write_notebook(work / "01_pointer_chase.ipynb", "mine")
    imports = labutils_command("start", "--copy-only", PYTHONPROFILEIMPORTTIME=1).stderr
    assert "pandas" in imports and "nbformat" not in imports and "jsonschema" not in imports


def test_every_reset_keeps_its_own_backup(course, work):
    backups = []
    for version in ("first", "second"):
        write_notebook(work / "01_a.ipynb", version)
        backups.append(work_folder.reset(work, course / "01_a.ipynb"))
    assert "first" in backups[0].read_text() and "second" in backups[1].read_text()
    assert "old = 1" in (work / "01_a.ipynb").read_text()


def test_the_originals_are_no_work_folder(course):
    with pytest.raises(InputError, match="originals"):
        work_folder.update(course, course)


def test_the_commands(work):
    assert labutils_command("start", "--copy-only").returncode == 0
    lesson = write_notebook(work / "01_pointer_chase.ipynb", "mine")
    assert "Your version is in" in labutils_command("reset", "1").stdout
    assert lesson.read_bytes() == (NOTEBOOKS / lesson.name).read_bytes()
