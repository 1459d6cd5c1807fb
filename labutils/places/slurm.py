"""Serving requests on a compute node: one `srun` job answers them all, a line of JSON each."""

import atexit
import contextlib
import os
import queue
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import asdict
from typing import Any

from labutils import errors, settings
from labutils.errors import JobError
from labutils.measure.workspace import Progress
from labutils.places.request import Request, from_json, to_json

MARK = "labutils> "  # a site's prolog may print to the same stream
_SENT_SETTINGS = ("budget", "max_threads", "max_memory", "fresh", "cflags", "turns", "turns_dir")
_STATE_INTERVAL_S = 2.0  # squeue is a load on a shared controller
_ENDINGS = {
    "TIMEOUT": "It reached its time limit: raise slurm_time.",
    "OUT_OF_MEMORY": "It ran out of memory: raise slurm_memory.",
}


def srun_options(chosen: settings.Settings) -> list[str]:
    options = ["--nodes=1", "--ntasks=1", f"--time={chosen.slurm_time}"]
    named = {
        "partition": chosen.slurm_partition,
        "account": chosen.slurm_account,
        "mem": chosen.slurm_memory,
    }
    options += [f"--{name}={value}" for name, value in named.items() if value]
    if chosen.slurm_exclusive:
        return [*options, "--exclusive", "--cpu-bind=none"]
    return [*options, f"--cpus-per-task={chosen.slurm_cpus}"]


class _Job:
    def __init__(self, options: list[str]) -> None:
        if not shutil.which("srun"):
            raise JobError('srun is not on the PATH. Load Slurm\'s module, or use where="here".')
        self.options = options
        self._name = f"labutils-{secrets.token_hex(4)}"
        self._id = ""
        self._complaints = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._lines: queue.Queue[str | None] = queue.Queue()
        # Inside an allocation srun would make a step of it, and ignore our options.
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith("SLURM") or k == "SLURM_CONF"
        }
        worker = [sys.executable, "-P", "-m", "labutils.places.worker"]
        self._srun = subprocess.Popen(
            ["srun", f"--job-name={self._name}", "--export=ALL", *options, *worker],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            env=environment,
            errors="replace",
            start_new_session=True,
        )
        self._ready = False
        self.left_idle = False
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._srun.stdout
        with self._srun.stdout as stream:
            for line in stream:
                if line.startswith(MARK + '{"idle"'):
                    self.left_idle = True
                elif line.startswith(MARK) and line.endswith("\n"):
                    self._lines.put(line.removeprefix(MARK))
        self._lines.put(None)

    @property
    def ended(self) -> bool:
        return self.left_idle or self._srun.poll() is not None

    def ask(self, message: dict[str, Any], progress: Progress) -> dict[str, Any]:
        """The worker's last reply to a message: a result or an error."""
        if not self._ready:
            self._id, self._ready = self._next_reply(progress)["job"], True
        assert self._srun.stdin
        with contextlib.suppress(BrokenPipeError):  # the reason comes with the next reply
            print(to_json(message), file=self._srun.stdin, flush=True)
        while "progress" in (reply := self._next_reply(progress)):
            progress(f"Slurm job {self._id} RUNNING, {reply['progress']}", reply["done"])
        return reply

    def _next_reply(self, progress: Progress) -> dict[str, Any]:
        asked_at, state = time.monotonic() - _STATE_INTERVAL_S + 0.5, "submitted"
        while True:
            with contextlib.suppress(queue.Empty):
                if (line := self._lines.get(timeout=0.2)) is None:
                    raise JobError(self._reason_for_ending())
                return from_json(line)
            if not self._ready:
                if time.monotonic() - asked_at > _STATE_INTERVAL_S:
                    asked_at, state = time.monotonic(), self._state("%i %T (%R)") or state
                progress(f"Slurm job {state}", None)

    def _state(self, layout: str) -> str:
        return _slurm(
            "squeue", "--noheader", "--states=all", f"--name={self._name}", f"--format={layout}"
        )

    def _reason_for_ending(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._srun.wait(10)
        self._complaints.seek(0)
        said = [line for line in self._complaints.read().splitlines() if line.strip()][-6:]
        state = self._state("%i ended as %T (%r)")
        ending = "TIMEOUT" if any("TIME LIMIT" in line for line in said) else state
        advice = next((text for name, text in _ENDINGS.items() if name in ending), "")
        if not state:
            return "\n".join(["Slurm rejected the job. Check the slurm_ settings. It said:", *said])
        state = re.sub(r" \(None\)", "", state)
        return "\n".join([f"Slurm job {state}. {advice} Run the cell again for a new job.", *said])

    def cancel(self) -> None:
        if self._srun.poll() is None:
            _slurm("scancel", *([self._id] if self._id else [f"--name={self._name}"]))
            self._srun.terminate()  # in case it had not yet been queued
            threading.Thread(target=self._srun.wait, daemon=True).start()
        assert self._srun.stdin
        with contextlib.suppress(BrokenPipeError):
            self._srun.stdin.close()
        self._complaints.close()


def _slurm(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""


_job: _Job | None = None


@atexit.register
def release() -> None:
    """Give the compute node back."""
    global _job
    job, _job = _job, None
    if job:
        job.cancel()


def serve(request: Request, progress: Progress) -> dict[str, Any]:
    global _job
    chosen = settings.current()
    if _job and (_job.ended or _job.options != srun_options(chosen)):
        release()
    _job = _job or _Job(srun_options(chosen))
    sent = {name: value for name, value in asdict(chosen).items() if name in _SENT_SETTINGS}
    try:
        reply = _job.ask({"request": vars(request), "settings": sent}, progress)
    except BaseException:  # Interrupt included
        release()
        raise
    if "error" in reply:
        raise errors.rebuilt(reply["error"], reply["message"])
    result: dict[str, Any] = reply["result"]
    return result
