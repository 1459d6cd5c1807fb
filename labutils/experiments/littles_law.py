"""Bandwidth of several pointer chases that run side by side on one core."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from labutils.experiments import experiment
from labutils.measure.bench import Bench
from labutils.measure.chase import POINTER_BYTES, chase_kernels, line_bytes
from labutils.measure.parameters import whole_number, whole_numbers
from labutils.measure.sweep import Point
from labutils.native.calls import Buffer, Function

HOPS = 2048  # far more than the core can overlap with the next call
_MOST_CHAINS = 64


def _chain_kernels(bench: Bench) -> SimpleNamespace:
    """chains.c, after checking that each chain ends where the next one's stretch begins."""
    kernels = bench.build("chains.c")
    chains, stretches, hops = 3, 5, 7
    path = np.random.default_rng(0).permutation(stretches * hops)
    slots, starts, cursors = (
        bench.array(count, "uint64", 0, "small") for count in (path.size, stretches, chains)
    )
    addresses = slots.address + POINTER_BYTES * path
    bench.write(slots, np.roll(addresses, -1)[path.argsort()])
    bench.call(kernels.mark_stretches(starts, stretches, slots[path[0] :], hops))
    following = bench.array(1, "int64", 0, "small")
    for call, padding in enumerate((0, 3)):
        bench.call(kernels.chase_next(cursors, chains, hops, padding, starts, stretches, following))
        ends = (call * chains + np.arange(chains) + 1) * hops % path.size
        reached = bench.read(cursors).astype("int64")
        bench.confirm(kernels.chase_next, "the slots reached", reached, addresses[ends])
    return kernels


def _cycle(
    bench: Bench, size: Any, pages: str, most_chains: int
) -> tuple[Function, Buffer, tuple[Buffer, int, Buffer], int]:
    """The kernel, its cursors, its last three arguments for a long cycle, and the cycle's size."""
    line = line_bytes(bench)
    stretches = bench.one_size(size, least_bytes=most_chains * HOPS * line) // line // HOPS
    linker, kernels = chase_kernels(bench), _chain_kernels(bench)
    slots = bench.array(stretches * HOPS * line // POINTER_BYTES, "uint64", pages=pages)
    starts, cursors = (bench.array(n, "uint64", 0, "small") for n in (stretches, most_chains))
    bench.call(linker.link_random(slots, stretches * HOPS, line // POINTER_BYTES))
    bench.call(kernels.mark_stretches(starts, stretches, slots, HOPS))
    route = (starts, stretches, bench.array(1, "int64", 0, "small"))
    return kernels.chase_next, cursors, route, slots.size_bytes


def _measure(bench: Bench, points: list[Point], size_bytes: int) -> pd.DataFrame:
    for point in points:
        point.labels["size_bytes"] = size_bytes
    table = bench.measure(points)
    table.insert(1, "ns_per_hop", table["seconds"] * 1e9 / HOPS)
    table.insert(2, "ns_per_load", table["ns_per_hop"] / table["chains"])
    return table


@experiment()
def parallel_chains(
    bench: Bench,
    chains: Any = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32),
    size: Any = "memory",
    pages: str = "huge",
) -> pd.DataFrame:
    """Independent random chains on one core. `gb_per_s` counts a whole line for each load."""
    counts = whole_numbers("chains", chains, 1, _MOST_CHAINS)
    chase, cursors, route, size_bytes = _cycle(bench, size, pages, max(counts))
    points = [Point({"chains": n}, chase(cursors, n, HOPS, 0, *route)) for n in counts]
    table = _measure(bench, points, size_bytes)
    table.insert(1, "gb_per_s", line_bytes(bench) / table["ns_per_load"])
    return table


@experiment()
def padded_chains(
    bench: Bench,
    padding: Any = (1, 2, 4, 8, 16, 32, 64),
    chains: int = 16,
    size: Any = "memory",
    pages: str = "huge",
) -> pd.DataFrame:
    """The chains with `padding` turns of an idle loop after each load, from memory and from L1."""
    paddings = whole_numbers("padding", padding, 0, 4096)
    count = whole_number("chains", chains, 1, _MOST_CHAINS)
    chase, cursors, far, size_bytes = _cycle(bench, size, pages, count)
    itself = bench.array(1, "uint64", 0, "small")  # a cycle of one slot, where every load hits
    bench.write(itself, np.array([itself.address]))
    near = (itself, 1, bench.array(1, "int64", 0, "small"))
    points = [
        Point(
            {"padding": turns, "source": source, "chains": count},
            chase(cursors, count, HOPS, turns, *route),
        )
        for source, route in (("memory", far), ("L1", near))
        for turns in paddings
    ]
    return _measure(bench, points, size_bytes)
