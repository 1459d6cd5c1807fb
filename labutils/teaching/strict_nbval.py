"""pytest with nbval, made to fail the cells that nbval alone passes or waits for in vain.

This runs as a script, and imports nothing of the kit's, which would slow every lesson down.
"""

import queue
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

_POLL_S = 1


class StrictCells:
    """nbval fails a cell only for a traceback among its outputs. This also reads the reply."""

    def __init__(self) -> None:
        self._kernel: Any = None
        self._reply: dict[str, Any] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        if item.parent.kernel is not self._kernel:
            self._watch(item.parent.kernel)
        yield
        if item.parent.timed_out:
            item.raise_cell_error("The cell ran out of time")
        if self._reply["status"] != "ok" and not item.options["check_exception"]:
            item.raise_cell_error(f"{self._reply.get('ename')}: {self._reply.get('evalue')}")

    def _watch(self, kernel: Any) -> None:
        self._kernel = kernel
        kernel.await_reply = self._await_reply
        script = str(Path(__file__).with_name("quiet_failures.py"))
        code = f"__import__('runpy').run_path({script!r})['expose'](get_ipython())"
        self._await_reply(kernel.kc.execute(code, silent=True), timeout=60)
        if self._reply["status"] != "ok":
            raise RuntimeError(f"The kernel cannot be watched: {self._reply.get('evalue')}")

    def _await_reply(self, msg_id: str, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            try:
                message = self._kernel.get_message("shell", timeout=_POLL_S)
            except queue.Empty:
                if not self._kernel.is_alive():
                    pytest.fail("The kernel died before this cell ended.", pytrace=False)
                continue
            if message["parent_header"].get("msg_id") == msg_id:
                self._reply = message["content"]
                return
        raise queue.Empty


if __name__ == "__main__":
    sys.exit(pytest.main(plugins=[StrictCells()]))
