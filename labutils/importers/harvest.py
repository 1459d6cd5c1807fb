"""What the readers gather from a log: runs, series, and notes on what to distrust."""

import math
from dataclasses import dataclass, field

from labutils.importers.lines import Line


@dataclass
class BandwidthRun:
    """Each of `rates` is a kernel, its GB/s and its working set in bytes."""

    tool: str
    line_number: int
    threads: int | None
    rates: list[tuple[str, float, int | None]] = field(default_factory=list)
    validated: bool | None = None


@dataclass
class LatencySeries:
    line_number: int
    stride_bytes: int | None
    random_order: bool = False
    ns_by_size_bytes: dict[int, float] = field(default_factory=dict)


@dataclass
class Harvest:
    runs: list[BandwidthRun] = field(default_factory=list)
    series: list[LatencySeries] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)
    failures: list[int] = field(default_factory=list)

    def note(self, line: Line, message: str) -> None:
        self.notes.append((line.number, message))

    def note_unread(self, line: Line, example: str) -> None:
        self.note(
            line, f"left out {line.text[:60]!r}; if it is a result, write it like {example!r}"
        )

    def note_cut_off(self, line: Line) -> None:
        self.note(line, f"left out {line.text[:60]!r}, since the file is cut off there")

    def accepts(self, value: float, printed: str, line: Line) -> bool:
        """Whether the value can be a measurement. If not, a note says why."""
        if 0 < value < math.inf:
            return True
        cause = "not a positive, finite number; run again with more work for the timer to see"
        if "*" in printed:
            cause = "it overflowed its Fortran field; widen the FORMAT and run again"
        self.note(line, f"left out {printed[:40]!r} ({cause})")
        return False
