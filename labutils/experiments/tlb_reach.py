"""The cost of translating addresses: a chase with one line a page, and random updates."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from labutils.errors import InputError
from labutils.experiments import experiment
from labutils.measure.bench import Bench
from labutils.measure.budget import size_ladder
from labutils.measure.chase import (
    POINTER_BYTES,
    chase_kernels,
    chase_point,
    follow,
    line_bytes,
    measure_loads,
)
from labutils.measure.parameters import choices, whole_numbers
from labutils.measure.sweep import Point
from labutils.units import KIB

LAYOUTS = ("small pages", "packed", "huge pages")
UPDATES = 4096
_FEWEST_PAGES, _MOST_PAGES = 16, 16384
_SMALLEST_TABLE_BYTES = 128 * KIB


def tlb_kernels(bench: Bench) -> SimpleNamespace:
    """tlb.c, after checking that its chain visits each page once and that every update lands."""
    kernels = bench.build("tlb.c")
    count, page, line = 101, 32, 8
    pages = bench.array(count * page, "uint64", 0, "small")
    bench.call(kernels.link_pages(pages, count, page, line))
    path = follow(bench, pages, count)
    visited = [*sorted(slot // page for slot in path[:-1]), path[-1]]
    bench.confirm(kernels.link_pages, "the pages visited", visited, [*range(count), 0])

    table, state = [0] * 37, 1
    for _ in range(200):  # random.h in Python's integers
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        table[state * len(table) >> 64] ^= state
    bench.validate(
        kernels.random_updates,
        [np.zeros(len(table), np.uint64), len(table), np.ones(1, np.uint64), 200],
        {"table": np.array(table, np.uint64), "seed": np.array([state], np.uint64)},
    )
    return kernels


@experiment()
def tlb(bench: Bench, lines: Any = None, layout: Any = LAYOUTS) -> pd.DataFrame:
    """Time per load in a chain of `lines` lines, one in each small page's worth of memory or packed."""
    layouts = choices("layout", layout, LAYOUTS)
    page, line_slots = bench.machine.page_bytes or 4 * KIB, line_bytes(bench) // POINTER_BYTES
    most = bench.memory_size(copies=2) // page
    if lines is None:
        lines = size_ladder(_FEWEST_PAGES, min(most, _MOST_PAGES), points_per_octave=2)
    counts = whole_numbers("lines", lines, 1, most)
    chase, kernels = chase_kernels(bench), tlb_kernels(bench)
    # The control asks for huge pages too, so that it needs as few translations as possible.
    kinds = {name: "small" if name == "small pages" else "huge" for name in layouts}
    chains = {
        kind: bench.array(max(counts) * page // POINTER_BYTES, "uint64", pages=kind)
        for kind in dict.fromkeys(kinds.values())
    }
    granted = {kind: bench.huge_page_share(chain) for kind, chain in chains.items()}
    points = []
    for count in counts:
        for name, kind in kinds.items():
            chain = chains[kind]
            if name == "packed":
                link = chase.link_random(chain, count, line_slots)
            else:
                link = kernels.link_pages(chain, count, page // POINTER_BYTES, line_slots)
            labels = {"lines": count, "layout": name, "page_bytes": page}
            labels["huge_page_share"] = granted[kind]
            points.append(chase_point(bench, chase, labels, chain, link, count))
    return measure_loads(bench, points)


@experiment()
def random_updates(bench: Bench, size: Any = None, pages: Any = ("small", "huge")) -> pd.DataFrame:
    """GUPS: billions of updates a second, at random places in a table of `size`, on one core."""
    page_sizes = choices("pages", pages, ("small", "huge"))
    sizes = bench.sizes(size, _SMALLEST_TABLE_BYTES, copies=len(page_sizes))
    if size is None:
        sizes = size_ladder(_SMALLEST_TABLE_BYTES, max(sizes), 1)
    if min(sizes) < 8:
        raise InputError("size must be at least 8 bytes, one element of the table.")
    update = tlb_kernels(bench).random_updates
    seed = bench.array(1, "uint64", 1, "small")
    tables = {kind: bench.array(max(sizes) // 8, "uint64", pages=kind) for kind in page_sizes}
    granted = {kind: bench.huge_page_share(table) for kind, table in tables.items()}
    cache_bytes = bench.machine.cache_bytes_in_use(bench.cpus[:1])
    points = []
    for size_bytes in sizes:
        count = size_bytes // 8
        # The two tables evict each other, so refill the caches with one that may fit in them.
        refill = 0
        if bench.may_be_cached(size_bytes) and bench.budget.name != "quick":
            refill = min(size_bytes, cache_bytes) // 32
        for kind, table in tables.items():
            labels = {"size_bytes": 8 * count, "pages": kind, "huge_page_share": granted[kind]}
            setup = [update(table, count, seed, refill)]
            points.append(Point(labels, update(table, count, seed, UPDATES), setup))
            points[-1].stage = size_bytes
    result = bench.measure(points)
    result.insert(1, "gups", UPDATES / result["seconds"] / 1e9)
    result.insert(2, "ns_per_update", result["seconds"] * 1e9 / UPDATES)
    return result
