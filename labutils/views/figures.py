"""`lab.plot`: a chart with the reader's prediction on it, kept for the hand-in."""

from collections.abc import Sequence
from typing import Any, Protocol

from plotly.graph_objects import Figure

from labutils.store import state
from labutils.store.digests import digest
from labutils.views import charts, theme

keeping = True  # an explorer switches this off, so that slider positions are not saved


class Prediction(Protocol):
    """What a figure needs of `lab.predict`'s result."""

    value: float | str | None
    axis: str | None

    def stated(self) -> str: ...


def plot(
    data: charts.Tables,
    x: str,
    y: str | Sequence[str],
    by: str | None = None,
    *,
    prediction: Prediction | None = None,
    **options: Any,
) -> Figure:
    """Draw column `y` against column `x`, one series for each value of column `by`.

    `data` is a table, or a dict of tables by label. Text in `x` gives bars. Options:
    `title`, `x_title`, `y_title`; `kind` ("line", "points" or "bar"); `log_x`, `log_y`;
    `lines`, labelled values of y; `marks`, labelled values of x (by default the caches);
    `overlay`, tables from `lab.recorded`, `lab.load` or `lab.import_results`.
    """
    return keep_figure(
        charts.chart(data, x, y, by, **options), options.get("title", ""), prediction
    )


def keep_figure(figure: Figure, title: str, prediction: Prediction | None = None) -> Figure:
    """Add the prediction, and save for the hand-in under an id that is the same for every student."""
    if prediction is not None:
        _draw_prediction(figure, prediction)
    if keeping and state.is_kept():
        key = digest(title, (figure.layout.xaxis.title.text, figure.layout.yaxis.title.text))
        state.keep("figures", key, {"title": title, "figure": figure.to_plotly_json()})
    return figure


def _draw_prediction(figure: Figure, prediction: Prediction) -> None:
    """Draw a committed number as a line, and a committed choice as a note."""
    if (value := prediction.value) is None:
        return
    label = f"you predicted {prediction.stated()}"
    vertical = (figure.data[0].type == "bar") != (prediction.axis == "x")
    axis = figure.layout["xaxis" if vertical else "yaxis"]
    if isinstance(value, str) or prediction.axis is None or (axis.type == "log" and value <= 0):
        place = {"yshift": -28, **theme.FLUSH_RIGHT, **theme.HANGING}
        theme.add_text(figure, theme.as_text(label), 1, 0, font_color=theme.PREDICTION, **place)
    else:
        if axis.range and axis.type != "log":
            axis.range = (min(axis.range[0], value), max(axis.range[1], 1.15 * value))
        charts.add_guide(figure, label, value, vertical, theme.PREDICTION)
