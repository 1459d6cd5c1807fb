"""Running an experiment again for the sake of a few of its rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from labutils.measure.bench import Bench
from labutils.measure.sweep import Point, Question
from labutils.measure.workspace import Progress


class _Answered(Exception):
    """Ends the experiment. Its argument is the rows."""


class FollowUp(Bench):
    """Times only the points whose keys are in `powers`, until their `Question` is settled."""

    def __init__(
        self, progress: Progress, powers: Mapping[str, float], bounds: Sequence[float]
    ) -> None:
        super().__init__(progress)
        self._powers = powers
        self._question = Question(
            list(powers.values()), bounds, self.budget.durations.follow_up_s, True
        )

    def answer(self, experiment: Callable[[Bench], object]) -> pd.DataFrame:
        """No rows if the experiment has other points this time, as when memory has run short."""
        try:
            experiment(self)
        except _Answered as answered:
            return pd.DataFrame(answered.args[0])
        return pd.DataFrame()

    def swept(
        self, points: Sequence[Point], interleave: bool, question: Question | None
    ) -> list[dict[str, Any]]:
        by_key = {point.key: point for point in points}
        if not self._powers.keys() <= by_key.keys():
            return super().swept(points, interleave, question)
        rows = super().swept([by_key[key] for key in self._powers], True, self._question)
        raise _Answered(
            [{key: row[key] for key in ("verdict", "reason", "paired_blocks")} for row in rows]
        )
