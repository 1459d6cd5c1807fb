"""The cell that is running, the cells whose names it uses, and what they measured."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from labutils.store.tables import provenance

_numbers = itertools.count()


@dataclass(eq=False)
class CellRun:
    """One run of one cell. `inputs` are the runs that bound the names which it reads."""

    source: str = ""
    cell_id: str = ""
    inputs: list["CellRun"] = field(default_factory=list)
    is_printed: Callable[[str], bool] = lambda _: False  # whether a lesson has this code
    number: int = field(default_factory=lambda: next(_numbers))
    measurements: dict[str, pd.DataFrame] = field(default_factory=dict)  # by their request's key
    figures_drawn: int = 0
    shown_last: list[object] = field(default_factory=list)  # displayed below the cell's value

    def lineage(self) -> list["CellRun"]:
        """This run and all that it depends on, oldest first."""
        found, waiting = {self}, [self]
        while waiting:
            unseen = set(waiting.pop().inputs) - found
            found |= unseen
            waiting += unseen
        return sorted(found, key=lambda run: run.number)

    def is_the_lessons(self) -> bool:
        """Whether neither this cell nor any that it depends on was changed."""
        return all(run.is_printed(run.source) for run in self.lineage())

    def measurements_behind(self) -> dict[str, pd.DataFrame]:
        """The latest table for each request in the lineage."""
        return {key: table for run in self.lineage() for key, table in run.measurements.items()}


stack = [CellRun()]  # the first stands for a script, or a widget's callback


def running() -> CellRun:
    return stack[-1]


def in_cell() -> bool:
    return len(stack) > 1


def note_measurement(table: pd.DataFrame) -> None:
    if key := provenance(table).get("key"):
        running().measurements[key] = table.copy()
