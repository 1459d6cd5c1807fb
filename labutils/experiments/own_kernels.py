"""Timing any C function. `lab.sweep` and the exercises write these parameters."""

from typing import Any

import numpy as np
import pandas as pd

from labutils.experiments import experiment
from labutils.measure.bench import Bench
from labutils.measure.counters import with_counts
from labutils.measure.sweep import Point
from labutils.native import build, compiler
from labutils.native.calls import Buffer

_STAGGER_BYTES = 576  # nine lines, so that arrays do not start in the same cache set


@experiment()
def own_kernels(
    bench: Bench,
    variants: list[dict[str, Any]],
    cases: list[dict[str, Any]],
    threads: Any = 1,
    time_limit_s: float = 10,
    counters: Any = False,
) -> pd.DataFrame:
    """Each variant on each case. Several threads each run a copy on arrays of their own."""
    libraries = [bench.load(build.build(v["source"], v["flags"])) for v in variants]
    if len({tuple(v["flags"]) for v in variants}) > 1:
        bench.flags = list(compiler.find().flags)
        added = (f"{' '.join(v['flags'])} for {v['label']}" for v in variants if v["flags"])
        bench.notes.append(f"Further flags: {'; '.join(added)}.")
    counts = bench.thread_counts(threads)
    bench.use_cores(max(counts))
    buffers = [_allocate(bench, cases, thread) for thread in range(max(counts))]
    bench.time_limit_s = time_limit_s
    points = []
    for case in cases:
        own = [[_argument(a, n, mine) for n, a in enumerate(case["arguments"])] for mine in buffers]
        arrays = {a.address: a.size_bytes for a in own[0] if isinstance(a, Buffer)}
        for count in counts:
            for variant, library in zip(variants, libraries, strict=True):
                function = getattr(library, variant["function"])
                labels = {"variant": variant["label"], **case["labels"], "threads": count}
                labels["size_bytes"] = sum(arrays.values()) * count
                points.append(Point(labels, [function(*arguments) for arguments in own[:count]]))
    table = bench.measure(points)
    table.insert(table.columns.get_loc("seconds"), "ns_per_call", table["seconds"] * 1e9)  # type: ignore[arg-type]
    return with_counts(bench, table, points, counters)


def _key(argument: Any, position: int) -> object:
    """Cases share a buffer when they describe the same kind of array in the same position."""
    if isinstance(argument, np.ndarray):
        return id(argument)
    return (position, *(value for name, value in argument.items() if name != "count"))


def _allocate(bench: Bench, cases: list[dict[str, Any]], thread: int) -> dict[object, Buffer]:
    largest: dict[object, Any] = {}
    for case in cases:
        for position, argument in enumerate(case["arguments"]):
            if isinstance(argument, np.ndarray | dict):
                known = largest.setdefault(_key(argument, position), argument)
                if isinstance(argument, dict) and argument["count"] > known["count"]:
                    largest[_key(argument, position)] = argument
    buffers = {}
    for number, (key, wanted) in enumerate(largest.items()):
        offset_bytes = number * _STAGGER_BYTES % 4096
        if isinstance(wanted, np.ndarray):
            buffer = bench.array(wanted.size, wanted.dtype.name, None, "huge", offset_bytes)
            bench.fill(buffer, 0, first_thread=thread)
            bench.write(buffer, wanted)
        else:
            if wanted["offset_bytes"] is not None:
                offset_bytes = wanted["offset_bytes"]
            buffer = bench.array(
                wanted["count"], wanted["dtype"], None, wanted["pages"], offset_bytes
            )
            if wanted["fill"] is not None:
                bench.fill(buffer, wanted["fill"], first_thread=thread)
        buffers[key] = buffer
    return buffers


def _argument(argument: Any, position: int, buffers: dict[object, Buffer]) -> Any:
    if isinstance(argument, dict):
        return buffers[_key(argument, position)][: argument["count"]]
    return buffers[id(argument)] if isinstance(argument, np.ndarray) else argument
