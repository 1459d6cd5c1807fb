"""Clock, latency and bandwidth in one run, because models multiply them together."""

import pandas as pd

from labutils.experiments import experiment
from labutils.measure.bench import Bench
from labutils.measure.chase import HOPS, POINTER_BYTES, chase_kernels, chase_point, line_bytes
from labutils.measure.clock import clock_ghz, clock_point
from labutils.measure.streams import stream_call, stream_kernel, stream_pool
from labutils.measure.sweep import Point


@experiment()
def profile(bench: Bench) -> pd.DataFrame:
    """One core's clock rate, and its latency, read and triad bandwidth from memory."""
    chase, clock = chase_kernels(bench), clock_point(bench)
    streams = {name: stream_kernel(bench, name, tuned=False) for name in ("read", "triad")}
    size_bytes, line = bench.memory_size(), line_bytes(bench)
    pool = stream_pool(bench, size_bytes)
    clock.labels = labels = {"size_bytes": size_bytes, "line_bytes": line}
    passes = [stream_call(function, name, pool, size_bytes) for name, function in streams.items()]
    rates = bench.measure([clock, *(Point(labels, call) for call, _ in passes)])
    gb_per_s = [moved_bytes for _, moved_bytes in passes] / rates["seconds"].iloc[1:] / 1e9
    # The chain overwrites the numbers, so it comes last.
    link = chase.link_random(pool, size_bytes // line, line // POINTER_BYTES)
    hops = bench.measure([chase_point(bench, chase, labels, pool, link, size_bytes // line)])
    table = pd.concat([rates, hops], ignore_index=True)
    table.insert(0, "quantity", ["clock_ghz", "read_gb_per_s", "triad_gb_per_s", "latency_ns"])
    table.insert(1, "value", [clock_ghz(clock), *gb_per_s, hops["seconds"].item() * 1e9 / HOPS])
    return table
