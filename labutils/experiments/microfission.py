"""HOMME's update loop over many arrays: fused or split, and what it costs to watch it."""

import itertools
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from labutils.errors import InputError
from labutils.experiments import experiment
from labutils.measure.bench import Bench
from labutils.measure.clock import cycles_per_call, measure_cycles
from labutils.measure.counters import (
    EVENTS,
    build_counting,
    chosen_events,
    handed_over,
    pages_of_words,
    with_counts,
)
from labutils.measure.parameters import choices, listed, whole_number, whole_numbers
from labutils.measure.streams import UNROLL
from labutils.measure.sweep import Point
from labutils.measure.verdict import summarise
from labutils.native.calls import CARVE_PADDING_BYTES, Buffer, Call
from labutils.store.tables import CLEAN, DISTURBED, labelled, spoils_a_ratio
from labutils.units import KIB, parse_size

VARIANTS = ("fused", "by field", "split", "split and blocked")
SMOOTH = 0.05
FLOPS = 5
MAX_FIELDS = 64
_GRAIN = 8  # elements in the widest vector
NONE, CLOCK, SYSTEM_CALL, COUNTER = range(4)  # as in markers.c
_CYCLES_A_CALL = 20_000  # short regions come in batches, so that the harness's call is no part
_FIELDS = 4
_MOST_TRIALS = 20


def filtered(now: Any, before: Any, after: Any, smooth: float) -> Any:
    """The reference."""
    return now + smooth * (before - 2 * now + after)


def update_kernels(bench: Bench) -> SimpleNamespace:
    """microfission.c, validated on fields with gaps between them, and a last block that is short."""
    kernels = bench.build("microfission.c", UNROLL)
    fields, pitch, n = 3, 112, 104
    now, before, after = np.random.default_rng(0).uniform(1, 2, (3, fields, pitch))
    expected = now.copy()
    expected[:, :n] = filtered(now, before, after, SMOOTH)[:, :n]
    arguments = [now, before, after, fields, pitch, n, SMOOTH]
    bench.validate(kernels.fused, arguments, {"now": expected})
    bench.validate(kernels.by_field, arguments, {"now": expected})
    bench.validate(kernels.split, [*arguments, 32], {"now": expected})
    return kernels


