"""How often points are marked disturbed: on a quiet core, beside a rival, and under a quota."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence

import pandas as pd

from benchmarks.pairs import Row, Rows, confined_to, skipped
from benchmarks.quota import limited_group
from labutils.store.tables import DISTURBED

_SWEEP = ["bandwidth", "size=16KiB,128KiB,2MiB,16MiB,128MiB", "--json"]


def _sweeps(runs: int, prefix: Sequence[str] = ()) -> pd.DataFrame:
    command = [*prefix, sys.executable, "-m", "labutils", "run", *_SWEEP]
    outputs = (subprocess.run(command, capture_output=True, check=True) for _ in range(runs))
    return pd.DataFrame([row for done in outputs for row in json.loads(done.stdout)])


def _marked(what: str, points: pd.DataFrame) -> Row:
    share = 100 * (points["verdict"] == DISTURBED).mean()
    return Row(f"Points marked disturbed, of {len(points)}: {what}", "%", [share])


@contextlib.contextmanager
def _rival() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def rates(runs: int) -> Rows:
    with confined_to(1):
        quiet = _sweeps(runs)
        yield _marked("quiet", quiet)
        by_size = quiet.groupby("size_bytes")["gb_per_s"]
        spreads = 100 * by_size.std() / by_size.mean()
        yield Row("Quiet run-to-run standard deviation, over five sizes", "%", spreads.tolist())
        with _rival():
            yield _marked("a rival on the core", _sweeps(runs))
        limits = {"cpu.cfs_quota_us": "50000", "cpu.max": "50000 100000"}
        with limited_group("cpu", limits) as prefix:
            what = "a quota of half a CPU"
            yield _marked(what, _sweeps(runs, prefix)) if prefix else skipped(what, "needs root")
