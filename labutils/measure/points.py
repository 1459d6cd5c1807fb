"""What a sweep times."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from labutils.measure.verdict import Sample
from labutils.native.calls import Call, threads_of

Step = Call | Callable[[], object]


@dataclass(frozen=True)
class Walk:
    """Calls, one a thread, that each do the next `share` of a point's work.

    Walks with the same `traffic` leave the caches in the same state. After any other, it takes
    `run_in` calls to get there.
    """

    calls: Sequence[Call]
    share: float
    traffic: Hashable
    run_in: int


@dataclass(eq=False)
class Point:
    """One row to be: its labels, and what to time.

    `timed` is a call, or one call a thread, or a Python function. `setup` runs untimed whenever
    something else ran last. `background` calls repeat on further threads during the timing.
    `working_set_bytes` is what all threads walk through, if that is not the `size_bytes` label.
    The steps of `before` run untimed ahead of every call. `starts_threads` marks a function with a
    team of its own, whose lost time the harness cannot see. Points of one `stage` are sampled
    together, and the stages in turn. `key` is the same for this point in another run.
    """

    labels: dict[str, Any]
    timed: Call | Sequence[Call] | Callable[[], object]
    setup: Sequence[Step] = ()
    background: Sequence[Call] = ()
    working_set_bytes: int | None = None
    before: Sequence[Step] = ()
    starts_threads: bool = False
    stage: Hashable = field(default=None, init=False)
    key: str = field(default="-", init=False, repr=False)
    walk: Walk | None = field(default=None, init=False, repr=False)
    samples: list[Sample] = field(default_factory=list, init=False, repr=False)

    @property
    def calls(self) -> list[Call]:
        if isinstance(self.timed, Call):
            return [self.timed]
        return list(self.timed) if isinstance(self.timed, Sequence) else []

    @property
    def threads(self) -> list[int]:
        """The thread of each timed call, then of each background call."""
        return threads_of([*self.calls, *self.background])

    @property
    def size_bytes(self) -> int | None:
        return self.working_set_bytes or self.labels.get("size_bytes")

    def before_on(self, thread: int) -> list[Call]:
        return [s for s in self.before if isinstance(s, Call) and (s.thread or 0) == thread]
