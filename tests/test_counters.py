"""Counting. Software events take the same road as hardware ones, and exist in virtual machines."""

import errno
import json

import numpy as np
import pytest
from conftest import labutils_command

import labutils as lab
from labutils.errors import InputError
from labutils.measure import counters
from labutils.measure.counters import counter_problem
from labutils.measure.workspace import Workspace
from labutils.store.tables import provenance

TOUCH = """
#include <sys/mman.h>
#include <unistd.h>
void touch(long pages) {
    long page = sysconf(_SC_PAGESIZE);
    char *p = mmap(0, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(p, pages * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++) ((volatile char *)p)[i * page] = 1;
    munmap(p, pages * page);
}
"""
FAULTS, NO_SUCH_EVENT = counters.EVENTS["page_faults"], (1, 9999)


@pytest.fixture
def touch():
    with Workspace() as workspace:
        if problem := counters.problems(workspace, {"page_faults": FAULTS}):
            pytest.skip(problem["page_faults"])
    return lab.compile(TOUCH).touch


def test_counts_are_per_call_and_summed_over_threads(touch):
    table = touch.sweep(lambda n: (n,), n=[10, 300], threads=[1, "all"], counters="page_faults")
    assert np.allclose(table["page_faults"], table["n"] * table["threads"], rtol=0.02)
    assert set(table["counter_problem"]) == {""}


def test_every_pass_and_ratio_with_page_faults_standing_in(touch, monkeypatch):
    monkeypatch.setattr(counters, "EVENTS", dict.fromkeys(counters.EVENTS, FAULTS))
    assert len(counters.EVENTS) > counters.EVENTS_A_PASS
    row = touch.time(200, counters=True).iloc[0]
    assert row[list(counters.EVENTS)].tolist() == pytest.approx([200] * 8, rel=0.02)
    assert row[list(counters.RATIOS)].tolist() == pytest.approx([1] * 4, rel=0.02)
    assert counter_problem() == ""


def test_a_refused_event_is_unknown_and_explained(touch, monkeypatch):
    monkeypatch.setitem(counters.EVENTS, "cycles", NO_SUCH_EVENT)
    table = touch.time(20, counters=["cycles", "instructions", "page_faults"])
    assert table[["cycles", "ipc"]].isna().all(axis=None)
    assert table["page_faults"][0] == pytest.approx(20, rel=0.05)
    assert "Not counted: cycles" in provenance(table)["notes"][0]
    assert "no such counter" in counter_problem()


def test_without_the_header_timing_still_works(monkeypatch):
    monkeypatch.setattr(counters, "build_counting", lambda _: None)
    monkeypatch.setattr("labutils.experiments.microfission.build_counting", lambda _: None)
    table = lab.compile(TOUCH).touch.time(1, counters=True)
    assert "kernel headers" in table["counter_problem"][0] and table["page_faults"].isna().all()
    assert "system call" in set(lab.run("marker_cost", cycles=100)["marker"])


def test_hardware_counts_a_known_loop():
    if problem := counter_problem():
        pytest.skip(problem)
    row = lab.shipped("clock.c").add_chain.time(10**6, 1, counters=True).iloc[0]
    assert 10**6 <= row["instructions"] < 1.3 * 10**6


def test_event_codes_are_those_of_the_header():
    l1d = "PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_"
    symbols = {
        "cycles": ("HARDWARE", "PERF_COUNT_HW_CPU_CYCLES"),
        "instructions": ("HARDWARE", "PERF_COUNT_HW_INSTRUCTIONS"),
        "loads": ("HW_CACHE", f"{l1d}ACCESS << 16"),
        "l1_misses": ("HW_CACHE", f"{l1d}MISS << 16"),
        "llc_accesses": ("HARDWARE", "PERF_COUNT_HW_CACHE_REFERENCES"),
        "llc_misses": ("HARDWARE", "PERF_COUNT_HW_CACHE_MISSES"),
        "page_faults": ("SOFTWARE", "PERF_COUNT_SW_PAGE_FAULTS"),
        "task_ns": ("SOFTWARE", "PERF_COUNT_SW_TASK_CLOCK"),
        "r01c7": ("RAW", "0x01c7"),
    }
    checks = "".join(
        f'_Static_assert(PERF_TYPE_{symbols[name][0]} == {kind} && ({symbols[name][1]}) == {config}, "{name}");\n'
        for name, (kind, config) in counters.chosen_events([*counters.EVENTS, "r01c7"]).items()
    )
    lab.compile(f"#include <linux/perf_event.h>\n{checks}void nothing(void) {{}}")


def test_events_that_took_turns_are_scaled():
    whole, half, never = counters.scaled([[10, 4, 4], [10, 4, 2], [0, 4, 0]])
    assert (whole, half) == (10, 20) and np.isnan(never)


@pytest.mark.parametrize(
    ("error", "paranoid", "words"),
    [
        (errno.ENOENT, 2, "virtual"),
        (errno.EACCES, 4, "sysctl"),
        (errno.EPERM, 2, "containers"),
        (errno.ENOSYS, None, "missing"),
        (errno.EMFILE, 2, "open files"),
    ],
)
def test_refusals_are_explained(error, paranoid, words):
    assert words in counters.explain(error, paranoid)


@pytest.mark.parametrize("events", ["ipc", ["cycles", 3], "r", "rxyz", 1])
def test_unknown_events_are_refused(events):
    with pytest.raises(InputError, match="There is no event"):
        counters.chosen_events(events)


def test_the_command_line_prints_strict_json():
    run = labutils_command(
        "run", "microfission", "size=1MiB", "counters=cycles,page_faults", "--json"
    )
    assert run.returncode == 0, run.stderr
    assert "cycles" in json.loads(run.stdout, parse_constant=pytest.fail)[0]