def update_pool(bench: Bench, size_bytes: int, fields: int, threads: int) -> Buffer:
    """Room for all arrays, with each thread's share first touched by that thread."""
    padding_bytes = threads * (3 * fields + 1) * CARVE_PADDING_BYTES
    return bench.array((size_bytes + padding_bytes) // 8, threads=threads)


@dataclass(frozen=True)
class Grid:
    """One thread's work: `fields` fields of `points` points."""

    fields: int
    points: int

    @classmethod
    def of_size(cls, size_bytes: int, fields: int) -> "Grid":
        if not (points := size_bytes // (3 * 8 * fields) // _GRAIN * _GRAIN):
            raise InputError(f"size is too small: it takes {24 * _GRAIN * fields} bytes a thread.")
        return cls(fields, points)

    @property
    def updates(self) -> int:
        return self.fields * self.points

    def call(self, kernels: SimpleNamespace, variant: str, share: Buffer, block: int = 0) -> Call:
        # Staggered arrays keep cache conflicts (lesson 08) out of the comparison.
        arrays = share.carve(3 * self.fields, self.points)
        pitch = (arrays[1].address - arrays[0].address) // 8
        arguments = (*arrays[:: self.fields], self.fields, pitch, self.points, SMOOTH)
        call: Call = (
            kernels.split(*arguments, block or self.points)
            if variant.startswith("split")
            else getattr(kernels, variant.replace(" ", "_"))(*arguments)
        )
        return call


@experiment()
def microfission(
    bench: Bench,
    variant: Any = VARIANTS,
    fields: Any = 4,
    threads: Any = 1,
    size: Any = "memory",
    block: Any = "48KiB",
    counters: Any = False,
) -> pd.DataFrame:
    """Millions of updates a second. `size` is all arrays of all threads."""
    names = choices("variant", variant, VARIANTS)
    field_counts = whole_numbers("fields", fields, 1, MAX_FIELDS)
    counts = bench.thread_counts(threads)
    blocks_bytes = [parse_size(item) for item in listed("block", block)]
    if any(not block_bytes or block_bytes % (8 * _GRAIN) for block_bytes in blocks_bytes):
        raise InputError(f"block must be a multiple of {8 * _GRAIN} bytes.")
    chosen_events(counters)
    kernels = update_kernels(bench)
    bench.use_cores(max(counts))
    sizes = bench.sizes(size, smallest_bytes=16 * KIB * max(counts))
    pool = update_pool(bench, max(sizes), max(field_counts), max(counts))
    versions = [(n, b) for n in names for b in (blocks_bytes if "blocked" in n else [0])]
    points = []
    for count, size_bytes, field_count in itertools.product(counts, sizes, field_counts):
        grid = Grid.of_size(size_bytes // count, field_count)
        for name, block_bytes in versions:
            labels = {
                "variant": name,
                "threads": count,
                "fields": field_count,
                "block_bytes": block_bytes,
                "size_bytes": 24 * grid.updates * count,
            }
            calls = [grid.call(kernels, name, s, block_bytes // 8) for s in pool.shares(count)]
            points.append(Point(labels, calls))
    bench.note_remote_pages(counts)
    table = measure_cycles(bench, points)
    updates = table["size_bytes"] / 24
    table.insert(1, "mupdates_per_s", updates / table["seconds"] / 1e6)
    core_cycles = table["threads"] * cycles_per_call(table)
    table.insert(2, "flops_per_cycle", FLOPS * updates / core_cycles)
    return with_counts(bench, table, points, counters)


def _markers(bench: Bench) -> dict[str, tuple[int, int]]:
    """By name: the kind of marker and its file descriptor. It reads the best counter allowed."""
    markers = {"none": (NONE, -1), "clock": (CLOCK, -1)}
    counting = build_counting(bench)
    for event, name in (("cycles", "hardware counter"), ("task_ns", "software counter")):
        fd = bench.call(counting.open_counter(*EVENTS[event])) if counting else -1
        if counting and fd >= 0 and bench.call(counting.start_counter(fd)) == 0:
            return markers | {name: (COUNTER, fd)}
    return markers | {"system call": (SYSTEM_CALL, -1)}


@experiment()
def marker_cost(
    bench: Bench, cycles: Any = (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 1_000_000)
) -> pd.DataFrame:
    """Time for a region of so many cycles: bare, between clock reads, and between counter reads."""
    lengths = whole_numbers("cycles", cycles, 1, 10**8)
    marked_regions, markers = bench.build("harness/markers.c").marked_regions, _markers(bench)
    for marker in markers.values():
        bench.validate(marked_regions, [7, 33, *marker, np.zeros(1, "int64")], {"return": 7 * 33})
    total = bench.array(1, "int64", 0, "small")
    points = []
    for name, marker in markers.items():
        for length in lengths:
            regions = max(1, _CYCLES_A_CALL // length)
            labels = {"marker": name, "region_cycles": length, "regions": regions}
            points.append(Point(labels, marked_regions(regions, length, *marker, total)))
    table = measure_cycles(bench, points)
    table.insert(2, "taken_cycles", cycles_per_call(table) / table["regions"])
    bare = np.tile(table["taken_cycles"][: len(lengths)], len(markers))
    table.insert(3, "overhead_cycles", table["taken_cycles"] - bare)
    table.insert(4, "slowdown", table["taken_cycles"] / bare)
    return table


@experiment(cacheable=False)
def skew(
    bench: Bench, threads: Any = "all", steps: Any = None, size: Any = "memory"
) -> pd.DataFrame:
    """How far apart cores are after each step of the fused update, when none waits for another.

    The table is that of the middle one of several trials.
    """
    count = bench.thread_count(threads)
    usual = 60 if bench.budget.name == "normal" else 20
    steps = whole_number("steps", usual if steps is None else steps, 2, 500)
    kernels, stamp_steps = update_kernels(bench), bench.build("harness/markers.c").stamp_steps
    bench.use_cores(count)
    values, stamps = (pages_of_words(bench, count) for _ in range(2))
    stamps = [page.view("int64")[:steps] for page in stamps]
    now, before, after = np.random.default_rng(0).uniform(1, 2, (3, 8))
    arrays = [bench.upload(array, "small") for array in (now, before, after)]
    trial = handed_over(bench, kernels.fused(*arrays, 1, 8, 8, SMOOTH), values[0])
    bench.call(stamp_steps(*trial, 2, stamps[0]))
    twice = filtered(filtered(now, before, after, SMOOTH), before, after, SMOOTH)
    bench.confirm(stamp_steps, "the field after two steps", bench.read(arrays[0]), twice, 1e-12)

    size_bytes = bench.one_size(size)
    grid = Grid.of_size(size_bytes // count, _FIELDS)
    pool = update_pool(bench, size_bytes, _FIELDS, count)
    updates = (grid.call(kernels, "fused", share) for share in pool.shares(count))
    jobs = [
        stamp_steps(*handed_over(bench, call, words), steps, ends)
        for call, words, ends in zip(updates, values, stamps, strict=True)
    ]
    point, samples = Point({}, jobs), []
    trials: list[pd.DataFrame] = []
    end_s = bench.elapsed_s() + bench.budget.durations.follow_up_s
    while len(trials) < 3 or len(trials) < _MOST_TRIALS and bench.elapsed_s() < end_s:
        samples.append(bench.sample(point))
        ends_ms = np.array([bench.read(ends) for ends in stamps]) / 1e6
        step_ms, skew_ms = np.median(np.diff(ends_ms)), np.ptp(ends_ms, axis=0)
        lags = pd.DataFrame({"step": np.arange(1, steps + 1), "skew_steps": skew_ms / step_ms})
        trials.append(lags.assign(skew_ms=skew_ms, step_ms=step_ms, threads=count))
    widest = [lags["skew_steps"].max() for lags in trials]
    is_cut = spoils_a_ratio(summarise(samples, 1))
    table = trials[np.argsort(widest)[len(trials) // 2]].assign(
        verdict=DISTURBED if is_cut else CLEAN
    )
    table = table.assign(reason="other work cut into the run" if is_cut else "")
    return labelled(table, widest_steps=widest)
