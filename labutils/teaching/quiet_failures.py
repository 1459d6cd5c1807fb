"""Turning the failures that IPython only prints into errors, in a kernel that is being checked.

The kernel runs this file by its path, so that importing the kit is left to the notebook.
"""

import contextlib
import io
import threading
from typing import Any

_NEVER_RAN = (126, 127)  # the shell's own statuses. Any other may be an answer, as grep's is


class CellFailed(Exception):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def expose(shell: Any) -> None:
    failures: list[str] = []
    usual_system, usual_cd = shell.system, shell.find_line_magic("cd")

    def system(command: str) -> None:
        usual_system(command)
        if (status := shell.user_ns.get("_exit_code")) in _NEVER_RAN:
            failures.append(f"`{command}` could not be run: it ended with status {status}.")

    def cd(line: str = "") -> None:
        with contextlib.redirect_stdout(io.StringIO()) as said:
            usual_cd(line)
        print(said.getvalue(), end="")
        if said.getvalue().startswith("[Errno"):
            failures.append(f"`%cd {line}` failed: {said.getvalue()}")

    def thread_failed(failure: Any) -> None:
        if failure.exc_type is not SystemExit:
            failures.append(f"A thread ended with {failure.exc_value!r}.")

    def report(_result: Any) -> None:
        while failures:
            shell.showtraceback((CellFailed, CellFailed(failures.pop(0)), None))

    shell.system = system
    shell.register_magic_function(cd, "line", "cd")
    shell.show_usage_error = lambda error: failures.append(f"UsageError: {error}")
    threading.excepthook = thread_failed
    shell.events.register("post_run_cell", report)
