"""An output replaces an earlier one of its kind and nothing else, and says so before long work."""

import errno
import json
import os
import shutil
import stat
import tempfile

import pytest
from conftest import REPOSITORY, labutils_command, measured, needs, needs_root, write_notebook

import labutils as lab
from labutils.cli import _lesson_runs, main
from labutils.course import work_folder
from labutils.course.hand_ins import files, pages
from labutils.errors import InputError
from labutils.paths import NOTEBOOKS
from labutils.places import running
from labutils.store import state
from labutils.teaching import junit, roster
from labutils.teaching.lesson_runs import LessonRun

FORMATS = REPOSITORY / "tests/fixtures/formats"
LESSON = NOTEBOOKS / "01_pointer_chase.ipynb"
COMMANDS = {
    "out.xml": "check 00 --junit out.xml",
    "out.json": "run latency size=4KiB --save out.json",
    "node.json": "record node.json 00",
    "partial-node.json": "record node.json 00",
    "out.html": "hand-in --name Zoë --output out.html",
    "view.html": f"class-view {FORMATS} --output view",
    "view.csv": f"class-view {FORMATS} --output view",
}
OTHER_CONTENT = {
    "a notebook": LESSON.read_text(),
    "unrelated JSON": '{"marks": [1, 2]}',
    "a newer table": '{"format": "labutils table", "version": 99}',
    "another tool's report": '<testsuites><testsuite name="pytest"/></testsuites>',
    "a list of students": "name,file\nZoë,a.html\n",
}


@pytest.fixture(autouse=True)
def in_the_work_folder(work, monkeypatch):
    monkeypatch.chdir(work)
    monkeypatch.setattr(pages, "plotly_script", str)
    lab.predict("01-a", "?").commit(7)


@pytest.fixture
def no_long_work(monkeypatch):
    for module, name in ((_lesson_runs, "run_all"), (running, "run"), (roster, "read_folder")):
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("the work began"))


@pytest.fixture
def instant_lessons(monkeypatch):
    run = LessonRun("00_a", True, 1, "", None, {"findings": [], "skipped": []})
    monkeypatch.setattr(_lesson_runs, "run_all", lambda *_: [run])


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("content", OTHER_CONTENT)
@pytest.mark.parametrize("name", COMMANDS)
def test_other_content_is_refused_early(work, no_long_work, capsys, name, content):
    (work / name).write_text(OTHER_CONTENT[content])
    assert main(COMMANDS[name].split()) == 1
    assert name in capsys.readouterr().err
    assert (work / name).read_text() == OTHER_CONTENT[content]


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
@pytest.mark.parametrize("name", COMMANDS)
def test_so_is_what_is_no_file(work, no_long_work, capsys, name, make):
    make(work / name)
    assert main(COMMANDS[name].split()) == 1
    assert name in capsys.readouterr().err and not (work / name).is_file()


@pytest.mark.parametrize("command", sorted(set(COMMANDS.values())))
def test_so_is_a_missing_folder_and_a_full_disk(no_long_work, capsys, monkeypatch, command):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    missing = [f"nowhere/{w}" if w in (*COMMANDS, "view") else w for w in command.split()]
    assert main(missing) == 1 and "nowhere is not a folder that" in capsys.readouterr().err
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    assert main(command.split()) == 1 and "No space left" in capsys.readouterr().err


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"partial-node.json", "view.csv"}))
def test_a_command_replaces_its_own_output_and_keeps_link_and_mode(work, instant_lessons, name):
    (real := work / "real").touch()  # as mktemp leaves it
    real.chmod(0o640)
    (work / name).symlink_to(real)
    for _ in range(2):
        before = real.stat().st_ino
        assert main(COMMANDS[name].split()) == 0
        assert real.stat().st_ino != before and real.stat().st_size
    assert (work / name).is_symlink() and mode(real) == 0o640
    assert not (work / "backups").exists()


def test_the_first_releases_report_may_be_replaced(work):
    (work / "a.xml").write_text('<testsuites><testsuite name="00_a" tests="1"/></testsuites>')
    assert junit.is_report(work / "a.xml")


