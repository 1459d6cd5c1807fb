"""What accuracy costs: our sums against np.dot, the plain SIMD dot, xsum, math.fsum and np.sum."""

import importlib.util
import math
import multiprocessing
import os
import statistics
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest import mock

import numpy as np

import labutils as lab
from benchmarks.pairs import Row, Rows, Target, alternate, confined_to, seconds, skipped
from labutils.sums.inputs import Doubles

_VALUES = 20_000_000
_SHORT_TERMS = 100
_BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def _ms(action: Callable[..., Any], *arguments: Any) -> Callable[[], float]:
    return lambda: 1000 * statistics.median(seconds(action, *arguments) for _ in range(3))


def _us(dot: Callable[..., Any], x: Doubles, y: Doubles) -> Callable[[], float]:
    """For calls too short to time alone."""
    timer, calls = timeit.Timer("dot(x, y)", globals={"dot": dot, "x": x, "y": y}), 500
    return lambda: 1e6 * statistics.median(timer.repeat(5, calls)) / calls


def _xsum(values: Any) -> float:
    import xsum

    accumulator = xsum.xsum_large_accumulator()
    xsum.xsum_add(accumulator, values)
    return float(xsum.xsum_round(accumulator))


def _normal_rows(terms: int) -> Doubles:
    return np.random.default_rng(0).standard_normal((2, terms))


def _any_finite_rows(terms: int) -> Doubles:
    """Either sign, any mantissa and any finite exponent, as the `dot` experiment's wide data."""
    random, infinity_bits = np.random.default_rng(0), 0x7FF << 52
    rows = random.integers(0, infinity_bits, (2, terms)).view(np.float64)
    return np.negative(rows, out=rows, where=random.integers(0, 2, rows.shape, np.bool_))


def _apart(rows: Doubles) -> tuple[Doubles, Doubles]:
    return rows[0].copy(), rows[1].copy()


def _against_np_dot(pairs: int, memory_terms: int, l2_terms: int) -> list[Row]:
    def row(what: str, unit: str, most: float, *sides: Callable[[], float]) -> Row:
        ours, theirs = sides
        ours(), theirs()  # the first call builds
        return Row(what, unit, *alternate(ours, theirs, pairs), Target(most=most))

    together = _normal_rows(memory_terms)
    x, y = _apart(together)
    exact, plain = _ms(lab.exact_dot, x, y), _ms(np.dot, x, y)
    rows = [
        row("`lab.exact_dot`, memory: `np.dot`", "ms", 0.95, exact, plain),
        row("`lab.kahan_dot`, memory: `np.dot`", "ms", 0.95, _ms(lab.kahan_dot, x, y), plain),
    ]
    terms = 1 << memory_terms.bit_length() - 1
    what = "`lab.exact_dot`: arrays a power of two apart, over separate ones"
    near = _ms(lab.exact_dot, *together.ravel()[: 2 * terms].reshape(2, terms))
    rows.append(row(what, "ms", 1.15, near, _ms(lab.exact_dot, x[:terms], y[:terms])))
    del together, near
    # np.dot keeps the normal data: subnormals would slow it, and flatter the exact dot.
    wide = _ms(lab.exact_dot, *_apart(_any_finite_rows(memory_terms)))
    rows.append(row("`lab.exact_dot`, memory, all exponents: `np.dot`", "ms", 2, wide, plain))
    for where, terms, most in (("L2", l2_terms, 2.5), (f"{_SHORT_TERMS} terms", _SHORT_TERMS, 5)):
        x, y = _apart(_normal_rows(terms))
        sides = _us(lab.exact_dot, x, y), _us(np.dot, x, y)
        rows.append(row(f"`lab.exact_dot`, {where}: `np.dot`", "µs", most, *sides))
    return rows


def _with_best_blas(measure: Callable[..., list[Row]], *arguments: Any) -> list[Row]:
    """OpenBLAS reads its settings as it loads, so this takes a new process."""
    settings = {name: value for name, value in os.environ.items() if name not in _BLAS_OVERRIDES}
    with (
        mock.patch.dict(os.environ, settings | {"OPENBLAS_NUM_THREADS": "1"}, clear=True),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(measure, *arguments).result()


def _in_c(methods: list[str], size: str, runs: int, per_second: float) -> list[tuple[float, ...]]:
    """Each method's times. The lessons' kernels take turns on the same arrays."""
    tables = (lab.run("dot", method=methods, size=size) for _ in range(runs))
    return list(zip(*(per_second * table["seconds"] for table in tables), strict=True))


def dots(pairs: int) -> Rows:
    with confined_to(1):
        l2_bytes = int(lab.run("dot", size="L2")["size_bytes"].item())
        yield from _with_best_blas(_against_np_dot, pairs, lab.memory_size() // 16, l2_bytes // 16)
        plain, exact = _in_c(["simd", "exact"], "L1", pairs, 1e9)
        yield Row("Exact dot in C, L1: plain SIMD dot", "ns", exact, plain, Target(most=4))
        plain, kahan, exact = _in_c(["simd", "kahan", "exact"], "memory", pairs, 1e3)
        for name, times, most in (("Kahan", kahan, 1.05), ("exact", exact, 1.25)):
            what = f"The lessons' {name} dot in C, memory: plain SIMD dot"
            yield Row(what, "ms", times, plain, Target(most=most))


def sums(pairs: int) -> Rows:
    values = np.random.default_rng(0).standard_normal(_VALUES)

    def speed(time_ms: Callable[[], float]) -> Callable[[], float]:
        return lambda: values.nbytes / time_ms() / 1e6

    peers: dict[str, tuple[Callable[[], float], Target]] = {
        "xsum's large accumulator": (_ms(_xsum, values), Target(least=4)),
        "`math.fsum`": (lambda: 1000 * seconds(math.fsum, values), Target()),
        "`np.sum`": (_ms(np.sum, values), Target()),
    }
    if not importlib.util.find_spec("xsum"):
        del peers["xsum's large accumulator"]
        yield skipped("`lab.exact_sum`", "xsum is not installed")
    if lab.exact_sum(values) != math.fsum(values):
        raise RuntimeError("exact_sum and math.fsum disagree.")
    with confined_to(1):
        for name, (peer, target) in peers.items():
            results = alternate(speed(_ms(lab.exact_sum, values)), speed(peer), pairs)
            yield Row(f"`lab.exact_sum`: {name}", "GB/s", *results, target)
