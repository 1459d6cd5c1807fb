"""A reader's best work stays, as it was typed, and a failure to save it is said."""

import errno
import itertools
import os

import nbformat
import pytest
from conftest import write_notebook
from nbclient import NotebookClient

import labutils as lab
from labutils.course.exercises import all_exercises, attempts, kinds
from labutils.store import documents, state

BLEND = all_exercises()["02-one-pass"]
WRONG_BLEND = BLEND.solution_code().replace("+ c", "- c")


def kept(exercise_id):
    return state.recall("exercises", exercise_id)


def test_of_any_two_attempts_the_better_stays(work):
    order = [kinds.UNTOUCHED, kinds.WRONG, kinds.SLOW, kinds.INCONCLUSIVE, kinds.SOLVED]
    for first, second in itertools.product(range(len(order)), repeat=2):
        key = f"{first}-{second}"
        attempts.keep(key, kinds.Mark(order[first], "", "first"))
        attempts.keep(key, kinds.Mark(order[second], "", "second"))
        assert kept(key)["attempt"] == ("first" if first > second else "second")
        assert kept(key)["latest"]["attempt"] == "second"


def test_correct_but_slow_outlives_a_wrong_attempt(work):
    assert (
        lab.check(BLEND.id, lab.compile(BLEND.starter_code(), "-O2")).heading == "Correct, but slow"
    )
    assert "kept (correct, but slow)" in lab.check(BLEND.id, lab.compile(WRONG_BLEND)).text
    assert kept(BLEND.id)["attempt"] == "// -O2\n" + BLEND.starter_code()


def test_from_a_recording_right_c_replaces_wrong(work):
    lab.use(where="recording")
    assert lab.check(BLEND.id, lab.compile(WRONG_BLEND)).heading == "Not right yet"
    assert "It is right" in lab.check(BLEND.id, lab.compile(BLEND.solution_code())).text
    assert kept(BLEND.id)["attempt"] == BLEND.solution_code()


def test_c_that_cannot_be_checked_here_is_saved_and_not_called_wrong(work, monkeypatch):
    compiled = lab.compile(BLEND.solution_code())
    monkeypatch.setenv("CC", "no-such-compiler")
    assert "cannot be checked here" in lab.check(BLEND.id, compiled).text
    assert (kept(BLEND.id)["status"], kept(BLEND.id)["attempt"]) == (
        kinds.UNTOUCHED,
        compiled.source,
    )


@pytest.mark.parametrize(
    "nothing", [..., None, "", " ... ", "\t", 3.47, print, "x" * 20_001], ids=lambda x: repr(x)[:9]
)
def test_what_is_no_answer_leaves_the_essay(work, nothing):
    lab.check("02-your-loop", "My loop.")
    assert "earlier attempt is kept" in lab.check("02-your-loop", nothing).text
    assert kept("02-your-loop")["attempt"] == "My loop."


@pytest.mark.parametrize(
    ("exercise_id", "attempt", "failed", "saved"),
    [
        ("02-your-loop", "Mine.", "Not saved", "Answer saved"),
        ("03-cores-needed", 25, "Solved; not saved", "Solved"),
    ],
)
def test_a_full_disk_is_said_and_the_remedy_works(
    work, monkeypatch, exercise_id, attempt, failed, saved
):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as disk:
        disk.setattr(documents, "write_document", full)
        card = lab.check(exercise_id, attempt)
    assert card.heading == failed and "hand-in" not in card.text and not kept(exercise_id)
    assert lab.check(exercise_id, attempt).heading == saved and kept(exercise_id)


def test_python_that_forgets_to_return_is_saved_and_a_starter_is_not(work):
    def starter(*_):
        return None  # your code

    def forgetful(cores, core_s, *_):
        print(cores * core_s)

    lab.check("11-seconds-on", starter)
    assert not kept("11-seconds-on")
    lab.check("11-seconds-on", forgetful)
    assert "cores * core_s" in kept("11-seconds-on")["attempt"]


def test_a_script_with_no_work_folder_is_not_told_that_its_answer_was_saved(tmp_path):
    assert lab.check("02-your-loop", "Mine.").heading == "Not saved"
    lab.use(work_dir=str(tmp_path))
    assert lab.check("02-your-loop", "Mine.").heading == "Answer saved"


def test_in_a_script_the_usual_commands_are_restored_and_tabs_stay(work):
    lab.check("02-your-loop", "\frac{a}{b} \times \beta \rho\r\nsize\ttime\tone")
    assert (
        kept("02-your-loop")["attempt"] == r"\frac{a}{b} \times \beta \rho" + "\r\nsize\ttime\tone"
    )


@pytest.mark.lessons
def test_in_a_notebook_text_is_kept_as_typed_and_so_is_code_that_does_not_compile(
    work, monkeypatch
):
    typed = r"$\nu \times \frac{\xi}{2} \\ \underline{N} \1$" + "\nu = 3"
    broken = BLEND.solution_code().replace("]);", "])")
    path = write_notebook(
        work / "02_triad.ipynb",
        "import labutils as lab",
        f'answer = """{typed}"""\n\nlab.check("02-your-loop", answer)',
        f'answer = r"""{typed}"""\n\nlab.check("01-your-data", answer)',
        f'lab.check("00-doubt-a-number", """{typed}""")',
        f"%%kernel mine -O2\n{broken}",
        'def seconds_on(cores)\n    return 1\nlab.check("11-seconds-on", seconds_on)',
        "%%kernel other\nlong list_total(void) { of another lesson }",
    )
    monkeypatch.setenv("JPY_SESSION_NAME", str(path))
    NotebookClient(nbformat.read(path, 4), allow_errors=True).execute()
    for exercise_id in ("02-your-loop", "01-your-data", "00-doubt-a-number"):
        assert kept(exercise_id)["attempt"] == typed
    assert (kept(BLEND.id)["status"], kept(BLEND.id)["attempt"]) == (
        kinds.WRONG,
        f"// -O2\n{broken}",
    )
    assert "did not compile" in kept(BLEND.id)["message"]
    assert kept("11-seconds-on")["attempt"].startswith("def seconds_on(cores)\n")
    assert not kept("01-list-total")
