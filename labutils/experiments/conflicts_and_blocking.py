"""Lines that compete for one set, and reusing data while it is near: unrolling and blocking."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from labutils.errors import InputError
from labutils.experiments import experiment
from labutils.measure.bench import Bench
from labutils.measure.chase import (
    POINTER_BYTES,
    chase_kernels,
    chase_point,
    line_bytes,
    measure_loads,
)
from labutils.measure.parameters import only, whole_number, whole_numbers
from labutils.measure.stencil import Grid, stencil_call, stencil_kernel
from labutils.measure.streams import NO_AUTOMATIC_SIMD
from labutils.measure.sweep import Point
from labutils.native.calls import CARVE_PADDING_BYTES
from labutils.units import parse_size

STENCIL_BLOCK_ROWS = 16  # three planes of such a block take about 110 KiB, and fit in any L2
PRODUCT_FLOPS = 28  # a vector: 16 multiplications and 12 additions
_MOST_LINES = 4096
_USUAL_LINES = [*range(1, 19), 20, 24]
# Every fourth stride, and the neighbours of those that are multiples of 16 lines.
_STRIDES_IN_LINES = [n for n in range(4, 69) if n % 4 == 0 or n % 16 in (1, 15)]


@experiment()
def mg_stencil(
    bench: Bench, block_rows: Any = None, threads: Any = None, size: Any = "memory"
) -> pd.DataFrame:
    """The 27-point stencil, plain and in blocks. Each thread has a grid of `size` to itself."""
    if block_rows is None:
        few = bench.budget.name != "normal"
        block_rows = [STENCIL_BLOCK_ROWS] if few else [2, STENCIL_BLOCK_ROWS, 128]
    blocks = whole_numbers("block_rows", block_rows, 1, 1 << 30)
    counts = bench.thread_counts([1, min(2, bench.all_threads)] if threads is None else threads)
    residual = stencil_kernel(bench)
    team = max(counts)
    bench.use_cores(team)
    size_bytes = bench.one_size(size, copies=team)
    pools = bench.array(team * size_bytes // 8, threads=team).shares(team)
    grid = Grid.filling(pools[0].size_bytes)
    points = []
    for count in counts:
        for rows in [*sorted({rows for rows in blocks if rows < grid.ny - 2}), None]:
            labels = {
                "block_rows": rows or grid.ny - 2,
                "loop": "blocked" if rows else "plain",
                "threads": count,
                "size_bytes": 3 * 8 * grid.count,
                "three_planes_bytes": 3 * 8 * grid.nx * (rows + 2 if rows else grid.ny),
            }
            calls = [stencil_call(residual, pool, grid, rows) for pool in pools[:count]]
            points.append(Point(labels, calls, working_set_bytes=count * size_bytes))
    table = bench.measure(points)
    table.insert(1, "ns_per_update", table["seconds"] * 1e9 / grid.updates)
    return table


@experiment()
def small_product(bench: Bench, n: Any = 250) -> pd.DataFrame:
    """Levesque's 4 x 4 matrix times `n` vectors, rolled and unrolled, without SIMD and with it."""
    counts = whole_numbers("n", n, 1, 1 << 24)
    random = np.random.default_rng(0)
    matrix, vectors = random.uniform(1, 2, (4, 4)), random.uniform(1, 2, (37, 4))
    functions = {}
    for build, flags in {"scalar": NO_AUTOMATIC_SIMD, "SIMD allowed": ()}.items():
        kernels = bench.build("blocking.c", flags)
        for loop in ("rolled", "unrolled"):
            function = functions[build, loop] = getattr(kernels, f"product_{loop}")
            arguments = [np.ones_like(vectors), matrix, vectors, len(vectors)]
            bench.validate(function, arguments, {"c": vectors @ matrix.T})
    length = max(16, 4 * max(counts))
    c, a, b = bench.array(3 * (length + CARVE_PADDING_BYTES // 8)).carve(3, length)
    points = [
        Point({"loop": loop, "build": build, "n": count}, function(c, a, b, count))
        for count in counts
        for (build, loop), function in functions.items()
    ]
    table = bench.measure(points)
    # Both loops are credited with the flops that the product needs, so rates compare as times do.
    table.insert(1, "gflop_per_s", PRODUCT_FLOPS * table["n"] / table["seconds"] / 1e9)
    bench.notes.append("Only the scalar build has the -fno-tree flags.")
    return table


@experiment()
def blocked_multiply(
    bench: Bench, tile: Any = None, n: Any = (2000, 2048), depth: Any = None
) -> pd.DataFrame:
    """An n x depth matrix times a depth x n one, plain and in square tiles of the result."""
    short = bench.budget.name != "normal"
    if tile is None:
        tile = [32, 128] if short else [16, 32, 64, 128, 512]
    if depth is None:
        depth = 16 if short else 32
    tiles, orders = whole_numbers("tile", tile, 1, 4096), whole_numbers("n", n, 1, 4096)
    depth = whole_number("depth", depth, 1, 4096)
    multiply = bench.build("blocking.c").multiply
    random = np.random.default_rng(0)
    start, left, right = (random.uniform(1, 2, shape) for shape in [(37, 37), (37, 5), (5, 37)])
    for side in (37, 1, 16):
        bench.validate(multiply, [start, left, right, 37, 5, side], {"c": start + left @ right})
    c = bench.array(max(orders) ** 2)
    a, b = (bench.array(max(orders) * depth) for _ in range(2))
    points = [
        Point(
            {"tile": side, "loop": "blocked" if side < order else "plain", "n": order},
            multiply(c, a, b, order, depth, side),
        )
        for order in orders
        for side in sorted({min(side, order) for side in [*tiles, order]})
    ]
    table = bench.measure(points)
    table.insert(1, "gflop_per_s", 2 * depth * table["n"] ** 2 / table["seconds"] / 1e9)
    table.insert(2, "tile_bytes", 8 * table["tile"] ** 2)
    bench.notes.append(f"The depth is {depth}.")
    return table


def _time_chains(bench: Bench, chains: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """A random chase for each row, through its `lines` lines that lie `stride_lines` apart."""
    kernels = chase_kernels(bench)
    line = line_bytes(bench) // POINTER_BYTES
    pool = bench.array(max(c["lines"] * c["stride_lines"] for c in chains) * line, "uint64")
    points = []
    for chain in chains:
        link = kernels.link_random(pool, chain["lines"], chain["stride_lines"] * line)
        points.append(chase_point(bench, kernels, chain, pool, link, chain["lines"]))
    return measure_loads(bench, points)


@experiment()
def associativity(bench: Bench, lines: Any = None, stride: Any = "16KiB") -> pd.DataFrame:
    """Time per load in a chain of a few lines `stride` apart, and with one line of padding.

    The default stride is a multiple of the way size of usual L1 caches, and still short enough
    for the chain to spread over several sets of a TLB.
    """
    counts = whole_numbers("lines", _USUAL_LINES if lines is None else lines, 1, _MOST_LINES)
    stride_lines, remainder = divmod(parse_size(only("stride", stride)), line_bytes(bench))
    if remainder:
        raise InputError(f"stride must be whole lines of {line_bytes(bench)} bytes.")
    chains = [
        {"lines": count, "layout": layout, "stride_lines": stride_lines + padding}
        for count in counts
        for padding, layout in enumerate(("unpadded", "padded"))
    ]
    return _time_chains(bench, chains)


@experiment()
def conflict_strides(bench: Bench, stride_lines: Any = None, lines: Any = 40) -> pd.DataFrame:
    """Time per load in a chain of `lines` lines, against the distance between them in lines."""
    wanted = _STRIDES_IN_LINES if stride_lines is None else stride_lines
    strides = whole_numbers("stride_lines", wanted, 1, 1 << 20)
    counts = whole_numbers("lines", lines, 1, _MOST_LINES)
    return _time_chains(bench, [{"stride_lines": s, "lines": n} for n in counts for s in strides])


@experiment()
def transpose(bench: Bench, n: Any = None) -> pd.DataFrame:
    """Time per element to transpose an n x n matrix, with rows as they are and padded.

    A padded row takes an odd number of lines, so a column passes through every set.
    """
    orders = whole_numbers("n", range(112, 273, 8) if n is None else n, 1, 8192)
    kernel = bench.build("conflicts.c").transpose
    before, matrix = np.random.default_rng(0).uniform(1, 2, (2, 37, 40))
    after = np.hstack([matrix[:, :37].T, before[:, 37:]])
    bench.validate(kernel, [before, matrix, 37, 40], {"out": after})
    line = line_bytes(bench) // 8
    pitches = {
        (order, layout): pitch
        for order in orders
        for layout, pitch in (("unpadded", order), ("padded", (-(-order // line) | 1) * line))
    }
    count = max(order * pitch for (order, _), pitch in pitches.items())
    target, source = bench.array(2 * (count + CARVE_PADDING_BYTES // 8)).carve(2, count)
    points = [
        Point({"n": order, "layout": layout, "pitch": pitch}, kernel(target, source, order, pitch))
        for (order, layout), pitch in pitches.items()
    ]
    table = bench.measure(points)
    table.insert(1, "ns_per_element", table["seconds"] * 1e9 / table["n"] ** 2)
    return table
