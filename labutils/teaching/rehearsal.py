"""A crowd of simulated students, to see what sharing this host does to their numbers.

Run as a module, this is one student: it gets ready, waits for a line of input, then measures.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import pandas as pd

from labutils.errors import InputError, LabError
from labutils.machine import thread_caps
from labutils.places import running
from labutils.store import tables


def _measure() -> dict[str, Any]:
    latency = running.run("latency", size="memory")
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
    # Compile first, as a real class has by its second experiment.
    for name in ("latency", "bandwidth"):
        running.run(name, size="4KiB")
    print("ready", flush=True)
    for line in sys.stdin:
        os.environ["LABUTILS_TURNS"] = line.strip()
        print(json.dumps(_measure()), flush=True)


class Crowd:
    """Student processes, as this user or, for root, as each of `users` in turn."""

    def __init__(self, students: int, users: Sequence[str] = ()) -> None:
        self._stack = contextlib.ExitStack()
        self._students: list[subprocess.Popen[str]] = []
        try:
            for number in range(
                students
            ):  # one at a time: thirty compilers would swamp a login node
                self._students.append(self._start(users[number % len(users)] if users else None))
                self._hear(self._students[-1])
        except BaseException:
            self.close()
            raise

    def measure(self, turns: bool, students: int | None = None) -> pd.DataFrame:
        """One row for each of the first `students`, who all start at once."""
        for student in self._students[:students]:
            assert student.stdin
            print(turns, file=student.stdin, flush=True)
        return pd.DataFrame(
            [json.loads(self._hear(student)) for student in self._students[:students]]
        )

    def close(self) -> None:
        self._stack.close()

    def _start(self, user: str | None) -> "subprocess.Popen[str]":
        variables = thread_caps.CAPS | {
            "LABUTILS_BUDGET": "class",
            "LABUTILS_FRESH": "true",
            "LABUTILS_WHERE": "here",
        }
        identity: dict[str, Any] = {}
        if user:
            import pwd

            try:
                account = pwd.getpwnam(user)
            except KeyError:
                raise InputError(f"There is no user {user!r} on this host.") from None
            if os.geteuid() != 0:
                raise InputError("Only root can start students as other users. Leave out --users.")
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            variables |= {"HOME": account.pw_dir, "XDG_CACHE_HOME": ""}
        environment = {k: v for k, v in os.environ.items() if k != "LABUTILS_WORK_DIR"} | variables
        complaints = self._stack.enter_context(tempfile.TemporaryFile("a+"))  # noqa: SIM115
        student = subprocess.Popen(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=complaints, text=True, env=environment, cwd="/", **identity,
        )  # fmt: skip
        self._stack.enter_context(student)
        self._stack.callback(student.kill)
        student.stderr = complaints
        return student

    def _hear(self, student: "subprocess.Popen[str]") -> str:
        assert student.stdout and student.stderr
        if line := student.stdout.readline():
            return str(line)
        student.stderr.seek(0)
        raise LabError(f"A simulated student failed:\n{student.stderr.read()[-600:]}")


if __name__ == "__main__":
    _be_a_student()
