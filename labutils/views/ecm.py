"""ECM pictures: a loop's parts on a time line, and predictions beside measurements."""

import itertools
from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from labutils.errors import MissingRowError
from labutils.models.ecm import Parts
from labutils.store.tables import modelled
from labutils.views import charts, theme
from labutils.views.figures import keep_figure, plot

_CYCLES_TITLE = "Cycles per line of work"


def draw_parts(
    loops: Mapping[str, Parts], title: str = "", source: str = "the timings above"
) -> go.Figure:
    """For each loop, its transfers end to end, and its arithmetic running beside them."""
    if not loops:
        raise MissingRowError("There is no loop to draw. Give one, as in {name: core.parts(loop)}.")
    names, every = [theme.as_text(name) for name in loops], list(loops.values())
    pieces = {"loads and stores in L1": [parts.loads for parts in every]}
    for near, far in itertools.pairwise(["L1", *every[0].links]):
        pieces[f"{near} ↔ {far}"] = [parts.links[far] for parts in every]
    figure, starts = go.Figure(), [0.0] * len(every)

    def add(name: str, cycles: list[float], colour: str, **place: float) -> None:
        text = [f"{c:.0f}" if c >= 100 else f"{round(c, 1):g}" for c in cycles]
        figure.add_bar(name=name, x=cycles, base=starts, text=text, marker_color=colour, **place)

    add("arithmetic", [p.arithmetic for p in every], theme.COLOURS[-1], offset=-0.42, width=0.3)
    for (name, cycles), colour in zip(pieces.items(), theme.COLOURS, strict=False):
        add(name, cycles, colour, offset=-0.12, width=0.5)
        starts = [start + more for start, more in zip(starts, cycles, strict=True)]
    figure.update_traces(theme.SEGMENTS, y=names, textangle=0, hovertemplate="%{text} cycles")
    figure.update_layout(barmode="overlay", uniformtext={"minsize": 11, "mode": "hide"})
    figure.update_xaxes(title=_CYCLES_TITLE, rangemode="tozero").update_yaxes(theme.NAMES_AXIS)
    notes = [f"Modelled: the ECM model with transfers taking turns, from {source}."]
    theme.finish(figure, title, notes, max(130, 75 * len(every)), 30 + 7 * max(map(len, names)))
    return keep_figure(figure, title)


def draw_comparison(rows: pd.DataFrame, x: str = "level", **options: Any) -> go.Figure:
    """A table from `Core.compare`: both rules, the prediction between them, and the measurement."""
    rules = ("serial", "overlapped", "predicted")
    charts.require_columns(rows, x, *rules, "measured")
    bars = {rule: modelled({x: rows[x], "cycles": rows[rule]}, "the ECM model") for rule in rules}
    bars["measured"] = rows.assign(cycles=rows["measured"])
    options.setdefault("y_title", _CYCLES_TITLE)
    return plot(bars, x, "cycles", **options)
