"""Every lesson runs under nbval, has the shape of a lesson, and has exercises that discriminate."""

import re

import nbformat
import pytest
from conftest import measured

import labutils as lab
from labutils.course.catalogue import lessons_in
from labutils.course.exercises import all_exercises, kinds
from labutils.own_code.magic import parse_magic_line
from labutils.teaching.lesson_runs import run_lesson

each_lesson = pytest.mark.parametrize("path", lessons_in(), ids=lambda path: path.stem)
WRONG_ON_PURPOSE = {"00-every-repeat", "13-first-touch"}  # their texts say "mend it"
# Why a cell may be skipped on a machine that has all that README.md asks for.
MACHINE_LACKS = re.compile("AddressSanitizer|refuses mbind")


def exercises_of(kind):
    chosen = [exercise for exercise in all_exercises().values() if type(exercise) is kind]
    return pytest.mark.parametrize("exercise", chosen, ids=lambda exercise: exercise.id)


def code_of(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.lessons
@each_lesson
def test_lesson_runs_live(path):
    run = run_lesson(path, {})
    assert run.passed, run.log
    causes = [item["why"] for item in run.kept["skipped"] if "was skipped" not in item["why"]]
    if causes and all(map(MACHINE_LACKS.search, causes)):
        pytest.skip(f"it ran, but not every cell: {causes[0]}")
    assert run.kept["skipped"] == []
    assert run.kept["findings"] and run.kept["figures"]
    shipped = [m["provenance"] for m in run.kept["measurements"]]
    assert [p["experiment"] for p in shipped if not p["checked"] and "parameters" in p] == []
    for figure in run.kept["figures"]:
        assert figure["title"]
        assert "Source not stated" not in str(figure["figure"]["layout"]), figure["title"]


@each_lesson
def test_lesson_has_the_shape_of_one(path):
    cells = nbformat.read(path, 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    end = next(n for n, cell in enumerate(cells) if "## What to remember" in cell.source)
    core = cells[: end + 1]
    assert 25 <= len(core) <= 45
    assert 1200 <= sum(len(c.source.split()) for c in core if c.cell_type == "markdown") <= 2000
    code = "\n".join(code_of(path))
    assert "lab.predict(" in code
    assert set(re.findall(r"(?m)^%%?(\w+)", code)) <= {"kernel"}  # nbval passes unknown magics
    mine = {key: e for key, e in all_exercises().items() if key[:2] == path.name[:2]}
    assert set(re.findall(r'lab\.check\(\s*"([^"]+)"', code)) == set(mine)
    types = {type(exercise) for exercise in mine.values()}
    assert {kinds.Calculation, kinds.Exercise} < types


@exercises_of(kinds.CodeExercise)
def test_code_exercise(exercise):
    (path,) = (path for path in lessons_in() if path.name[:2] == exercise.id[:2])
    cells = [cell.partition("\n") for cell in code_of(path) if cell.startswith("%%kernel")]
    ((magic, _, printed),) = (c for c in cells if c[2].strip() == exercise.starter_code().strip())
    starter = lab.compile(printed, parse_magic_line(magic.removeprefix("%%kernel"))[1])
    assert exercise.judge(starter).status == kinds.UNTOUCHED
    mark = exercise.judge(lab.compile(exercise.solution_code(), exercise.flags))
    # Its speed against itself is noise, which must not fail a test.
    assert mark.status in (kinds.SOLVED, kinds.INCONCLUSIVE, kinds.SLOW), mark.message
    signature = starter[exercise.function].signature
    body = "{}" if signature.returns == "void" else "{ return 12345; }"
    idle = lab.compile(f"#include <stdint.h>\n{signature.text} {body}", "-Wno-unused-parameter")
    assert exercise.judge(idle).status == kinds.WRONG


@exercises_of(kinds.CodeExercise)
def test_a_starter_is_right_unless_it_is_there_to_be_mended(exercise, monkeypatch):
    slow = measured([{"seconds": 10.0}, {"seconds": 1.0}])
    monkeypatch.setattr(kinds.timing, "sweep", lambda *_, **__: slow)
    # An untouched starter is not judged at all.
    touched = lab.compile(exercise.starter_code() + "typedef int touched;", exercise.flags)
    mark = exercise.judge(touched)
    expected = kinds.WRONG if exercise.id in WRONG_ON_PURPOSE else kinds.SLOW
    assert mark.status == expected, mark.message


@exercises_of(kinds.Calculation)
def test_no_slip_is_taken_for_the_answer_or_for_another_slip(exercise):
    assert exercise.judge(None).status == kinds.UNTOUCHED
    for slip, advice in exercise.mistakes.items():
        assert exercise.judge(slip).message == advice


@exercises_of(kinds.PythonExercise)
def test_an_empty_or_wrong_python_function_is_not_solved(exercise):
    assert exercise.judge(lambda *_: None).status == kinds.UNTOUCHED
    assert exercise.judge(lambda *_: -12345.0).status == kinds.WRONG
