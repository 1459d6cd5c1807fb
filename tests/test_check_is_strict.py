"""`labutils check` passes only cells that ran, and changes none of the notebook's files."""

import pytest
from conftest import measured, write_files, write_notebook

import labutils as lab
from labutils.cli import main
from labutils.teaching import lesson_runs, scratch_copies
from labutils.teaching.lesson_runs import run_lesson

QUIET_FAILURES = {
    "%%kernal k\nint f(void);": "`%%kernal` not found",
    "%tiem 1": "`%tiem` not found",
    "# a remark first\n%%time\n1": "`%%time` not found",
    "%%capture\n%tiem 1": "`%tiem` not found",
    "!no-such-program\n!true": "status 127",
    "%cd nowhere": "No such file",
    "import threading\nt = threading.Thread(target=lambda: 1 / 0)\nt.start(); t.join()": "Zero",
    "get_ipython().set_custom_exc((OSError,), lambda *_, **__: [])\nraise OSError('hid')": "hid",
    "import os; os._exit(0)": "kernel died",
}


@pytest.mark.lessons
def test_each_quiet_failure_fails_its_cell(tmp_path, monkeypatch):
    options = lesson_runs._NBVAL_OPTIONS.replace("--exitfirst", "")
    monkeypatch.setattr(lesson_runs, "_NBVAL_OPTIONS", options)
    harmless = ["!false", "%cd .", "%time 1", "", "# NBVAL_RAISES_EXCEPTION\n!no-such-program"]
    run = run_lesson(write_notebook(tmp_path / "a.ipynb", *harmless, *QUIET_FAILURES), {})
    failures = [case.findtext("failure") for case in run.junit.findall("testcase")]
    assert not run.passed and failures[: len(harmless)] == [None] * len(harmless)
    for failure, cause in zip(failures[len(harmless) :], QUIET_FAILURES.values(), strict=True):
        assert cause in failure


@pytest.mark.lessons
def test_running_out_of_time_is_no_expected_exception(tmp_path, monkeypatch):
    options = f"{lesson_runs._NBVAL_OPTIONS} --nbval-cell-timeout=1"
    monkeypatch.setattr(lesson_runs, "_NBVAL_OPTIONS", options)
    cell = "# NBVAL_RAISES_EXCEPTION\nimport time; time.sleep(600)"
    assert not run_lesson(write_notebook(tmp_path / "a.ipynb", cell, "1 / 0"), {}).passed


@pytest.mark.lessons
def test_notebooks_read_their_folder_and_write_to_a_copy(tmp_path, capsys):
    texts = {"mine/helper.py": "N = 2", "mine/out/log": "mine", "data/n": "3", "mine/x.ipynb": ""}
    folder = write_files(tmp_path, texts) / "mine"
    lab.save(measured([{"n": 1}]), folder / "curve.json")
    saves = "import labutils as lab, helper\nlab.save(lab.load('curve.json').assign(n=helper.N), 'curve.json')"
    write_notebook(folder / "90_a.ipynb", saves, "!cat ../data/n > out/log", "# NBVAL_SKIP\n1 / 0")
    write_notebook(folder / "91_b.ipynb", "assert open('out/log').read() == '3'")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    assert main(["check", str(folder)]) == 0
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
    said = capsys.readouterr().out
    assert "Cell 2 is marked for nbval to skip" in said and f"Not run: {folder}/x.ipynb" in said


def test_the_rest_of_a_work_folder_is_copied_and_what_is_too_large_is_linked(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch_copies, "MAX_BYTES", 1000)
    write_files(tmp_path, {".labutils/x": "", "a.json": "mine", "sub/large": "x" * 1001})
    with scratch_copies.ScratchCopies() as copies:
        folder = copies.copy_of(write_notebook(tmp_path / "sub/a.ipynb", "1")).parent
        (folder / "../a.json").write_text("replaced")
        assert (folder / "large").readlink() == tmp_path / "sub/large"
    assert (tmp_path / "a.json").read_text() == "mine" and (tmp_path / "sub/large").exists()
