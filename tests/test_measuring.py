"""The ways in which benchmarks lie, and the verdict on each point."""

import re
import shutil
import sys

import pytest
from conftest import needs, rows_from, started

import labutils as lab
from labutils.machine import detect
from labutils.measure.bench import Bench
from labutils.measure.sweep import Point
from labutils.measure.verdict import Sample, summarise
from labutils.native import build
from labutils.store import tables
from labutils.units import MIB


@pytest.fixture(params=["gcc", "clang"])
def each_compiler(request, monkeypatch):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setenv("CC", request.param)


def test_every_repeat_really_runs(each_compiler):
    with Bench() as bench:
        count = bench.load(build.build("void count(long *n) { ++*n; }")).count
        counter = bench.array(1, "int64", 0)
        bench.sample(Point({}, count(counter)), warm_ups=5, calls=1000)
        assert bench.read(counter)[0] == 1005


def test_copy_stays_a_loop(each_compiler):
    text = lab.shipped("stream.c").copy.assembly(whole=True).text
    assert not re.search("memcpy|memmove", text)


def test_buffers_are_resident_and_their_pages_are_reported():
    with Bench() as bench:
        before = bench.child.status_bytes("RssAnon")
        small = bench.array(MIB, fill=0, pages="small")
        assert bench.child.status_bytes("RssAnon") - before >= 0.9 * small.size_bytes
        assert bench.huge_page_share(small) == 0
        assert bench.array(100, offset_bytes=16).address % 4096 == 16


def test_threads_run_on_the_cpus_that_are_reported():
    source = "int sched_getcpu(void);\nint where(void) { return sched_getcpu(); }"
    with Bench() as bench:
        where = bench.load(build.build(source)).where
        cpus = bench.use_cores(min(2, bench.budget.threads))
        assert [bench.call(where().on(thread)) for thread in range(len(cpus))] == cpus


def test_a_compiler_that_rejects_march_native_still_builds(tmp_path, monkeypatch):
    fussy = tmp_path / "fussy-cc"
    fussy.write_text('#!/bin/sh\ncase "$*" in *=native*) exit 1;; esac\nexec cc "$@"\n')
    fussy.chmod(0o755)
    monkeypatch.setenv("CC", str(fussy))
    flags = tables.provenance(lab.run("bandwidth", size="16KiB"))["flags"]
    assert "-O3" in flags and "native" not in " ".join(flags)


def test_the_median_is_of_the_clean_samples():
    samples = [Sample(1.0, 0, 1), Sample(1.1, 0, 1), Sample(9.0, 8.0, 1), Sample(1.2, 0, 1)]
    row = summarise(samples, wanted=3)
    assert (row["seconds"], row["repeats"], row["verdict"]) == (1.1, 3, tables.CLEAN)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        ([Sample(2.0, 1.0, 1)] * 5 + [Sample(1.0, 0, 1)], "cut into 5 of 6"),
        ([Sample(seconds, 0, 1) for seconds in (1.0, 2.0, 4.0)], "scatter"),
    ],
)
def test_lost_time_and_scatter_mark_a_point(samples, reason):
    row = summarise(samples, wanted=3)
    assert row["verdict"] == tables.DISTURBED and reason in row["reason"]


@needs("taskset")
def test_rivals_on_the_same_core_are_noticed():
    # Noise can only add to the disturbance that this asks for.
    pinned = ["taskset", "-c", str(detect().allowed_cpus[-1])]
    rival = [*pinned, sys.executable, "-c", "while True: pass"]
    with started(rival), started(rival):
        rows = rows_from("bandwidth", "size=8KiB,16KiB", prefix=pinned, LABUTILS_BUDGET="normal")
    assert {row["verdict"] for row in rows} == {tables.DISTURBED}
