"""Alternating two measurements, and judging the median of their ratios."""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from labutils.machine import detect

_T = TypeVar("_T")
PARITY = 0.95


@dataclass(frozen=True)
class Target:
    least: float | None = None
    most: float | None = None

    def __str__(self) -> str:
        bounds = {"≥": self.least, "≤": self.most}
        return ", ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound)

    def outcome(self, value: float) -> str:
        if self == Target():
            return ""
        return "met" if (self.least or 0) <= value <= (self.most or value) else "**missed**"


@dataclass(frozen=True)
class Row:
    """Our figures and the other side's, pair by pair. With no other side, ours are judged."""

    what: str
    unit: str
    ours: Sequence[float]
    theirs: Sequence[float] = ()
    target: Target = Target()

    HEADING = "| What | Ours | Other | Median ratio (range) | Target | Outcome |\n|---|---|---|---|---|---|"

    def __str__(self) -> str:
        def median(values: Sequence[float]) -> str:
            return f"{statistics.median(values):.3g} {self.unit}"

        judged = [a / b for a, b in zip(self.ours, self.theirs, strict=False)] or self.ours
        middle, span = statistics.median(judged), f"({min(judged):.3g}–{max(judged):.3g})"
        if self.theirs:
            figures = [median(self.ours), median(self.theirs), f"{middle:.3g} {span}"]
        elif len(judged) > 1:
            figures = [f"{median(self.ours)} {span}", "", ""]
        else:
            figures = [median(self.ours), "", ""]
        cells = [self.what, *figures, str(self.target), self.target.outcome(middle)]
        return f"| {' | '.join(cells)} |"


def skipped(what: str, why: str) -> str:
    return f"| {what} | | | | | skipped: {why} |"


Rows = Iterator[Row | str]


def alternate(
    ours: Callable[[], _T], theirs: Callable[[], _T], pairs: int
) -> tuple[list[_T], list[_T]]:
    """Each side goes first in every other pair."""
    results: tuple[list[_T], list[_T]] = ([], [])
    for pair in range(pairs):
        for side in (0, 1) if pair % 2 else (1, 0):
            results[side].append((ours, theirs)[side]())
    return results


def seconds(action: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


@contextlib.contextmanager
def confined_to(cores: int) -> Iterator[None]:
    """Both sides inherit this affinity, and so run on the same CPUs."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [cpu.id for cpu in detect().allowed_cores()[-cores:]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def peers_pages() -> str:
    """The peers use malloc, which gets huge pages only where every program does."""
    return "huge" if detect().huge_page_mode == "always" else "small"
