"""Giving every timed call of a C function the same input.

One trial call shows what the function changes. Only that is put back, so a function that changes
nothing runs back to back.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labutils.measure.bench import Bench
from labutils.measure.sweep import Point
from labutils.native.calls import Buffer, Call


@dataclass(frozen=True)
class Region:
    """Memory that a call is given. Regions with one `key` may overlap, or belong to other threads.

    `put_back` makes the call that writes its contents afresh.
    """

    key: object
    name: str
    buffer: Buffer
    put_back: Callable[[], Call]
    thread: int = 0
    is_global: bool = False
    holds_pointers: bool = False


def copier(bench: Bench, buffer: Buffer, content: NDArray[Any]) -> Callable[[], Call]:
    """A `put_back` from a spare copy, which is made when it is first needed."""

    @functools.cache
    def put_back() -> Call:
        raw = np.ascontiguousarray(content).reshape(-1).view("uint8")
        if not raw.any():
            return bench.fill_call(buffer.view("uint8"), 0)
        call: Call = bench.restoring.copy_bytes(buffer, bench.upload(raw, "small"), raw.size)
        return call

    return put_back


@dataclass
class Subject:
    """A point, the memory that its calls are given, and the reader's calls that prepare it."""

    point: Point
    regions: list[Region]
    setup: Sequence[Call]
    changed: set[object] = field(default_factory=set)
    needs_setup_each_time: bool = False
    lost: str = ""  # a global pointer that the call changes

    def __post_init__(self) -> None:
        self.arrival = list(self.point.setup)


class Restorer:
    """`unsettled` holds the keys of regions that may not hold what a subject expects."""

    def __init__(self, bench: Bench, unsettled: set[object]) -> None:
        self._bench, self._unsettled = bench, unsettled
        self._untouched: dict[Buffer, tuple[Region, int]] = {}

    def try_out(self, subject: Subject) -> None:
        """Call it once, and see what changed."""
        bench, setup, call = self._bench, subject.setup[:1], subject.point.calls[0]
        subject.point.setup = [*subject.arrival, *self._put_back(subject, self._unsettled)]
        bench.take_turn()
        bench.prepare(subject.point)
        watched = [region for region in subject.regions if region.thread == 0]
        given = prepared = self._digests(watched)
        if setup:
            name = setup[0].function.signature.name
            bench.call(bench.restoring.take_steps_on_heap(bench.steps.of(setup)), name=name)
            prepared = self._digests(watched)
            watch = bench.restoring.changes_heap(bench.steps.of([call]), *bench.child.ask("heap"))
            subject.needs_setup_each_time = bench.call(watch, name=call.function.signature.name)
        else:
            bench.call(call)
        left = self._digests(watched)
        by_setup = [r for r in watched if prepared[r.key] != given[r.key]]
        by_call = [r for r in watched if left[r.key] != prepared[r.key]]
        subject.needs_setup_each_time |= bool(by_call)
        subject.changed = {r.key for r in (*by_setup, *by_call)} if by_call else set()
        self._unsettled |= {r.key for r in (*by_setup, *by_call)}
        self._untouched |= {r.buffer: (r, given[r.key]) for r in watched}
        # A flag or a length that is put back while its pointer is not would mislead the code.
        if pointers := [r.name for r in by_call if r.holds_pointers]:
            subject.lost = "" if setup else pointers[0]
            subject.regions = [r for r in subject.regions if not r.is_global]
        elif any(r.holds_pointers for r in by_setup):
            subject.regions = [r for r in subject.regions if not (r.is_global and r in by_setup)]

    def arrange(self, subject: Subject) -> list[str]:
        """Give the point its steps. Returns the names of what is put back before every call."""
        point = subject.point
        setup = subject.setup if subject.needs_setup_each_time else ()
        point.before = [*self._put_back(subject, subject.changed), *setup]
        rest = self._put_back(subject, self._unsettled - subject.changed)
        point.setup = [*subject.arrival, *rest, *(() if setup else subject.setup)]
        return [region.name for region in subject.regions if region.key in subject.changed]

    def missed_something(self, subjects: Sequence[Subject]) -> bool:
        """After the timing: whether later calls changed what the trial did not, as by rand()."""
        suspects = [pair for pair in self._untouched.values() if pair[0].key not in self._unsettled]
        late = {
            region.key
            for region, digest in suspects
            if not region.holds_pointers and self._bench.digest(region.buffer) != digest
        }
        self._unsettled |= late
        for subject in subjects:
            if mine := late & {region.key for region in subject.regions}:
                subject.changed |= mine
                subject.needs_setup_each_time = True
        return bool(late)

    def _digests(self, regions: Sequence[Region]) -> dict[object, int]:
        return {region.key: self._bench.digest(region.buffer) for region in regions}

    def _put_back(self, subject: Subject, keys: set[object]) -> list[Call]:
        regions = (r for r in subject.regions if r.key in keys and not r.holds_pointers)
        return [region.put_back().on(region.thread) for region in regions]
