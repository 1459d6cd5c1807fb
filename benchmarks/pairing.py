"""What paired samples resolve, and whether the models' inputs hold still."""

import statistics
import time

import numpy as np

import labutils as lab
from benchmarks.pairs import Row, Rows, Target, alternate
from labutils.measure.bench import Bench
from labutils.measure.budget import CACHE_MULTIPLE
from labutils.measure.streams import stream_call, stream_kernel, stream_pool
from labutils.measure.sweep import Point
from labutils.measure.walks import in_slices
from labutils.models.estimates import Estimate
from labutils.units import KIB, format_size

_PLANTED = 1.04
_TRIALS, _TWINS, _PROFILES = 10, 40, 7


def _planted(where: str, count: int) -> Rows:
    read, longer = lab.shipped("read.c").read_plain, round(count * _PLANTED)
    calls = {
        "usual": (read, (lab.Array(count), count)),
        "longer": (read, (lab.Array(longer), longer)),
    }
    found, ratios, waits_s = 0, [], []
    for _ in range(_TRIALS):
        start_s = time.perf_counter()
        race = lab.compare(calls, same_result=False)
        waits_s.append(time.perf_counter() - start_s)
        found += race.low > 1 and waits_s[-1] <= 3
        ratios.append(race.ratio)
    what = f"`lab.compare` finds 4% more work within 3 s, {where}"
    yield Row(what, f"of {_TRIALS}", [found], (), Target(least=9))
    yield Row(f"Its ratio, {where}", "", ratios)
    yield Row(f"Its wait, {where}", "s", waits_s)


def _twins(count: int, trials: int, own_arrays: bool) -> int:
    read = lab.shipped("read.c").read_plain
    arrays = [np.full(count, 1.5) if own_arrays else lab.Array(count) for _ in "ab"]
    calls = {name: (read, (x, count)) for name, x in zip("ab", arrays, strict=True)}
    races = [lab.compare(calls, same_result=False) for _ in range(trials)]
    return sum(not race.low <= 1 <= race.high for race in races)


def compare(_pairs: int) -> Rows:
    # Multiples of 25, so that 4% more is whole passes of the loop too.
    machine, in_cache = lab.this_machine(), 25 * KIB
    least_bytes = CACHE_MULTIPLE * machine.cache_bytes_in_use(machine.allowed_cpus[:1])
    largest = lab.memory_size(copies=2) // 8 // 25 * 24
    in_memory = min(least_bytes // 8 or largest, largest)
    for count in dict.fromkeys((in_cache, in_memory, largest)):
        where = "in cache" if count == in_cache else "from memory"
        yield from _planted(f"{where} ({format_size(8 * count)})", count)
    cases = [(n, own) for n in (in_cache, in_memory) for own in (False, True)]
    alarms = sum(_twins(n, _TWINS // len(cases), own) for n, own in cases)
    what = "False alarms between twins: in cache and from memory, on one array and on two"
    yield Row(what, f"of {_TWINS}", [alarms], (), Target(most=_TWINS / 20))


def latency(pairs: int) -> Rows:
    latencies_ns = [lab.profile(fresh=True).latency_ns for _ in range(_PROFILES)]
    middle_ns = statistics.median(latencies_ns)
    yield Row("Profile latency", "ns", latencies_ns)
    worst = 100 * max(abs(ns / middle_ns - 1) for ns in latencies_ns)
    yield Row(f"The worst of {_PROFILES} from their median", "%", [worst], (), Target(most=10))
    misses = []
    for _ in range(pairs):
        profile, chains = lab.profile(fresh=True), lab.run("parallel_chains", chains=[1, 2, 3, 4])
        line = chains["chains"] * profile.line_bytes / profile.latency_ns
        misses.append(100 * (chains["gb_per_s"] / line - 1).abs().max())
    what = f"Little's Law from the profile against 1 to 4 chains, the worst of {pairs} runs"
    yield Row(what, "%", [max(misses)], (), Target(most=10))

    def chase_ns(locality: str | None) -> float:
        return float(lab.run("latency", size="memory", locality=locality)["ns_per_load"].item())

    # A prefetcher would gain far less in the larger window, which is beyond its reach.
    for other, name in (("4MiB", "4 MiB windows"), (None, "no windows")):
        times = alternate(lambda: chase_ns("256KiB"), lambda other=other: chase_ns(other), pairs)  # type: ignore[misc]
        yield Row(f"A hop in 256 KiB windows, against {name}", "ns", *times)


def slices(_pairs: int) -> Rows:
    """Slices must give what whole passes do, whatever ran before them."""
    with Bench() as bench:
        kinds = [("read", "normal"), ("triad", "normal"), ("triad", "streaming")]
        functions = [stream_kernel(bench, *kind) for kind in kinds]
        pool = stream_pool(bench, size_bytes := bench.memory_size())
        points = []
        for (name, _), function in zip(kinds, functions, strict=True):
            call, labels = (
                stream_call(function, name, pool, size_bytes)[0],
                {"size_bytes": size_bytes},
            )
            points += [Point(labels, call), in_slices(bench, Point(labels, call))]
        times = list(map(Estimate.of, bench.rows(points)))
    for (name, stores), whole, sliced in zip(kinds, times[::2], times[1::2], strict=True):
        what = f"Time in slices over whole passes: {name}, {stores} stores (95% interval)"
        yield Row(what, "", (sliced / whole).interval())
