"""Rules that all experiments share: sizes, the caches, cores, cycles and missing rows."""

from dataclasses import replace

import pytest
from conftest import measured
from machines import shared_machine

import labutils as lab
from labutils import experiments
from labutils.course.findings import NOT_TESTABLE, pointer_chase, row
from labutils.errors import InputError
from labutils.machine import Machine, cores, detect
from labutils.machine.topology import Cache, Cpu
from labutils.measure import clock, workspace
from labutils.measure.bench import Bench
from labutils.measure.sweep import Point
from labutils.measure.verdict import Sample
from labutils.paths import KERNELS
from labutils.units import KIB, MIB

ONE_SIZE = """
    mg_stencil numa_matrix numa_readers numa_team padded_chains parallel_chains prefetch_gather
    prefetch_ladder prefetch_patterns repairs skew strong_and_weak stunts zero_page
"""


@pytest.mark.parametrize("name", ONE_SIZE.split())
def test_an_experiment_of_one_size_refuses_two(name):
    with pytest.raises(InputError, match="takes one value"):
        lab.run(name, size=["8MiB", "16MiB"])


def test_one_size_may_be_a_cache():
    half_of_l2 = detect().cache_sizes().get("L2", 256 * KIB) // 2
    table = lab.run("strong_and_weak", size="L2")
    assert table["size_bytes"][0] == pytest.approx(half_of_l2, rel=0.02)


def test_a_sweep_of_ones_own_says_what_may_be_cached(monkeypatch):
    machine = detect()
    caches = [Cache(2, MIB, 64, 8, machine.allowed_cpus)]
    monkeypatch.setattr(workspace, "detect", lambda: replace(machine, caches=caches))
    first = lab.compile("double first(const double *x) { return x[0]; }").first
    table = first.sweep(lambda mib: (lab.Array(int(mib * MIB) // 8),), mib=[1, 3.5, 3.99, 4, 8])
    assert table["may_be_cached"].tolist() == [True, True, False, False, False]


def four_cores(l2_kib=(512, 512, 512, 512)):
    cpus = [Cpu(n, n, 0, 0) for n in range(4)]
    caches = [Cache(2, size * KIB, 64, 8, [n]) for n, size in enumerate(l2_kib)]
    return Machine(cpus=cpus, caches=caches, allowed_cpus=[0, 1, 2, 3])


def test_cores_that_others_claim_or_keep_busy_come_last():
    assert cores.preferred(four_cores(), {0: 1}, {1}, alone=False) == [2, 3, 1, 0]
    assert cores.preferred(four_cores(), {}, (), alone=True) == [1, 2, 3, 0]


def test_but_before_those_of_another_kind():
    hybrid = four_cores(l2_kib=(2048, 2048, 4096, 4096))
    assert cores.preferred(hybrid, {0: 5}, {1}, alone=False) == [1, 0, 2, 3]


def test_every_kind_of_team_agrees_on_a_hybrid_chip(monkeypatch):
    machine = shared_machine("raptorlake-hybrid")
    with_siblings = {
        cpu.core for cpu in machine.cpus if cpu.id != cpu.core
    }  # only P cores have one
    machine = replace(machine, memory_headroom_bytes=None)
    monkeypatch.setattr(workspace, "detect", lambda: machine)
    with Bench() as bench:
        assert bench.thread_counts("all") == [len(with_siblings)]
        assert set(bench.best_cores(bench.all_threads)) == with_siblings
        assert set(bench.cores_by_node()[0]) == with_siblings
        assert bench.notes == []
        bench.thread_counts(len(with_siblings) + 1)
        assert "two kinds of core" in bench.notes[0]


def test_time_off_the_cpu_does_not_slow_the_clock():
    point = Point({}, ())
    point.samples += [Sample(wall_s=0.003, lost_s=0.002, calls=30)] * 3
    assert clock.clock_ghz(point) == pytest.approx(30 * 100_000 / 0.001 / 1e9)


def test_a_missing_row_is_one_error_and_makes_a_finding_untestable():
    curves = measured([{"order": "random", "size_bytes": MIB, "ns_per_load": 90}])
    for kind in (InputError, LookupError):
        with pytest.raises(kind, match="order = sequential"):
            row(curves, order="sequential")
    finding = pointer_chase.order(curves)
    assert finding.outcome == NOT_TESTABLE and "order = sequential" in finding.sentence


def test_two_experiments_cannot_share_a_name():
    experiments.all_experiments()

    def latency(bench): ...

    with pytest.raises(InputError, match="pointer_chase already has"):
        experiments.experiment()(latency)


def test_kernel_files_have_names_of_their_own():
    names = [path.name for path in KERNELS.rglob("*.[ch]")]
    assert len(names) == len(set(names))
