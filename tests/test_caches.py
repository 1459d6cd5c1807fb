"""The build cache, and the result cache of the class budget."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import labutils as lab
from labutils.errors import BuildError
from labutils.measure import verdict
from labutils.native import build, compiler
from labutils.places import result_cache
from labutils.store import cache, cache_folder, tables
from labutils.views.captions import caption

ONE = "int one(void) { return 1; }\n"


@pytest.fixture
def folder(monkeypatch):
    with cache_folder.scratch() as place:  # /tmp may be mounted noexec
        monkeypatch.setattr(cache_folder, "candidates", lambda: [place / "cache", place / "spare"])
        yield place / "cache"


@pytest.fixture
def class_budget(folder, monkeypatch):
    """Whether a result is cached depends on its verdict, so here noise decides no verdict."""
    lab.use(budget="class")
    monkeypatch.setattr(verdict, "MAX_SAMPLE_LOSS", 2)
    monkeypatch.setattr(verdict, "MAX_SPREAD", np.inf)
    monkeypatch.setattr(verdict.Surroundings, "complaint", lambda *_: "")


def was_cached(table):
    return tables.provenance(table).get("cached", False)


def test_a_cut_off_build_is_made_again(folder):
    path = build.build(ONE).path
    path.write_bytes(path.read_bytes()[:3000])
    assert lab.compile(ONE).one() == 1


def test_another_cpu_gets_another_build(folder, monkeypatch):
    first, other = build.build(ONE).path, replace(compiler.find(), identity="another CPU")
    assert build.build(ONE).path == first
    monkeypatch.setattr(compiler, "find", lambda: other)
    assert build.build(ONE).path != first


def test_an_edited_header_is_noticed(folder, tmp_path):
    for value in (1, 2):
        (tmp_path / "mine.h").write_text(f"#define N {value}\n")
        source = '#include "mine.h"\nint n(void) { return N; }'
        assert lab.compile(source, [f"-I{tmp_path}"]).n() == value


def test_the_cache_is_bounded(folder):
    lab.use(cache_size="10kB")
    for number in range(9):
        path, _ = cache.put(str(number), bytes(3000), {})
        os.utime(path, (number, number))
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 10_000
    assert cache.get("8") and not cache.get("0")


def test_two_processes_fill_it_at_once(tmp_path):
    script = f"import labutils as lab; assert lab.compile({ONE!r}).one() == 1"
    environment = os.environ | {"LABUTILS_CACHE_DIR": str(tmp_path / "cache")}
    both = [subprocess.Popen([sys.executable, "-c", script], env=environment) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]


def test_no_code_is_loaded_from_a_folder_that_others_can_write(folder):
    assert build.build(ONE).path.parent == folder
    folder.chmod(0o777)
    assert build.build(ONE).path.parent.name == "spare"
    (folder.parent / "spare").chmod(0o777)
    with pytest.raises(BuildError, match="LABUTILS_CACHE_DIR"):
        build.build(ONE)


def test_a_class_result_is_reused_and_says_so(class_budget):
    first, second = (lab.run("bandwidth", size="16KiB") for _ in range(2))
    assert not was_cached(first) and second.equals(first)
    assert "cached from" in caption(second)[0]
    assert not was_cached(lab.run("bandwidth", size="16KiB", fresh=True))
    assert not was_cached(lab.run("bandwidth", size="8KiB"))
    lab.use(budget="quick")
    assert not any(was_cached(lab.run("bandwidth", size="16KiB")) for _ in range(2))


def test_it_is_not_reused_for_other_source_flags_inputs_or_hardware(class_budget, monkeypatch):
    source, x = "double first(const double *x) { return x[0]; }", np.ones(4)
    k = lab.compile(source)
    assert [was_cached(k.first.time(x)) for _ in range(2)] == [False, True]
    assert not was_cached(lab.compile(source.replace("[0]", "[1]")).first.time(x))
    assert not was_cached(k.with_flags("-O1").first.time(x))
    assert not was_cached(k.first.time(2 * x))
    elsewhere = replace(result_cache.detect(), cpu_model="another")
    monkeypatch.setattr(result_cache, "detect", lambda: elsewhere)
    assert not was_cached(k.first.time(x))


def test_a_disturbed_result_is_never_cached(class_budget, monkeypatch):
    monkeypatch.setattr(verdict.Surroundings, "complaint", lambda *_: "a rival")
    assert not any(was_cached(lab.run("bandwidth", size="16KiB")) for _ in range(2))
