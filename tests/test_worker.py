"""The program that a Slurm job runs, here without Slurm."""

import json
import subprocess
import sys

from conftest import started

from labutils.places.slurm import MARK


def test_a_slurm_worker_outlives_an_unforeseen_error():
    requests = [{"task": "compile", "parameters": {"no_such_key": 1}}, {"task": "machine"}]
    command = [sys.executable, "-m", "labutils.places.worker"]
    replies = []
    with started(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        lines = (line.removeprefix(MARK) for line in worker.stdout if line.startswith(MARK))
        assert "job" in next(lines)
        for request in requests:
            print(json.dumps({"request": request, "settings": {}}), file=worker.stdin, flush=True)
            replies.append(json.loads(next(lines)))
    assert "KeyError" in replies[0]["message"] and "machine" in replies[1]["result"]
