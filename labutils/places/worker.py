"""The program that a Slurm job runs: it serves requests from standard input."""

import os
import select
import sys
import time
from typing import Any

from labutils import errors, settings
from labutils.places import here
from labutils.places.request import Request, from_json, to_json
from labutils.places.slurm import MARK

IDLE_LIMIT_S = 600  # a forgotten notebook should not hold a node
_PROGRESS_INTERVAL_S = 0.5


def _reply(**message: Any) -> None:
    print(f"\n{MARK}{to_json(message)}", flush=True)


def main() -> None:
    reported_at = 0.0

    def progress(text: str, done: float | None) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at > _PROGRESS_INTERVAL_S:
            reported_at = time.monotonic()
            _reply(progress=text, done=done)

    _reply(job=os.environ.get("SLURM_JOB_ID", ""))
    while select.select([sys.stdin], [], [], IDLE_LIMIT_S)[0] and (line := sys.stdin.readline()):
        message = from_json(line)
        settings.use(**message["settings"])
        try:
            _reply(result=here.serve(Request(**message["request"]), progress))
        except Exception as error:  # the job must outlive one bad request
            _reply(**errors.to_document(error))
    _reply(idle=True)


if __name__ == "__main__":
    main()