@pytest.mark.parametrize("content", OTHER_CONTENT)
def test_lab_save_keeps_to_the_same_rule(work, content):
    (work / "mine").write_text(OTHER_CONTENT[content])
    with pytest.raises(InputError, match="mine exists and is not a table"):
        lab.save(measured([{"n": 1}]), "mine")
    assert (work / "mine").read_text() == OTHER_CONTENT[content]


def test_a_released_table_is_replaced_unless_it_is_read_only(work, monkeypatch):
    monkeypatch.setenv("HOME", str(work))
    shutil.copyfile(FORMATS / "table-1.json", work / "a.json")
    lab.save(measured([{"n": 1}]), "~/a.json")
    (work / "a.json").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        lab.save(measured([{"n": 2}]), "~/a.json")
    assert lab.load("~/a.json")["n"].tolist() == [1]


@pytest.mark.parametrize("wanted", [0o600, 0o664])
def test_reset_keeps_the_mode_and_the_backup_is_as_private(work, wanted):
    write_notebook(work / LESSON.name, "mine").chmod(wanted)
    backup = work_folder.reset(work, LESSON)
    assert mode(work / LESSON.name) == wanted
    assert not mode(backup) & ~wanted


def test_reset_does_not_write_through_a_link(work):
    (work / LESSON.name).symlink_to(shared := write_notebook(work / "shared.ipynb", "theirs"))
    work_folder.reset(work, LESSON)
    assert "theirs" in shared.read_text()


def test_a_copy_without_its_state_does_not_replace_the_full_hand_in(work, tmp_path):
    full = files.make("Zoë")
    new = shutil.copytree(work, tmp_path / "new", ignore=shutil.ignore_patterns(".*"))
    lab.use(work_dir=new)
    lab.predict("01-a", "?").commit(8)
    with pytest.raises(InputError, match="copy the hidden folder .labutils too"):
        files.make("Zoë")
    assert (new / full.name).read_bytes() == full.read_bytes()
    shutil.copytree(work / ".labutils", new / ".labutils", dirs_exist_ok=True)  # the remedy
    assert files.read(files.make("Zoë"))["made"] > files.read(full)["made"]


def test_a_hand_in_that_lost_an_answer_keeps_the_earlier_one(work, capsys):
    full = files.make("Zoë").read_bytes()
    (work / ".labutils/predictions/01-a.json").unlink()
    files.make("Zoë")
    (backup,) = (work / "backups").iterdir()
    assert backup.read_bytes() == full and str(backup) in capsys.readouterr().err


@pytest.mark.parametrize("recalls_first", [True, False])
def test_every_unreadable_state_file_gets_its_own_copy(work, capsys, recalls_first):
    path, copies = work / ".labutils/predictions/01-a.json", {}
    newer = json.dumps({"format": "labutils state", "version": 99})
    for text in ("{cut", newer, newer.replace("99", "1")):
        path.write_text(text)
        if recalls_first:
            assert state.recall("predictions", "01-a") is None
        assert state.keep("predictions", "01-a", {"value": 2})
        copies[capsys.readouterr().err.rpartition("A copy is in ")[2].rstrip(".\n")] = text
    assert len(copies) == 3
    assert all((work / copy).read_text() == text for copy, text in copies.items())


def test_reading_a_damaged_item_writes_nothing(work, capsys):
    (work / ".labutils/predictions/01-b.json").write_text("{cut")
    before = sorted(work.rglob("*"))
    assert [item["id"] for item in state.recall_all("predictions")] == ["01-a"]
    assert sorted(work.rglob("*")) == before and "01-b.json" in capsys.readouterr().err


@pytest.mark.system
@needs_root
@needs("unshare")
def test_a_hand_in_from_a_read_only_folder_with_a_damaged_item(work, tmp_path):
    (work / ".labutils/predictions/01-b.json").write_text("{cut")
    script = 'mount --bind -o ro "$0" "$0" && cd / && "$@" && "$@"'
    read_only = ("unshare", "--mount", "sh", "-c", script, str(work))
    words = ("hand-in", "--name", "Zoë", "--output", tmp_path / "out.html")
    done = labutils_command(*words, prefix=read_only)
    if "unshare:" in done.stderr or "mount:" in done.stderr:
        pytest.skip(f"cannot mount here: {done.stderr}")
    assert done.returncode == 0 and "01-b.json" in done.stderr, done.stderr
    assert [item["value"] for item in files.read(tmp_path / "out.html")["predictions"]] == [7]
