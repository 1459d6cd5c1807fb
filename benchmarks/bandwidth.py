"""Streaming kernels against likwid-bench, and the gains of huge pages and the prefetch ladder."""

import functools
import math
import os
import re
import shutil
import statistics
import subprocess
from collections.abc import Callable
from typing import Any

import labutils as lab
from benchmarks.pairs import PARITY, Row, Rows, Target, alternate, confined_to, peers_pages, skipped
from labutils.machine import detect

_RUN_S = 0.15
# Ours: the experiment, its keys, and the stem of likwid's kernels that count the same bytes.
_KERNELS: dict[str, tuple[str, dict[str, Any], str]] = {
    "Read": ("bandwidth", {"kernel": "read"}, "load(_mem)?"),
    "Triad": ("bandwidth", {"kernel": "triad"}, "stream"),
    "Streaming triad": ("bandwidth", {"kernel": "triad", "stores": "streaming"}, "stream_mem"),
    "Dot": ("dot", {"method": "simd"}, "ddot"),
}
_CASES = [
    ("Read", "memory", 1, 1.15),
    *((name, "memory", n, PARITY) for name in ("Triad", "Streaming triad") for n in (1, 2)),
    ("Dot", "memory", 1, PARITY),
    *((name, level, 1, 0.9) for name in ("Read", "Triad") for level in ("L1", "L2")),
    ("Dot", "L1", 1, PARITY),
    ("Dot", "L2", 1, 0.9),
]


def _ours(name: str, **keys: Any) -> Callable[[], float]:
    experiment, fixed, _ = _KERNELS[name]
    return lambda: float(lab.run(experiment, **fixed, **keys)["gb_per_s"].item())


def _likwid(kernel: str, size_kb: int, threads: int, passes: int) -> float:
    """GB/s, or 0 if this CPU cannot run the kernel."""
    command = ["likwid-bench", "-t", kernel, "-w", f"N:{size_kb}kB:{threads}", "-i", str(passes)]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    if not (rate := re.search(r"MByte/s:\s+([\d.]+)", output)):
        return 0.0
    cpus = set(map(int, re.findall(r"Thread \d+ running on hwthread (\d+)", output)))
    if cpus != os.sched_getaffinity(0):
        raise RuntimeError(f"likwid-bench ran on CPUs {cpus}, and not on ours.")
    return float(rate[1]) / 1000


def _fastest_kernel(stem: str, run: Callable[[str], float]) -> str:
    listing = subprocess.run(["likwid-bench", "-a"], capture_output=True, text=True).stdout
    pattern = rf"(?m)^\s*({stem}(?:_(?:sse|avx|neon|sve)\d*)?(?:_fma)?) "
    rates = {match[1]: [run(match[1])] for match in re.finditer(pattern, listing)}
    best = max((rate for (rate,) in rates.values()), default=0)
    close = [name for name, (rate,) in rates.items() if rate > 0 and rate >= 0.85 * best]
    if len(close) > 1:  # one run cannot tell them apart
        for name in close * 2:
            rates[name].append(run(name))
    return max(close, key=lambda name: statistics.median(rates[name]), default="")


def against_likwid(pairs: int) -> Rows:
    if not shutil.which("likwid-bench"):
        yield skipped("Read, triad and dot", "likwid-bench is not installed")
        return
    for name, level, threads, least in _CASES:
        what = f"{name}, {level}, {threads} threads" if threads > 1 else f"{name}, {level}"
        if threads > min(detect().usable_cpus or 1, len(detect().allowed_cores())):
            yield skipped(what, "too few cores")
            continue
        with confined_to(threads):
            experiment, keys, stem = _KERNELS[name]
            trial = lab.run(experiment, **keys, size=level, threads=threads).iloc[0]
            size_kb, passes = int(trial["size_bytes"]) // 1000, math.ceil(_RUN_S / trial["seconds"])
            likwid = functools.partial(_likwid, size_kb=size_kb, threads=threads, passes=passes)
            if not (kernel := _fastest_kernel(stem, likwid)):
                yield skipped(what, "likwid-bench has no such kernel for this CPU")
                continue
            ours = _ours(name, size=size_kb * 1000, threads=threads, pages=peers_pages())
            results = alternate(ours, functools.partial(likwid, kernel), pairs)
        yield Row(f"{what}: `{kernel}`", "GB/s", *results, Target(least))


def gains(pairs: int) -> Rows:
    with confined_to(1):
        ladders = [lab.run("prefetch_ladder")["gb_per_s"].tolist() for _ in range(pairs)]
        top, first = ([ladder[rung] for ladder in ladders] for rung in (-1, 0))
        yield Row("Prefetch ladder: top rung over first", "GB/s", top, first, Target(2.13))
        for name in ("Read", "Triad"):
            huge, small = (_ours(name, size="memory", pages=pages) for pages in ("huge", "small"))
            results = alternate(huge, small, pairs)
            yield Row(f"{name}, memory: huge over small pages", "GB/s", *results)
