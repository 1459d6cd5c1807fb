"""Findings: sentences computed from the reader's own tables. One module a lesson."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec

from labutils import places
from labutils.course.outcomes import ABSENT, INCONCLUSIVE, NOT_TESTABLE, SHOWS, Outcome, Undecided
from labutils.course.ratios import Ratio, Row
from labutils.errors import MissingRowError
from labutils.store import state
from labutils.store.tables import as_not_recorded, row
from labutils.views import cards

__all__ = ["ABSENT", "INCONCLUSIVE", "NOT_TESTABLE", "SHOWS", "Finding", "judge_ratio", "row"]

_Tables = ParamSpec("_Tables")
_COLOURS = {
    SHOWS: cards.GOOD,
    ABSENT: cards.BAD,
    INCONCLUSIVE: cards.UNSURE,
    NOT_TESTABLE: cards.NEUTRAL,
}
_HEADINGS = {SHOWS: "the effect shows", ABSENT: "the effect is absent"}


@dataclass(frozen=True, repr=False)
class Finding:
    """Making one saves it for the hand-in and for `labutils check`."""

    id: str
    outcome: str
    sentence: str

    def __post_init__(self) -> None:
        if state.is_kept():
            item = {"outcome": self.outcome, "sentence": self.sentence}
            state.keep("findings", self.id, item | {"place": places.current_place()})

    def _card(self) -> cards.Card:
        heading = "Finding in the recording" if places.current_place() == "recording" else "Finding"
        outcome = _HEADINGS.get(self.outcome, self.outcome)
        return cards.Card(f"{heading}: {outcome}", self.sentence, _COLOURS[self.outcome])

    def __repr__(self) -> str:
        return repr(self._card())

    def _repr_html_(self) -> str:
        return self._card()._repr_html_()


def finding(
    finding_id: str | Callable[..., str],
) -> Callable[[Callable[_Tables, Outcome]], Callable[_Tables, Finding]]:
    """Make a `Finding` of a function's outcome. The id may use its arguments, as in "13-{kernel}"."""

    def decorate(judge: Callable[_Tables, Outcome]) -> Callable[_Tables, Finding]:
        @functools.wraps(judge)
        def find(*args: _Tables.args, **kwargs: _Tables.kwargs) -> Finding:
            given = inspect.signature(judge).bind(*args, **kwargs)
            given.apply_defaults()
            name: Any = finding_id.format if isinstance(finding_id, str) else finding_id
            return Finding(name(**given.arguments), *_outcome(lambda: judge(*args, **kwargs)))

        return find

    return decorate


def _outcome(judge: Callable[[], Outcome]) -> Outcome:
    try:
        return judge()
    except Undecided as early:
        return early.args[0], early.args[1]
    except MissingRowError as error:
        return NOT_TESTABLE, str(error)
    except (KeyError, AttributeError) as error:
        if lack := as_not_recorded(error):
            return NOT_TESTABLE, str(lack)
        raise


def judge_ratio(
    finding_id: str, top: Row, bottom: Row, column: str, at_least: float, shows: str, absent: str
) -> Finding:
    """`Ratio.outcome` as a finding, in one call."""
    ratio = Ratio(top, bottom, column, at_least)
    return Finding(finding_id, *_outcome(lambda: ratio.outcome(shows, absent)))
