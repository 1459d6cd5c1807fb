"""Predictions: committed before the measurement, and drawn over it afterwards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from labutils.errors import InputError
from labutils.jupyter import in_notebook
from labutils.store import state
from labutils.views.cards import GOOD, UNSURE, Card
from labutils.views.widgets import show_controls


@dataclass
class Prediction:
    """A question, and the reader's answer once they have committed to one."""

    id: str
    question: str
    unit: str
    choices: tuple[str, ...]
    axis: str | None
    value: float | str | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.value = (state.recall("predictions", self.id) or {}).get("value")

    def stated(self) -> str:
        return self._worded(self.value, "g")

    def _worded(self, value: float | str | None, number_format: str) -> str:
        if isinstance(value, str):
            return f"“{value}”"
        return f"{value:{number_format}} {self.unit}".strip()

    def commit(self, value: Any, change: bool = False) -> Card:
        """Commit to an answer. An earlier one stands, unless `change` is true."""
        if state.is_kept():  # another notebook may have committed meanwhile
            self.__post_init__()
        if self.value is None or change:
            self.value = self._checked(value)
            self._keep("predictions", value=self.value)
        return self._card()

    def compare(self, measured: float | str) -> Card:
        """Set the prediction beside what was measured, and keep both for the hand-in."""
        measured = measured if isinstance(measured, str) else float(measured)
        self._keep("outcomes", measured=measured)
        is_large = isinstance(measured, float) and measured >= 100
        result = self._worded(measured, ",.0f" if is_large else ".3g")
        mine = "You made no prediction" if self.value is None else f"You predicted {self.stated()}"
        return Card("Prediction", f"{mine}; the result is {result}.")

    def _keep(self, kind: str, **answer: Any) -> None:
        state.keep(kind, self.id, {"question": self.question, "unit": self.unit, **answer})

    def _checked(self, value: Any) -> float | str:
        if self.choices:
            if value not in self.choices:
                raise InputError(f"Choose one of: {', '.join(self.choices)}.")
            return str(value)
        try:
            number = float(value if isinstance(value, Real) else str(value).removesuffix(self.unit))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{value!r} is not a number. Write one like 12.5, with a point.")
        return number

    def _card(self) -> Card:
        if self.value is None:
            return Card("Predict", self.question, UNSURE)
        return Card("Predict", f"{self.question}\nYou committed to {self.stated()}.", GOOD)

    def _controls(self, card: Any) -> Any:
        from ipywidgets import Button, HBox, Label, RadioButtons, Text

        if self.choices:
            entry = RadioButtons(options=self.choices, value=None, layout={"width": "max-content"})
        else:
            entry = Text(placeholder=self.unit or "a number", layout={"width": "10em"})
        button, complaint = Button(description="Commit"), Label()
        box = HBox([entry, button, complaint])

        @button.on_click
        def commit_entry(_: object) -> None:
            try:
                card.update(self.commit(entry.value))
                box.children = ()
            except InputError as error:
                complaint.value = str(error)

        return box

    def _ipython_display_(self) -> None:
        from IPython.display import display

        card = display(self._card(), display_id=True)
        if self.value is None:
            listed = f" Choose from: {' / '.join(self.choices)}." if self.choices else ""
            stand_in = f"Decide before you read on.{listed} In a notebook without widgets, call .commit(...)."
            show_controls(self._controls(card), stand_in)


def predict(
    id: str, question: str, unit: str = "", choices: Sequence[str] = (), axis: str | None = "y"
) -> Prediction:
    """Ask for a number or a choice. A figure draws a number on its `axis`, or as a note if None."""
    prediction = Prediction(id, question, unit, tuple(choices), axis)
    if in_notebook():
        prediction._ipython_display_()
    return prediction
