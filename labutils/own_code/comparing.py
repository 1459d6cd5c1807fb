"""`lab.compare`: which of two calls is quicker, and by how much."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from IPython.display import display
from plotly.graph_objects import Figure

from labutils.errors import InputError
from labutils.measure.parameters import only
from labutils.models.estimates import Estimate, Interval
from labutils.own_code import timing
from labutils.own_code.agreement import Side, require_same_result
from labutils.own_code.compiled import Compiled
from labutils.store import tables
from labutils.views import comparison


@dataclass(frozen=True, repr=False)
class Comparison:
    """`ratio` is the second's time over the first's, and `low` to `high` its 95% interval."""

    table: pd.DataFrame

    ratio = property(lambda self: self.interval.value)
    low = property(lambda self: self.interval.low)
    high = property(lambda self: self.interval.high)

    @cached_property
    def interval(self) -> Interval:
        return self._estimate().interval()

    def plot(self) -> Figure:
        """The ratio in each block of the run, and the interval."""
        return comparison.draw(self.table, self._estimate())

    def _estimate(self) -> Estimate:
        first, second = (Estimate.of(row) for _, row in self.table.iterrows())
        return second / first

    def __repr__(self) -> str:
        return repr(comparison.card(self.table, self.interval))

    def _repr_html_(self) -> str:
        return comparison.card(self.table, self.interval)._repr_html_()

    def _ipython_display_(self) -> None:
        display(comparison.card(self.table, self.interval), self.plot())


def compare(
    calls: Mapping[str, Any],
    *,
    same_result: bool = True,
    rtol: float | None = None,
    threads: Any = None,
    setup: Compiled | None = None,
    restore: bool = True,
    time_limit_s: float = 10.0,
) -> Comparison:
    """Time two calls in random alternation, until it is settled which is quicker.

        lab.compare({"old": (k.f, (lab.Array(n), n)), "new": (k.g, (lab.Array(n), n))})

    They must give the same result, unless `same_result=False`. The other options are `lab.sweep`'s.
    """
    first, second = sides = _sides(calls)
    timing.require_usable(setup, all(isinstance(side.function, Compiled) for side in sides))
    team = only("threads", timing.team_for([side.function for side in sides], threads))
    verdict: dict[str, Any] = {"checked": False, "notes": []}
    if same_result:
        verdict = require_same_result(first, second, rtol, team, setup, time_limit_s)
    options = {"threads": team, "time_limit_s": time_limit_s, "restore": bool(restore)}
    return _timed(sides, setup, options | {"question": 1.0}, verdict)


def settle(calls: Mapping[str, Any], question: float) -> Comparison:
    """The same, unchecked, until it is settled on which side of `question` the ratio lies."""
    return _timed(_sides(calls), None, {"question": question}, {"checked": False, "notes": []})


def _timed(
    sides: list[Side], setup: Compiled | None, options: dict[str, Any], verdict: dict[str, Any]
) -> Comparison:
    named = {side.label: side.function for side in sides}
    cases = [{"labels": {}, "variant": side.label} | side.case.to_case() for side in sides]
    # Whoever asks again wants to know whether it is still so, so nothing comes from the cache.
    parameters = {"cases": cases} | tables.plain(options)
    return Comparison(timing.time_variants(named, setup, parameters, True, verdict))


def _sides(calls: Any) -> list[Side]:
    usage = 'as in {"old": (k.f, (x, n)), "new": (k.g, (x, n))}'
    if (
        not isinstance(calls, Mapping)
        or len({str(label) for label in calls}) != 2
        or len(calls) > 2
    ):
        raise InputError(
            f"lab.compare takes a dict of two calls, {usage}. For more, use lab.sweep."
        )
    sides = []
    for label, call in calls.items():
        is_pair = isinstance(call, tuple | list) and len(call) == 2
        if not (is_pair and callable(call[0]) and isinstance(call[1], tuple | list)):
            raise InputError(f"Give {label!r} a function and a tuple of its arguments, {usage}.")
        function, arguments = call
        in_c = [function] if isinstance(function, Compiled) else []
        sides.append(Side(str(label), function, timing.packed(in_c, arguments)))
    return sides
