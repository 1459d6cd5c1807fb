"""`lab.plot`: a chart with the reader's prediction on it, kept for the hand-in."""

from collections.abc import Sequence
from typing import Any, Protocol

import plotly.graph_objects as go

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
) -> go.Figure:
    """Draw column `y` against column `x`, one series for each value of column `by`.

    `data` is a table, or a dict of tables by label. Text in `x` gives bars. Options:
    `title`, `x_title`, `y_title`; `kind` ("line", "points" or "bar"); `log_x`, `log_y`;
    `lines`, labelled values of y; `marks`, labelled values of x (by default the caches);
    `overlay`, tables from `lab.recorded`, `lab.load` or `lab.import_results`.
    """
    figure = charts.chart(data, x, y, by, **options)
    if prediction is not None:
        draw_prediction(figure, prediction)
    return keep_figure(figure, options.get("title", ""))


def draw_prediction(figure: go.Figure, prediction: Prediction) -> go.Figure:
    """Draw a committed number as a line, and a committed choice as a note."""
    value = prediction.value
    if value is None:
        return figure
    label = f"you predicted {prediction.stated()}"
    vertical = (figure.data[0].type == "bar") != (prediction.axis == "x")
    logarithmic = figure.layout["xaxis" if vertical else "yaxis"].type == "log"
    if isinstance(value, str) or prediction.axis is None or (logarithmic and value <= 0):
        figure.add_annotation(
            text=theme.as_text(label), font={"color": theme.PREDICTION}, showarrow=False,
            xref="paper", x=1, xanchor="right", yref="paper", y=0, yanchor="top", yshift=-28,
        )  # fmt: skip
    else:
        axis = figure.layout["xaxis" if vertical else "yaxis"]
        if axis.range and not logarithmic:
            axis.range = (min(axis.range[0], value), max(axis.range[1], 1.15 * value))
        charts.add_guide(figure, label, value, vertical, theme.PREDICTION)
    return figure


def keep_figure(figure: go.Figure, title: str) -> go.Figure:
    """Save a figure for the hand-in, under an id that is the same for every student."""
    if keeping and state.is_kept():
        axes = (figure.layout.xaxis.title.text, figure.layout.yaxis.title.text)
        state.keep(
            "figures", digest(title, axes), {"title": title, "figure": figure.to_plotly_json()}
        )
    return figure
