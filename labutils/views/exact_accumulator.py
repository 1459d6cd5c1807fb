"""Pictures of exact sums: the accumulator's bits, and each method's cost beside its accuracy."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from labutils.errors import InputError
from labutils.store.tables import labelled, provenance
from labutils.sums import Accumulator
from labutils.views import charts, theme
from labutils.views.figures import keep_figure

_ZERO, _KEPT, _BEYOND, _SIGN = range(4)
_KINDS = {
    _ZERO: ("0", "#eeeeee"),
    _KEPT: ("1, in the leading 53 bits", theme.COLOURS[0]),
    _BEYOND: ("1, lower", theme.COLOURS[1]),
    _SIGN: ("1, sign", theme.COLOURS[7]),
}
_POWERS = np.arange(Accumulator.FLAG_BITS, Accumulator.BITS) - Accumulator.BIT_OF_ONE
_MARGIN_BITS = 6
_ROW_PX, _OVERVIEW_PX = 40, 80


def draw_bits(terms: Sequence[tuple[float, float]], arrived: int | None = None) -> go.Figure:
    """One row of the accumulator's bits after each of the first `arrived` products x * y."""
    arrived = len(terms) if arrived is None else arrived
    if not 1 <= arrived <= len(terms):
        raise InputError(f"arrived is {arrived}, but there are {len(terms)} terms to draw.")
    accumulator, double = Accumulator(), 0.0
    rows, sums = [], []
    for x, y in terms:
        double += x * y
        rows.append(_bit_kinds(accumulator.add_products(x, y)))
        sums.append(f"exact: {float(accumulator):.6g}<br>double: {double:.6g}")
    kinds = np.array(rows)
    used = _POWERS[np.isin(kinds, (_KEPT, _BEYOND)).any(axis=0)]
    low, high = used.min(initial=0) - _MARGIN_BITS, used.max(initial=0) + _MARGIN_BITS
    window = (low <= _POWERS) & (high >= _POWERS)

    figure = go.Figure()
    figure.add_heatmap(**_cells(kinds[arrived - 1 : arrived], _POWERS), xaxis="x2", yaxis="y2")
    figure.add_heatmap(**_cells(kinds[:arrived, window], _POWERS[window]), ygap=12)
    figure.add_shape(type="rect", xref="x2", x0=low, x1=high, yref="y2", y0=-0.5, y1=0.5)
    figure.add_shape(type="line", x0=-0.5, x1=-0.5, yref="y domain", y0=0, y1=1, line_dash="dot")
    figure.update_shapes(line_color=theme.INK, line_width=1)
    for number, text in enumerate(sums[:arrived]):
        figure.add_annotation(
            text=text, xref="paper", x=1, xanchor="left", xshift=6, y=number, align="left",
            showarrow=False, font_size=12,
        )  # fmt: skip
    for name, colour in _KINDS.values():
        marker = {"symbol": "square", "size": 12, "color": colour}
        figure.add_scatter(x=[None], y=[None], mode="markers", name=name, marker=marker)

    height_px = _OVERVIEW_PX + _ROW_PX * len(terms)
    bare = {"showgrid": False, "ticks": ""}
    figure.update_layout(
        xaxis=_power_axis(low, high) | {"title": "What each bit is worth (the dotted line is the point)"},
        yaxis=bare | {
            "domain": [0, 1 - _OVERVIEW_PX / height_px], "range": [len(terms) - 0.5, -0.5],
            "tickvals": list(range(arrived)),
            "ticktext": [f"add {x:g} × {y:g} " for x, y in terms[:arrived]],
        },
        xaxis2=_power_axis(_POWERS[0], _POWERS[-1]) | {"anchor": "y2"},
        yaxis2=bare | {
            "domain": [1 - 35 / height_px, 1 - 10 / height_px], "anchor": "x2", "range": [-0.5, 0.5],
            "tickvals": [0], "ticktext": ["all of it, now "],
        },
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    )  # fmt: skip
    title = "Every product has its own place, so nothing is pushed out"
    caption = "Calculated: the bits of lab.Accumulator. The rows enlarge the box in the top strip."
    theme.finish(figure, title, [caption], height_px, left_px=165)
    return keep_figure(figure.update_layout(margin_r=130), title)


def draw_cost_and_accuracy(
    speeds: pd.DataFrame, errors: pd.DataFrame, title: str, lines: Mapping[str, float] | None = None
) -> go.Figure:
    """Bars from the `dot` experiment, each beside its method's digits from `dot_error`."""
    notes = [*provenance(speeds).get("notes", []), *provenance(errors).get("notes", [])]
    figure = charts.chart(
        labelled(speeds.copy(), notes=notes), "method", "cycles_per_element",
        title=title, y_title="Cycles per element", lines=lines,
    )  # fmt: skip
    digits = errors.pivot(index="method", columns="condition", values="correct_digits")
    digits = digits.reindex(speeds["method"].unique())
    figure.add_heatmap(
        z=digits.to_numpy().tolist(), y=digits.index.tolist(), xaxis="x2",
        x=[f"10<sup>{math.log10(condition):.0f}</sup>" for condition in digits.columns.to_numpy()],
        colorscale=theme.HEAT_SCALE, zmin=0, zmax=16, showscale=False, xgap=2, ygap=2,
        texttemplate="%{z:.0f}", hovertemplate="%{y}: %{z:.1f} digits<extra></extra>",
    )  # fmt: skip
    figure.update_layout(
        xaxis_domain=[0, 0.58],
        xaxis_range=[0, 1.1 * figure.layout.xaxis.range[1]],  # room for a line's label
        xaxis2={
            "domain": [0.63, 1], "anchor": "y", "type": "category", "showgrid": False,
            "title": "Correct digits, by condition number",
        },
    )  # fmt: skip
    return keep_figure(figure, title)


def _bit_kinds(accumulator: Accumulator) -> NDArray[np.int64]:
    """Which of `_KINDS` each bit is, least significant first and without the flags."""
    bits = accumulator.bits[Accumulator.FLAG_BITS :]
    places = np.arange(len(bits))
    leading = places[bits != bits[-1]].max(initial=-1)
    kinds = np.select([places > leading, places > leading - 53], [_SIGN, _KEPT], _BEYOND)
    return np.where(bits, kinds, _ZERO)


def _cells(kinds: NDArray[np.int64], powers: NDArray[np.int64]) -> dict[str, Any]:
    scale = [(kind / (len(_KINDS) - 1), colour) for kind, (_, colour) in _KINDS.items()]
    return {
        "z": kinds.tolist(), "x0": int(powers[0]), "dx": 1, "colorscale": scale, "showscale": False,
        "zmin": 0, "zmax": len(_KINDS) - 1, "hovertemplate": "worth 2<sup>%{x}</sup><extra></extra>",
    }  # fmt: skip


def _power_axis(low: int, high: int) -> dict[str, Any]:
    """The most significant bit is on the left, as in a written number."""
    step = 2 ** math.ceil(math.log2((high - low) / 9))
    ticks = [power for power in range(low, high + 1) if power % step == 0]
    return {
        "range": [high + 0.5, low - 0.5], "showgrid": False, "tickvals": ticks,
        "ticktext": [f"2<sup>{power}</sup>".replace("-", "−") for power in ticks],
    }  # fmt: skip
