"""Taking turns with the other kits on this host, first come, first served.

Runs conflict when they want the same core, or when both load the shared cache or memory.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from labutils.measure.tickets import HOLDING, IDLE, WAITING, Board, Ticket, core_mask, new_id
from labutils.settings import Settings
from labutils.units import MIB

TURN_S = 2.0
QUIET_BYTES = 4 * MIB  # untimed work on larger arrays would disturb the measurements of others
_SILENT_WAITER_S = 3.0
_TIME_OUTS_PER_USER = 2


class Turns:
    """One run's place in the queue. If the folder fails, it says why and lets the run go on."""

    def __init__(self, settings: Settings, report: Callable[[str], None]) -> None:
        self.problem = ""
        self.waited_s = self.exclusive_s = 0.0
        self.turns_taken = 0
        self._folder, self._timeout_s = settings.turns_dir, settings.turn_timeout_s
        self._report = report
        self._ticket = Ticket(new_id(), IDLE, False, 0)
        self._since = 0.0
        self._board: Board | None = None
        try:
            self._board = Board(self._folder) if settings.turns else None
        except OSError as error:
            self._give_up(error)

    def claims(self, cores: list[int]) -> list[int]:
        """How many other runs use each of these cores."""
        others = self._others()
        return [sum(bool(t.core_mask & core_mask([core])) for t in others) for core in cores]

    def claim(self, cores: list[int]) -> None:
        """Say which cores we will ask for, so that later runs choose others."""
        self._stop_clock()
        self._post(state=IDLE, core_mask=core_mask(cores))

    def hold(self, exclusive: bool) -> None:
        """Return once it is our turn. Call it often: a turn that is used up goes to the back."""
        mine = self._ticket
        unchanged = mine.state == HOLDING and mine.exclusive == exclusive
        if unchanged and time.monotonic() - self._since < TURN_S:
            return
        self._stop_clock()
        self._post(id=new_id(), state=WAITING, exclusive=exclusive)
        arrived = time.monotonic()
        if self._wait() or not unchanged:
            self.turns_taken += 1
        self._since = time.monotonic()
        self.waited_s += self._since - arrived

    def close(self) -> None:
        self._stop_clock()
        self._ticket = replace(self._ticket, state=IDLE)
        if self._board:
            self._board.close()
            self._board = None

    def _wait(self) -> bool:
        """Take the turn, and say whether anyone went first."""
        queue = _Queue(self._ticket, self._others(), self._timeout_s)
        waited = False
        while True:
            if not (ahead := queue.ahead(self._others())):
                # Two runs may both have seen an empty queue; each looks again after taking it.
                self._post(state=HOLDING)
                if not any(t.state == HOLDING for t in queue.ahead(self._others())):
                    return waited
            waited = True
            self._post(state=WAITING)
            self._report(f"waiting for a turn: {max(1, len(ahead))} ahead of you")
            # Those far back look seldom, so as not to disturb the run that is being timed.
            time.sleep(min(0.5, 0.03 * max(1, len(ahead)) ** 1.5))

    def _stop_clock(self) -> None:
        if self._ticket.state == HOLDING and self._ticket.exclusive:
            self.exclusive_s += time.monotonic() - self._since

    def _post(self, **changes: object) -> None:
        self._ticket = replace(self._ticket, **changes)  # type: ignore[arg-type]
        try:
            if self._board:
                self._board.post(self._ticket)
        except OSError as error:
            self._give_up(error)

    def _others(self) -> list[Ticket]:
        try:
            return self._board.others() if self._board else []
        except OSError as error:
            self._give_up(error)
            return []

    def _give_up(self, error: OSError) -> None:
        self.problem = (
            f"No turns were taken: {self._folder} cannot be used ({error.strerror}). "
            "Set turns_dir to a real folder that all users can write to."
        )
        if self._board:
            self._board.close()
        self._board = None


class _Queue:
    """Who is ahead of one waiting ticket, leaving out those who have had their time."""

    def __init__(self, mine: Ticket, present: list[Ticket], timeout_s: float) -> None:
        self._mine, self._timeout_s = mine, timeout_s
        self._present = {ticket.id for ticket in present}
        self._blocking_since: dict[str, float] = {}
        self._passed_over: set[str] = set()
        self._time_outs: Counter[int] = Counter()

    def ahead(self, tickets: list[Ticket]) -> list[Ticket]:
        counted = [ticket for ticket in tickets if self._counts(ticket)]
        for ticket in counted:
            # The clock runs for a holder, and for a waiter whom nobody keeps from its turn.
            earlier = (t for t in counted if t.id < ticket.id or t.state == HOLDING)
            if ticket.state == HOLDING or not any(t.conflicts_with(ticket) for t in earlier):
                since = self._blocking_since.setdefault(self._identity(ticket), time.monotonic())
                if time.monotonic() - since > self._timeout_s:
                    self._passed_over.add(self._identity(ticket))
                    self._time_outs[ticket.user] += 1
        return [ticket for ticket in counted if ticket.conflicts_with(self._mine)]

    def _identity(self, ticket: Ticket) -> str:
        # A user who keeps pushing in under new names has one clock for them all.
        return ticket.id if ticket.id in self._present else f"user {ticket.user}"

    def _counts(self, ticket: Ticket) -> bool:
        if self._identity(ticket) in self._passed_over:
            return False
        if self._time_outs[ticket.user] >= _TIME_OUTS_PER_USER:
            return False
        if ticket.state == HOLDING:
            relevant = ticket.id in self._present or ticket.conflicts_with(self._mine)
            return relevant and ticket.age_s < self._timeout_s
        earlier = ticket.id in self._present and ticket.id < self._mine.id
        return ticket.state == WAITING and earlier and ticket.age_s < _SILENT_WAITER_S
