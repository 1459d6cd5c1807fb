"""Recordings outlive changes to the code, and recording one lesson keeps the others."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
from conftest import REPOSITORY, labutils_command, write_notebook

import labutils as lab
from labutils import experiments
from labutils.course.findings import NOT_TESTABLE, pointer_chase
from labutils.errors import InputError, Unavailable
from labutils.jupyter import NOTEBOOK_VARIABLE
from labutils.native.source import code_only
from labutils.own_code import timing
from labutils.places import recorder, recordings, request, version_1
from labutils.places.request import Request
from labutils.store import tables
from labutils.teaching.lesson_runs import run_lesson

FORMATS = REPOSITORY / "tests/fixtures/formats"
FIRST = "double first(const double *x) { return x[0]; }"


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Records what a function asks for as one lesson, into one file, and then replays that file."""
    file = tmp_path / "node.json"

    def record_lesson(lesson, ask):
        (folder := tmp_path / "answers").mkdir()
        with monkeypatch.context() as patch:
            patch.setenv(NOTEBOOK_VARIABLE, f"{lesson}.ipynb")
            lab.use(where="here", record_to=folder)
            result = ask()
        earlier = recordings.open_recording(str(file)) if file.exists() else None
        recorder.merge(folder, [lesson], [], earlier, file)
        shutil.rmtree(folder)
        lab.use(where="recording", recording=file, record_to="")
        monkeypatch.setattr("labutils.places.can_compile_here", lambda: False)
        return result

    record_lesson.file = file
    return record_lesson


def latency(size="4KiB", **more):
    return lab.run("latency", size=size, **more)["ns_per_load"].tolist()


def change_latency(monkeypatch, run):
    monkeypatch.setitem(experiments._REGISTRY, "latency", experiments.Experiment(run, True))


def add_array_field(monkeypatch):
    newer = dataclasses.make_dataclass(
        "Array", [("colour", str, "red")], bases=(lab.Array,), frozen=True
    )
    for module in (lab, timing, request, version_1):
        monkeypatch.setattr(module, "Array", newer)


def test_a_request_is_stored_whole(record):
    record("01_a", latency)
    (entry,) = json.loads(record.file.read_text())["entries"]
    parameters = {
        "size": 4096,
        "pages": "huge",
        "order": "random",
        "stride": 4096,
        "locality": None,
    }
    assert entry["request"] == {"task": "experiment", "name": "latency", "parameters": parameters}


def test_a_stored_file_of_version_2_opens():
    lab.use(recording=FORMATS / "recording-2.json")
    assert latency([4096]) == lab.load(FORMATS / "table-1.json")["ns_per_load"].tolist()


def test_every_spelling_of_a_request_finds_the_answer(record):
    measured = record("01_a", latency)
    for size in (4096, 4096.0, "4096", "4K", [4096], ("4KiB",), np.array([4096])):
        assert latency(size) == latency(size, pages=["huge"], stride=4096) == measured
    for other in ("4kB", [4096, 4096], "L1"):
        with pytest.raises(Unavailable):
            latency(other)


@pytest.mark.parametrize("version", [1, 2])
def test_a_changed_default_does_not_replay_the_old_answer(version, record, monkeypatch):
    lab.use(recording=FORMATS / "recording-1.json")
    measured = latency() if version == 1 else record("01_a", latency)

    def newer(
        bench, size=None, pages="small", order="random", stride="4KiB", locality=None, window=0
    ): ...

    change_latency(monkeypatch, newer)
    assert latency(pages="huge") == measured
    for parameters in ({}, {"pages": "huge", "window": 1}):
        with pytest.raises(Unavailable):
            latency(**parameters)


def test_nor_does_one_of_a_parameter_that_version_1_lacked(record, monkeypatch):
    released = experiments.find("latency").run
    change_latency(monkeypatch, lambda bench, size=None, window=0: released(bench, size))
    record("01_a", latency)
    change_latency(monkeypatch, lambda bench, size=None, window=1: None)
    with pytest.raises(Unavailable):
        latency()


def test_a_new_field_of_array_or_a_new_comment_orphans_nothing(record, monkeypatch):
    def seconds(source, **fields):
        return lab.compile(source).first.time(lab.Array(8, **fields))["seconds"].item()

    measured = record("01_a", lambda: seconds(FIRST))
    add_array_field(monkeypatch)
    assert seconds(f"// The first.\n{FIRST.replace('[0]', '[ 0 /* here */]')}") == measured
    with pytest.raises(Unavailable):
        seconds(FIRST, colour="blue")
    with pytest.raises(Unavailable):
        seconds(FIRST.replace("[0]", "[1]"))


