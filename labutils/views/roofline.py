"""Lesson 09's pictures: roofs with measured loops under them, and layer conditions."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from labutils.models.loops import MEMORY, Loop
from labutils.models.roofline import Roofline
from labutils.store.tables import DISTURBED, labelled, modelled
from labutils.views import charts, theme
from labutils.views.captions import caption
from labutils.views.figures import Prediction, draw_prediction, keep_figure


def draw_roofline(
    roof: Roofline,
    points: Mapping[str, pd.DataFrame] | None = None,
    *,
    levels: Sequence[str] = (MEMORY,),
    title: str = "",
    prediction: Prediction | None = None,
) -> go.Figure:
    """The roofs of these levels, and tables with `flops_per_byte` and `gflop_per_s` by label."""
    points = dict(points or {})
    placed = [x for table in points.values() for x in table["flops_per_byte"] if x > 0]
    left, right = min([0.05, *placed]) / 1.5, max([3 * roof.ridge(), *placed]) * 1.5
    figure, heights = go.Figure(), []
    for number, level in enumerate(levels):
        xs = np.array([left, max(left, roof.ridge(level)), right])
        ys = roof.limit(xs, level)
        heights += list(ys)
        several = len(levels) > 1
        figure.add_scatter(
            x=xs, y=ys, mode="lines", name=f"{level}: {roof.gb_per_s[level]:,.0f} GB/s",
            line={"color": theme.COLOURS[number] if several else theme.GUIDE, "width": 2},
            hovertemplate="%{y:.3g} Gflop/s at %{x:.3g} flops per byte",
        )  # fmt: skip
    for number, (label, table) in enumerate(points.items()):
        heights += list(table["gflop_per_s"])
        _draw_points(figure, label, table, number)
    figure.add_annotation(
        text=f"peak: {roof.peak_gflop_per_s:.3g} Gflop/s", showarrow=False, xanchor="right",
        yanchor="bottom", xref="paper", x=1, y=np.log10(roof.peak_gflop_per_s), yshift=7,
    )  # fmt: skip
    low, high = min(y for y in heights if y > 0) / 1.5, 2 * max(heights)
    figure.update_layout(
        xaxis=_axis("Intensity (flops per byte)", left, right),
        yaxis=_axis("Performance (Gflop/s)", low, high),
        showlegend=True,
    )
    roofs = [labelled(pd.DataFrame(), **roof.origin)] if roof.origin else []
    notes = [*caption(*roofs, *points.values()), "Lines are the roofline model."]
    if any(DISTURBED in list(table.get("verdict", [])) for table in points.values()):
        notes[-1] += " Hollow points were disturbed."
    theme.finish(figure, title, notes, 360)
    return keep_figure(draw_prediction(figure, prediction) if prediction else figure, title)


def draw_conditions(loop_for: Callable[[int], Loop], caches: Mapping[str, float]) -> go.Figure:
    """A stencil's traffic at each cache. `loop_for` describes it for square layers of a given side."""
    title = "Traffic steps up wherever a layer condition breaks"
    sides = np.unique(np.geomspace(8, 8000, 300).astype(int))
    links = zip(caches.items(), [*list(caches)[1:], MEMORY], strict=True)
    tables = {
        f"{near} ↔ {far}": modelled(
            {"side": sides, "bytes": [loop_for(side).traffic_bytes(size) for side in sides]},
            "layer conditions",
        )
        for (near, size), far in links
    }
    figure = charts.chart(
        tables, "side", "bytes", log_x=True, title=title, y_title="Bytes per update",
        x_title="Side of a square layer (points)",
    )  # fmt: skip
    for number, trace in enumerate(reversed(figure.data)):  # nested widths, as the lines coincide
        trace.update(line={"dash": "solid", "shape": "hv", "width": 2.5 + 4 * number})
    figure.update_yaxes(rangemode="normal")
    return keep_figure(figure, title)


def _axis(title: str, low: float, high: float) -> dict[str, object]:
    return theme.log_axis([low, high]) | {"title": title, "range": list(np.log10([low, high]))}


def _draw_points(figure: go.Figure, label: str, table: pd.DataFrame, number: int) -> None:
    symbol = theme.SYMBOLS[number % len(theme.SYMBOLS)]
    verdicts = table.get("verdict", pd.Series("", table.index))
    errors = table["gflop_per_s"] * table.get("spread", 0)
    figure.add_scatter(
        x=table["flops_per_byte"].tolist(), y=table["gflop_per_s"].tolist(), mode="markers",
        name=theme.as_text(label), error_y={"array": errors.tolist(), "thickness": 1, "width": 2},
        marker={
            "color": theme.COLOURS[number % len(theme.COLOURS)], "size": 10,
            "symbol": [symbol + "-open" * (verdict == DISTURBED) for verdict in verdicts],
        },
        hovertemplate="%{y:.3g} Gflop/s at %{x:.3g} flops per byte",
    )  # fmt: skip
