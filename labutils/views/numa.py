"""Pictures of NUMA nodes: a matrix of readers against memories, and a map of an array's pages."""

import pandas as pd
import plotly.graph_objects as go

from labutils.errors import InputError
from labutils.machine.nodes import NO_PAGE, UNKNOWN_NODE
from labutils.store.tables import DISTURBED
from labutils.views import theme
from labutils.views.captions import caption
from labutils.views.figures import Prediction, draw_prediction, keep_figure

_SCALES = {"ns_per_load": ("ns", ".0f"), "gb_per_s": ("GB/s", ".1f"), "hops": ("hops", ".0f")}
_NO_NODE = {NO_PAGE: ("no page", "#eeeeee"), UNKNOWN_NODE: ("node unknown", "#555555")}


def matrix(
    table: pd.DataFrame, column: str, title: str, prediction: Prediction | None = None
) -> go.Figure:
    """A cell for each `cpu_node` and `memory_node`, with the local ones outlined."""
    if missing := {"cpu_node", "memory_node", column} - set(table):
        raise InputError(f"The table has no column {min(missing)!r}. It has: {list(table)}.")
    unit, style = _SCALES.get(column, (column, ".3g"))
    cells = table.dropna(subset=column)
    roomy = cells["memory_node"].nunique() <= 8

    def label(cell: pd.Series) -> str:
        spread = f"<br>±{cell['spread']:.0%}" if "spread" in cell and roomy else ""
        return f"{cell[column]:{style}}{' *' * (cell.get('verdict') == DISTURBED)}{spread}"

    grid = cells.assign(label=cells.apply(label, axis=1)).pivot(
        index="cpu_node", columns="memory_node", values=[column, "label"]
    )
    values = pd.DataFrame(grid[column], dtype=float)
    rows, columns = list(values.index), list(values.columns)
    width = min(1, 0.1 + 0.15 * len(columns))
    figure = go.Figure()
    # At least a factor of 1.5 spans the scale, so that noise is not painted as structure.
    top = max(cells[column].max(), 1.5 * cells[column].min())
    tick = 1 if column == "hops" else None
    figure.add_heatmap(
        z=values.to_numpy().tolist(), x=list(map(str, columns)), y=list(map(str, rows)),
        text=grid["label"].to_numpy().tolist(), texttemplate="%{text}", textfont={"size": 13},
        zmin=cells[column].min(), zmax=top, colorscale=theme.HEAT_SCALE, xgap=3, ygap=3,
        colorbar={"title": unit, "thickness": 14, "x": width + 0.02, "dtick": tick},
        hovertemplate=f"node %{{y}} reads node %{{x}}: %{{z:.4g}} {unit}<extra></extra>",
    )  # fmt: skip
    for node in sorted(set(rows) & set(columns)):
        x, y = columns.index(node), rows.index(node)
        figure.add_shape(
            type="rect", x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5,
            line={"color": theme.COLOURS[1], "width": 3}, fillcolor="rgba(0,0,0,0)", opacity=1,
        )  # fmt: skip
    axis = {"type": "category", "showgrid": False, "ticks": ""}
    figure.update_layout(
        xaxis=axis | {"title": "Node that holds the data", "domain": [0, width]},
        yaxis=axis | {"title": "Node that reads", "autorange": "reversed"},
    )
    key = f"Cells are in {unit}; local ones are outlined."
    if "spread" in cells:
        key += " ± spans the middle two thirds of the samples, and * marks a disturbed cell."
    theme.finish(figure, title, [*caption(table), key], max(150, 46 * len(rows)))
    return keep_figure(draw_prediction(figure, prediction) if prediction else figure, title)


def page_strips(table: pd.DataFrame, title: str) -> go.Figure:
    """A strip for each `case`, in which every `page` has the colour and number of its `node`."""
    figure = go.Figure()
    for number, node in enumerate(sorted(set(table["node"]), key=lambda node: (node < 0, node))):
        pages = table[table["node"] == node]
        colour = theme.COLOURS[number % len(theme.COLOURS)]
        name, colour = _NO_NODE.get(node, (f"node {node}", colour))
        figure.add_bar(
            y=pages["case"].tolist(), base=pages["page"].tolist(), x=[1] * len(pages), name=name,
            orientation="h", marker={"color": colour, "line": {"color": "white", "width": 1}},
            text=str(node) if node >= 0 else "", textposition="inside",
            textangle=-90 * (node > 9), insidetextanchor="middle", textfont={"size": 10},
            constraintext="none", hovertemplate="page %{base}",
        )  # fmt: skip
    cases = list(dict.fromkeys(table["case"]))
    figure.update_layout(
        barmode="overlay",
        showlegend=True,
        xaxis={
            "title": "Page of the array",
            "range": [0, table["page"].max() + 1],
            "showgrid": False,
        },
        yaxis={"categoryarray": cases[::-1], "categoryorder": "array", "tickcolor": "white"},
    )
    theme.finish(figure, title, caption(table), max(140, 36 * len(cases)), left_px=120)
    return keep_figure(figure, title)
