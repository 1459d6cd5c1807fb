"""Showing that a request is under way: one line in a notebook, or on standard error."""

import contextlib
import html
import sys
import time
from collections.abc import Iterator
from typing import Any

from labutils.jupyter import in_notebook
from labutils.measure.workspace import Progress

_INTERVAL_S = 0.5  # drawing more often would disturb the measurement


class _Line:
    def __init__(self, title: str) -> None:
        self._title = title
        self._shown_at = time.monotonic()
        self._text = ""
        self._handle: Any = None

    def show(self, state: str, done: float | None) -> None:
        text = f"{self._title}: {state}" + ("" if done is None else f" {done:.0%}")
        if text == self._text or time.monotonic() - self._shown_at < _INTERVAL_S:
            return
        self._shown_at, self._text = time.monotonic(), text
        if not in_notebook():
            line = f"\r\033[K{text}" if sys.stderr.isatty() else f"{text}\n"
            print(line, end="", file=sys.stderr, flush=True)
            return
        from IPython.display import display  # slow to import, and commands do not need it

        value = "" if done is None else f' value="{done:.2f}"'
        bundle = {
            "text/html": f"<progress{value}></progress> {html.escape(text)}",
            "text/plain": text,
        }
        if self._handle:
            self._handle.update(bundle, raw=True)
        else:
            self._handle = display(bundle, raw=True, display_id=True)

    def clear(self) -> None:
        if self._handle:
            self._handle.update({"text/plain": ""}, raw=True)
        elif self._text and sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def reporting(title: str) -> Iterator[Progress]:
    """A function to report progress to. Quick requests show nothing."""
    line = _Line(title)
    try:
        yield line.show
    finally:
        line.clear()
