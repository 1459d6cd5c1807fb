"""A quantity over two parameters, as a grid of coloured and numbered cells."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from labutils.store.tables import DISTURBED
from labutils.views import theme
from labutils.views.captions import caption
from labutils.views.figures import Prediction, draw_prediction, keep_figure


def heat_map(
    table: pd.DataFrame,
    axes: Mapping[str, str],
    title: str,
    log: bool = False,
    span: tuple[float, float] | None = None,
    prediction: Prediction | None = None,
) -> go.Figure:
    """`axes` gives the columns for x, y and the colour, each with its title.

    The colours cover at least `span`, so that a flat result looks flat.
    """
    (x, x_title), (y, y_title), (value, value_title) = axes.items()
    scale = np.log10 if log else np.asarray
    values = table[value].to_numpy()
    low, high = min([*values, *(span or ())]), max([*values, *(span or ())])
    disturbed = table.get("verdict", pd.Series("", table.index)) == DISTURBED
    spreads = table.get("spread", pd.Series(0.0, table.index))
    colour_bar = {"title": {"text": theme.as_text(value_title), "side": "right"}, "thickness": 14}
    if log:
        ticks = theme.log_axis([low, high])
        colour_bar |= {"tickvals": scale(ticks["tickvals"]).tolist(), "ticktext": ticks["ticktext"]}
    names = {column: [_tick(item) for item in table[column]] for column in (x, y)}
    figure = go.Figure()
    figure.add_heatmap(
        x=names[x], y=names[y], z=scale(values).tolist(), zmin=float(scale(low)), zmax=float(scale(high)),
        text=[f"{_short(number)}{'*' * bad}" for number, bad in zip(values, disturbed, strict=True)],
        hovertext=[f"{number:.3g} ± {spread:.0%}" for number, spread in zip(values, spreads, strict=True)],
        texttemplate="%{text}", textfont={"size": 13}, hoverinfo="text", hoverongaps=False,
        colorscale=theme.HEAT_SCALE, colorbar=colour_bar, xgap=2, ygap=2,
    )  # fmt: skip
    grid = {"type": "category", "showgrid": False, "ticks": ""}
    figure.update_layout(
        xaxis=grid | {"title": theme.as_text(x_title)},
        yaxis=grid | {"title": theme.as_text(y_title), "autorange": "reversed"},
    )
    notes = caption(table)
    notes.append(
        "Hover over a cell for its spread."
        + " Starred cells were disturbed." * bool(disturbed.any())
    )
    theme.finish(figure, title, notes, max(260, 40 * table[y].nunique()))
    if prediction is not None:
        draw_prediction(figure, prediction)
    return keep_figure(figure, title)


def _tick(number: float) -> str:
    return str(Fraction(number).limit_denominator())


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2f}"
