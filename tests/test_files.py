"""Settings, sizes and saved results."""

import errno
import json
import os

import pytest
from conftest import REPOSITORY, measured, write_files
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import labutils as lab
from labutils import settings
from labutils.errors import InputError
from labutils.paths import DATA
from labutils.store import tables
from labutils.teaching import roster
from labutils.text import decode
from labutils.units import parse_size


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_variables_override_the_class_file(tmp_path, monkeypatch, encoding):
    (tmp_path / "class.toml").write_text('budget = "class"\r\nmax_memory = "256MiB"\r\n', encoding)
    monkeypatch.setenv("LABUTILS_SETTINGS", str(tmp_path / "class.toml"))
    assert (settings.current().budget, settings.current().max_memory) == ("quick", 256 << 20)
    monkeypatch.delenv("LABUTILS_BUDGET")
    assert settings.current().budget == "class"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Zoë", "é", "Šimon", "Œuvre €", "ÉÈ", "李", "نور", "😀"])
def test_short_texts_with_foreign_names_are_read_rightly(tmp_path, monkeypatch, encoding, name):
    name = name.encode(encoding, "replace").decode(encoding)  # Windows-1252 lacks some
    assert decode(name.encode(encoding)) == name
    (tmp_path / "class.toml").write_text(f'work_dir = "{name}"', encoding)
    monkeypatch.setenv("LABUTILS_SETTINGS", str(tmp_path / "class.toml"))
    assert settings.current().work_dir == name


def test_a_binary_settings_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "class.toml").write_bytes(bytes(range(256)))
    monkeypatch.setenv("LABUTILS_SETTINGS", str(tmp_path / "class.toml"))
    with pytest.raises(InputError, match="should be TOML"):
        settings.current()


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"budgit": "class"}, "Try budget"),
        ({"budget": "fast"}, "quick or class or normal"),
        ({"max_threads": -1}, "whole number"),
        ({"max_memory": "lots"}, "512MiB"),
    ],
)
def test_a_bad_setting_says_what_would_do(change, advice):
    with pytest.raises(InputError, match=advice):
        lab.use(**change)


def test_sizes():
    spellings = ("24kB", "512MiB", "1GB", "32K", "1.5 mib", "4096", 64)
    assert list(map(parse_size, spellings)) == [24000, 1 << 29, 10**9, 32768, 3 << 19, 4096, 64]
    for bad in ("", "0", "-1kB", "1,5MB", "nan", True):
        with pytest.raises(InputError):
            parse_size(bad)


@hypothesis_settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(), st.integers(0, 2**62), st.text())
def test_a_saved_result_keeps_every_bit_and_its_provenance(tmp_path_factory, value, size, text):
    path = tmp_path_factory.getbasetemp() / "result.json"
    table = measured([{"value": value, "size_bytes": size, "text": text}], host="node")
    lab.save(table, path)
    assert lab.load(path).equals(table)
    assert tables.provenance(lab.load(path)) == tables.provenance(table)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    lab.save(measured([{"n": 1}]), tmp_path / "result.json")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="result.json"):
        lab.save(measured([{"n": 2}]), tmp_path / "result.json")
    assert lab.load(tmp_path / "result.json")["n"].tolist() == [1]
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{"format": "labutils ta', "damaged"),
        ("[]", "not a labutils table"),
        (json.dumps({"format": "labutils table", "version": 99}), "Update labutils"),
        (json.dumps({"format": "labutils table", "version": 1}), "incomplete"),
    ],
)
def test_a_bad_result_file_is_refused_with_the_reason(tmp_path, text, advice):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(InputError, match=advice):
        lab.load(tmp_path / "result.json")


@pytest.mark.parametrize("path", sorted((DATA / "published").glob("*.csv")), ids=lambda p: p.stem)
def test_every_published_table_cites_its_source(path):
    table = lab.published(path.stem)
    assert len(table) and len(tables.provenance(table)["source"].split()) >= 3


def test_files_of_every_released_version_open(work, tmp_path):
    released = REPOSITORY / "tests/fixtures/formats"
    table = lab.load(released / "table-1.json")
    assert table["size_bytes"].tolist() == [4096]
    lab.use(recording=released / "recording-1.json")
    assert lab.run("latency", size="4KiB").equals(table)
    write_files(work, {".labutils/predictions/01-a.json": (released / "state-1.json").read_text()})
    assert lab.predict("01-a", "?").value == 80
    (student,) = roster.read_folder(released, set()).students
    assert student.status("01-your-data") == "answer saved"
    assert student.curves[0]["series"][0]["x"] == [4096]
