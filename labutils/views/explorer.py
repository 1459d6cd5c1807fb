"""Sliders over a model or over stored data."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from labutils import settings
from labutils.errors import InputError
from labutils.store.tables import plain
from labutils.units import format_size
from labutils.views import figures
from labutils.views.cards import BAD, Card
from labutils.views.widgets import show_controls


class Explorer:
    """One slider for each argument of a function that returns a figure."""

    def __init__(self, draw: Callable[..., Any], options: dict[str, list[Any]]) -> None:
        import ipywidgets

        self._draw, self._handle = draw, None
        self.sliders: dict[str, Any] = {}
        defaults = {name: p.default for name, p in inspect.signature(draw).parameters.items()}
        for name, values in options.items():
            slider = self.sliders[name] = ipywidgets.SelectionSlider(
                options=[(_label(name, value), value) for value in values],
                value=defaults.get(name) if defaults.get(name) in values else values[0],
                description=name.replace("_", " "),
                continuous_update=False,
                style={"description_width": "11em"},
                layout={"width": "38em", "max_width": "95%"},
            )
            slider.observe(self._redraw, "value")

    def figure(self, **changes: Any) -> Any:
        """The figure at the sliders' positions."""
        figures.keeping = False
        try:
            return self._draw(**{name: s.value for name, s in self.sliders.items()} | changes)
        finally:
            figures.keeping = True

    def _redraw(self, _: object) -> None:
        try:
            shown = self.figure()
        except Exception as error:  # Jupyter would hide it in a log
            shown = Card("No figure", f"{type(error).__name__}: {error}", BAD)
        if self._handle is not None:
            # Not the figure itself: it would display itself anew instead of replacing the old one.
            self._handle.update(_bundle(shown), raw=True)

    def _ipython_display_(self) -> None:
        import ipywidgets
        from IPython.display import display

        positions = ", ".join(f"{s.description} = {s.label}" for s in self.sliders.values())
        stand_in = f"In a live notebook, sliders change this figure. It is drawn for {positions}."
        show_controls(ipywidgets.VBox(list(self.sliders.values())), stand_in)
        self._handle = display(_bundle(self._first), raw=True, display_id=True)

    def start(self) -> "Explorer":
        """Draw once now, because IPython would swallow an error that came during display."""
        self._first = self.figure()
        if settings.current().budget == "quick":  # nbval moves no slider, so try both ends here
            for name, slider in self.sliders.items():
                for _, value in (slider.options[0], slider.options[-1]):
                    self.figure(**{name: value})
        return self


def _bundle(shown: Any) -> dict[str, Any]:
    if hasattr(shown, "_repr_mimebundle_"):
        return dict(shown._repr_mimebundle_())
    return {"text/plain": repr(shown), "text/html": shown._repr_html_()}


def _label(name: str, value: Any) -> str:
    if name.endswith("_bytes"):
        return format_size(value)
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def explore(draw: Callable[..., Any], **options: Iterable[Any]) -> Explorer:
    """Sliders for `draw`'s arguments, starting at its defaults: `lab.explore(f, n=[1, 2, 4])`."""
    values = {name: plain(list(choices)) for name, choices in options.items()}
    if not values or not all(values.values()):
        raise InputError("Give each slider its values, as in lab.explore(draw, n=[1, 2, 4]).")
    return Explorer(draw, values).start()
