"""A crowd of simulated students, to see what sharing this host does to their numbers.

Run as a module, this is one student: it gets ready, waits for a line of input, then measures.
"""

import contextlib
import json
import os
import sys
import tempfile
from subprocess import PIPE, Popen
from typing import Any

import pandas as pd

from labutils import settings
from labutils.errors import InputError, LabError
from labutils.machine import thread_caps
from labutils.measure.chase import TLB_WINDOW
from labutils.places import running
from labutils.store import tables


def _measure() -> dict[str, Any]:
    latency = running.run("latency", size="memory", locality=TLB_WINDOW)
    bandwidth = running.run("bandwidth", size="memory")
    both = [tables.provenance(table) for table in (latency, bandwidth)]
    return {
        "user_id": os.getuid(),
        "ns_per_load": latency["ns_per_load"].item(),
        "gb_per_s": bandwidth["gb_per_s"].item(),
        "disturbed": sum(t["verdict"].item() == tables.DISTURBED for t in (latency, bandwidth)),
        "longest_wait_s": max(facts["waited_s"] for facts in both),
        "exclusive_s": sum(facts["exclusive_s"] for facts in both),
        "notes": " ".join(note for facts in both for note in facts["notes"]),
    }


def _be_a_student() -> None:
    settings.use(work_dir="")  # or its measurements would replace a real reader's
    # Compile first, as a real class has by its second experiment.
    for name in ("latency", "bandwidth"):
        running.run(name, size="4KiB")
    print("ready", flush=True)
    for line in sys.stdin:
        os.environ["LABUTILS_TURNS"] = line.strip()
        print(json.dumps(_measure()), flush=True)


class Crowd(contextlib.ExitStack):
    """Student processes, which all end when the `with` block does."""

    def __init__(self) -> None:
        super().__init__()
        self._students: list[Popen[str]] = []

    def add_student(self, user: str | None) -> None:
        """Start one and wait until it is ready: thirty compilers would swamp a login node."""
        env = os.environ | thread_caps.CAPS
        env |= {"LABUTILS_BUDGET": "class", "LABUTILS_FRESH": "true", "LABUTILS_WHERE": "here"}
        options: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "text": True, "cwd": "/"}
        if user:
            import pwd

            try:
                account = pwd.getpwnam(user)
            except KeyError:
                raise InputError(f"There is no user {user!r} on this host.") from None
            if os.geteuid() != 0:
                raise InputError("Only root can start students as other users. Leave out --users.")
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            env |= {"HOME": account.pw_dir, "XDG_CACHE_HOME": ""}
        complaints = self.enter_context(tempfile.TemporaryFile("a+"))  # noqa: SIM115
        student = Popen([sys.executable, "-m", __name__], stderr=complaints, env=env, **options)
        self.enter_context(student)
        self.callback(student.kill)
        student.stderr = complaints
        self._students.append(student)
        _hear(student)

    def measure(self, turns: bool, students: int | None = None) -> pd.DataFrame:
        """One row for each of the first `students`, who all start at once."""
        chosen = self._students[:students]
        for student in chosen:
            print(turns, file=student.stdin, flush=True)
        return pd.DataFrame([json.loads(_hear(student)) for student in chosen])


def _hear(student: Popen[str]) -> str:
    assert student.stdout and student.stderr
    if line := student.stdout.readline():
        return str(line)
    student.stderr.seek(0)
    raise LabError(f"A simulated student failed:\n{student.stderr.read()[-600:]}")


if __name__ == "__main__":
    _be_a_student()