def test_nor_in_version_1(monkeypatch):
    """The release recorded this file from `lab.shipped("read.c")`."""
    lab.use(recording=FORMATS / "recording-1-sweep.json")
    monkeypatch.setattr("labutils.places.can_compile_here", lambda: False)
    add_array_field(monkeypatch)
    read = lab.compile("// A new remark.\n" + lab.source("read.c").text).read_plain
    assert read.time(lab.Array(512), 512)["size_bytes"].tolist() == [4096]
    with pytest.raises(Unavailable):
        read.time(lab.Array(512, colour="blue"), 512)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('puts("a // b");', 'puts("a // c");'),
        ('puts("a b");', 'puts("a  b");'),
        ("c = '\"'; // \"\nx = 1;", "c = '\"'; // \"\nx = 2;"),
        ("a+ +b", "a++b"),
        ("int a;", "int/**/a, b;"),
        ("long a", "longa"),
        ("#define F(x) 1", "#define F (x) 1"),
        ("#define A 1\n+2", "#define A 1 \\\n+2"),
    ],
)
def test_different_programs_keep_different_forms(one, other):
    assert code_only(one) != code_only(other)
    assert code_only(code_only(one)) == code_only(one)


def test_the_normal_form_of_c_is_the_same_program():
    source = "#include <math.h>\n#define TWO(x) (2 * \\\n x)\ndouble f(void) { return TWO(1e-3); }"
    assert lab.compile(code_only(source)).f() == 0.002


def test_a_lesson_that_is_recorded_again_replaces_only_its_own(record, monkeypatch):
    shared, own = record("01_a", lambda: (latency(), latency("8KiB")))
    record("02_b", lambda: latency("16KiB"))
    again = record("02_b", latency)
    assert latency("8KiB") == own
    with pytest.raises(Unavailable):
        latency("16KiB")
    for lesson, expected in (("01_a", shared), ("02_b", again)):
        monkeypatch.setenv(NOTEBOOK_VARIABLE, f"/work/{lesson}.ipynb")
        assert latency() == expected


def test_merging_into_version_1(record):
    shutil.copy(FORMATS / "recording-1.json", record.file)
    old = lab.load(FORMATS / "table-1.json")["ns_per_load"].tolist()
    new = record("02_b", lambda: latency("8KiB"))
    assert (latency(), latency("8KiB")) == (old, new)
    assert record("01_a", latency) == latency() != old


def test_a_table_that_the_release_saved_finds_its_request_in_a_new_recording(record):
    measured = record("01_a", latency)
    theirs = lab.recorded(lab.load(FORMATS / "table-1.json"), record.file)
    assert theirs["ns_per_load"].tolist() == measured


@pytest.mark.lessons
def test_the_command_merges(tmp_path):
    file = tmp_path / "node.json.gz"
    shutil.copy(recordings.locate(), file)
    before = recordings.open_recording(str(file))
    cell = "import labutils as lab; lab.run('latency', size=4160)"
    done = labutils_command("record", file, write_notebook(tmp_path / "90_mine.ipynb", cell))
    assert done.returncode == 0, done.stderr
    after = recordings.open_recording(str(file))
    assert (after.entries[:-1], after.findings) == (before.entries, before.findings)
    assert after.entries[-1]["lessons"] == ["90_mine"]


@pytest.mark.parametrize(
    "body",
    [
        {"version": 3, "name": "a", "entries": []},
        {"version": 1, "name": "a", "answers": []},
        {"version": 2, "name": "a", "entries": [{"request": {"task": "machine"}}]},
        {"version": 2, "name": "a", "entries": [7]},
    ],
)
def test_a_file_that_cannot_be_merged_into_is_left_alone(body, tmp_path):
    text = json.dumps({"format": "labutils recording"} | body)
    (file := tmp_path / "node.json").write_text(text)
    done = labutils_command("record", file, "00")
    assert done.returncode == 1 and "node.json" in done.stderr and "Traceback" not in done.stderr
    assert file.read_text() == text


def without_column(name, target):
    document = json.loads((FORMATS / "recording-1.json").read_text())
    for answer in document["answers"].values():
        del answer["columns"][name]
    target.write_text(json.dumps(document))
    return target


def test_a_finding_that_needs_a_newer_column_says_so(tmp_path):
    lab.use(recording=without_column("verdict", tmp_path / "old.json"))
    curve = tables.labelled(lab.run("latency", size="4KiB"), caches={"L1": 1024})
    finding = pointer_chase.capacities(curve)
    assert finding.outcome == NOT_TESTABLE
    assert "'verdict' is not in this recording" in finding.sentence
    with pytest.raises(KeyError):  # in a live table it is a fault of ours, and must not hide
        pointer_chase.capacities(tables.labelled(curve, recording=None))


@pytest.mark.lessons
def test_so_does_a_cell_and_run_all_goes_on(tmp_path):
    recording = {"LABUTILS_RECORDING": str(without_column("ns_per_load", tmp_path / "old.json"))}
    start = "import labutils as lab; table = lab.run('latency', size='4KiB')"
    uses = [
        "best = table['ns_per_load'].min()",
        "table.ns_per_load",
        "table.iloc[0]['ns_per_load']",
    ]
    run = run_lesson(write_notebook(tmp_path / "a.ipynb", start, *uses, "best"), recording)
    assert run.passed, run.log
    reasons = [item["why"] for item in run.kept["skipped"]]
    assert (len(reasons), sum("not in this recording" in why for why in reasons)) == (4, 3)
    assert not run_lesson(write_notebook(tmp_path / "b.ipynb", start, "{}['a']"), recording).passed


def test_parameters_that_are_not_plain_are_refused():
    with pytest.raises(InputError, match="numbers, text or lists"):
        Request("experiment", {"size": object()}, "latency").key()
