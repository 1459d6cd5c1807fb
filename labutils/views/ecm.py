"""ECM pictures: a loop's parts on a time line, and predictions beside measurements."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from labutils.models.ecm import Parts
from labutils.store.tables import modelled
from labutils.views import theme
from labutils.views.figures import keep_figure, plot

_CYCLES_TITLE = "Cycles per line of work"


def draw_parts(
    loops: Mapping[str, Parts], title: str = "", source: str = "the timings above"
) -> go.Figure:
    """For each loop, its transfers end to end, and its arithmetic running beside them."""
    names = [theme.as_text(name) for name in loops]
    every = list(loops.values())
    levels = list(every[0].links)
    pieces = {"loads and stores in L1": [parts.loads for parts in every]}
    for near, far in zip(["L1", *levels], levels, strict=False):
        pieces[f"{near} ↔ {far}"] = [parts.links[far] for parts in every]
    figure, starts = go.Figure(), [0.0] * len(every)

    def add(name: str, cycles: list[float], colour: str, offset: float, width: float) -> None:
        figure.add_bar(
            y=names, x=cycles, base=list(starts), name=name, orientation="h", offset=offset,
            width=width, marker={"color": colour, "line": {"color": "white", "width": 1}},
            text=[f"{c:.0f}" if c >= 100 else f"{round(c, 1):g}" for c in cycles], textposition="inside",
            insidetextanchor="middle", textangle=0, hovertemplate="%{text} cycles",
        )  # fmt: skip

    add("arithmetic", [parts.arithmetic for parts in every], theme.COLOURS[-1], -0.42, 0.3)
    for (name, cycles), colour in zip(pieces.items(), theme.COLOURS, strict=False):
        add(name, cycles, colour, -0.12, 0.5)
        starts = [start + more for start, more in zip(starts, cycles, strict=True)]
    figure.update_layout(
        barmode="overlay",
        xaxis={"title": _CYCLES_TITLE, "rangemode": "tozero"},
        yaxis={
            "type": "category",
            "autorange": "reversed",
            "showgrid": False,
            "tickcolor": "white",
        },
        uniformtext={"minsize": 11, "mode": "hide"},
    )
    notes = [f"Modelled: the ECM model with transfers taking turns, from {source}."]
    theme.finish(figure, title, notes, max(130, 75 * len(every)), 30 + 7 * max(map(len, names)))
    return keep_figure(figure, title)


def draw_comparison(rows: pd.DataFrame, x: str = "level", **options: Any) -> go.Figure:
    """A table from `Core.compare`: both rules, the prediction between them, and the measurement."""
    bars = {
        rule: modelled({x: rows[x], "cycles": rows[rule]}, "the ECM model")
        for rule in ("serial", "overlapped", "predicted")
    }
    bars["measured"] = rows.assign(cycles=rows["measured"])
    options.setdefault("y_title", _CYCLES_TITLE)
    return plot(bars, x, "cycles", **options)
