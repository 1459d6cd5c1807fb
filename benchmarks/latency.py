"""The latency curve against lmbench's lat_mem_rd."""

import glob
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import labutils as lab
from benchmarks.pairs import Row, Rows, Target, alternate, confined_to, peers_pages, skipped
from labutils.machine import detect
from labutils.measure.budget import USUAL_CACHES
from labutils.units import MIB, format_size

_LARGEST_MIB = 512
Run = tuple[float, pd.DataFrame]


def _timed(command: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stderr


def _ours(folder: Path) -> Run:
    """As a command, so that starting Python and allocating count too."""
    sizes = ",".join(map(str, lab.sizes("4KiB", _LARGEST_MIB * MIB)))
    words = ["latency", f"size={sizes}", f"pages={peers_pages()}", "--save", f"{folder}/ours.json"]
    taken_s, _ = _timed([sys.executable, "-m", "labutils", "run", *words])
    return taken_s, lab.load(folder / "ours.json")


def _theirs(program: str, folder: Path) -> Run:
    taken_s, output = _timed([program, "-t", str(_LARGEST_MIB), "64"])
    (folder / "theirs.txt").write_text(output)
    return taken_s, lab.import_results(folder / "theirs.txt")


def _at(runs: list[Run], size_bytes: int) -> list[float]:
    return [
        float(curve["ns_per_load"].iloc[int((curve["size_bytes"] - size_bytes).abs().argmin())])
        for _, curve in runs
    ]


def against_lat_mem_rd(pairs: int) -> Rows:
    debians = glob.glob("/usr/lib/lmbench/bin/*/lat_mem_rd")
    if not (program := shutil.which("lat_mem_rd") or next(iter(debians), None)):
        yield skipped("Latency", "lat_mem_rd is not installed")
        return
    with confined_to(1), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours, theirs = alternate(lambda: _ours(folder), lambda: _theirs(program, folder), pairs)
    caches = USUAL_CACHES | detect().cache_sizes()
    # Powers of two are points of both curves.
    sizes = {
        level: 1 << (caches[level] // part).bit_length() - 1
        for level, part in (("L1", 2), ("L2", 4))
    }
    for level, size_bytes in (sizes | {"memory": _LARGEST_MIB * MIB}).items():
        what = f"Latency, {level} ({format_size(size_bytes)}): `lat_mem_rd -t`"
        yield Row(what, "ns", _at(ours, size_bytes), _at(theirs, size_bytes), Target(0.9, 1.1))
    ours_s, theirs_s = ([taken_s for taken_s, _ in runs] for runs in (ours, theirs))
    what = f"Time for the curve to {_LARGEST_MIB} MiB: `lat_mem_rd -t {_LARGEST_MIB} 64`"
    yield Row(what, "s", ours_s, theirs_s, Target(most=0.1))
