"""What accuracy costs: our sums against the plain SIMD dot, xsum, math.fsum and NumPy."""

import importlib.util
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import labutils as lab
from benchmarks.pairs import Row, Rows, Target, alternate, confined_to, seconds, skipped

_VALUES = 20_000_000


def _dot_ms(methods: list[str], data: str) -> list[float]:
    """The methods take turns on the same arrays."""
    table = lab.run("dot", method=methods, size="memory", data=data)
    return list(1000 * table["seconds"])


def _ms(action: Callable[..., Any], *arguments: Any) -> Callable[[], float]:
    return lambda: 1000 * float(np.median([seconds(action, *arguments) for _ in range(3)]))


def _xsum(values: Any) -> float:
    import xsum

    accumulator = xsum.xsum_large_accumulator()
    xsum.xsum_add(accumulator, values)
    return float(xsum.xsum_round(accumulator))


def dots(pairs: int) -> Rows:
    with confined_to(1):
        runs = [_dot_ms(["simd", "kahan", "exact"], "normal") for _ in range(pairs)]
        plain, kahan, exact = zip(*runs, strict=True)
        yield Row("SIMD Kahan dot: plain SIMD dot", "ms", kahan, plain, Target(most=1.05))
        yield Row("Exact dot: plain SIMD dot", "ms", exact, plain, Target(most=1.25))
        # On wide data the plain dot meets subnormals, which would flatter the exact one.
        wide = alternate(
            lambda: _dot_ms(["exact"], "wide")[0], lambda: _dot_ms(["simd"], "normal")[0], pairs
        )
        yield Row("Exact dot, all exponents: plain SIMD dot", "ms", *wide, Target(most=4))
        rows = np.random.default_rng(0).standard_normal((2, lab.memory_size() // 16))
        x, y = (row.copy() for row in rows)
        ours = _ms(lab.exact_dot, x, y)
        results = alternate(ours, lambda: _dot_ms(["simd"], "normal")[0], pairs)
        what = "`lab.exact_dot` on NumPy arrays: plain SIMD dot"
        yield Row(what, "ms", *results, Target(most=1.25))
        what = "`lab.exact_dot`: arrays a power of two apart, over separate ones"
        yield Row(what, "ms", *alternate(_ms(lab.exact_dot, *rows), ours, pairs))
        yield Row("`lab.exact_dot`: `np.dot`", "ms", *alternate(ours, _ms(np.dot, x, y), pairs))


def sums(pairs: int) -> Rows:
    values = np.random.default_rng(0).standard_normal(_VALUES)
    peers: dict[str, tuple[Callable[[], float], Target]] = {
        "xsum's large accumulator": (_ms(_xsum, values), Target(most=0.5)),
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
            results = alternate(_ms(lab.exact_sum, values), peer, pairs)
            yield Row(f"`lab.exact_sum`: {name}", "ms", *results, target)
