"""Clock, latency and bandwidth in one sweep, because models multiply them together."""

import pandas as pd

from labutils.experiments import experiment
from labutils.measure.bench import Bench
from labutils.measure.chase import (
    HOPS,
    TLB_WINDOW,
    chase_kernels,
    chase_point,
    line_bytes,
    random_link,
)
from labutils.measure.clock import clock_ghz, clock_point
from labutils.measure.streams import stream_call, stream_kernel, stream_pool
from labutils.measure.sweep import Point
from labutils.measure.walks import in_slices
from labutils.units import parse_size


@experiment()
def profile(bench: Bench) -> pd.DataFrame:
    """One core's clock rate, and from memory its latency without page walks, read and triad."""
    chase, clock = chase_kernels(bench), clock_point(bench)
    streams = {name: stream_kernel(bench, name, tuned=False) for name in ("read", "triad")}
    size_bytes, line = bench.memory_size(), line_bytes(bench)
    pool = stream_pool(bench, size_bytes)
    clock.labels = labels = {"size_bytes": size_bytes, "line_bytes": line}
    passes = [stream_call(function, name, pool, size_bytes) for name, function in streams.items()]
    points = [clock, *(in_slices(bench, Point(labels, call)) for call, _ in passes)]
    chain = stream_pool(bench, size_bytes) if bench.has_room_for(size_bytes) else pool
    link = random_link(bench, chase, chain, size_bytes // line, TLB_WINDOW)
    hops = chase_point(bench, chase, labels, chain, link, size_bytes // line)
    if chain is pool:  # it overwrites the numbers, so it comes last
        rows = bench.rows(points) + bench.rows([hops])
    else:
        bench.prepare(hops)
        hops.setup = ()
        rows = bench.rows([*points, hops])
    table = pd.DataFrame(rows)
    _, *pass_s, hops_s = table["seconds"]
    gb_per_s = [moved / seconds / 1e9 for (_, moved), seconds in zip(passes, pass_s, strict=True)]
    table.insert(0, "quantity", ["clock_ghz", "read_gb_per_s", "triad_gb_per_s", "latency_ns"])
    table.insert(1, "value", [clock_ghz(clock), *gb_per_s, hops_s * 1e9 / HOPS])
    table.insert(4, "locality_bytes", parse_size(TLB_WINDOW))
    return table
