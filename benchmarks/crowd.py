"""What 30 students on this host do to each other's numbers."""

import json
import subprocess
import sys

from benchmarks.pairs import Row, Rows, Target, skipped

_STUDENTS, _ROUNDS = 30, 3


def against_solo(_pairs: int) -> Rows:
    words = ["rehearse", str(_STUDENTS), f"--rounds={_ROUNDS}", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "labutils", *words], capture_output=True, text=True
    )
    if done.returncode:
        yield skipped(f"{_STUDENTS} students", done.stderr.strip().splitlines()[-1])
        return
    _, crowd, _ = json.loads(done.stdout)["summary"]
    for name in ("bandwidth", "latency"):
        what = f"{_STUDENTS} students' median {name} over solo, in {_ROUNDS} alternations"
        yield Row(what, "", [crowd[f"{name} / solo"]], (), Target(0.9, 1.1))
    yield Row("Their longest wait for one experiment", "s", [crowd["longest wait (s)"]])
