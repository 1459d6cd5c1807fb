"""Pictures of NUMA nodes: a matrix of readers against memories, and a map of an array's pages."""

import pandas as pd
import plotly.graph_objects as go

from labutils.machine.nodes import NO_PAGE, UNKNOWN_NODE
from labutils.store.tables import DISTURBED, select
from labutils.views import charts, heat_map, theme
from labutils.views.captions import caption
from labutils.views.figures import Prediction, keep_figure

_SCALES = {"ns_per_load": ("ns", ".0f"), "gb_per_s": ("GB/s", ".1f"), "hops": ("hops", ".0f")}
_NO_NODE = {NO_PAGE: ("no page", "#eeeeee"), UNKNOWN_NODE: ("node unknown", "#555555")}


def matrix(
    table: pd.DataFrame, column: str, title: str, prediction: Prediction | None = None
) -> go.Figure:
    """A cell for each `cpu_node` and `memory_node`, with the local ones outlined."""
    charts.require_columns(table, "cpu_node", "memory_node", column)
    unit, style = _SCALES.get(column, (column, ".3g"))
    cells = select(table.dropna(subset=column))
    roomy = cells["memory_node"].nunique() <= 8

    def label(cell: pd.Series) -> str:
        spread = f"<br>±{cell['spread']:.0%}" if "spread" in cell and roomy else ""
        star = " *" if cell.get("verdict") == DISTURBED else ""
        return f"{cell[column]:{style}}{star}{spread}"

    cells = cells.assign(label=cells.apply(label, axis=1))
    grid = cells.pivot(index="cpu_node", columns="memory_node", values=[column, "label"])
    values = pd.DataFrame(grid[column], dtype=float)
    rows, columns = list(values.index), list(values.columns)
    width = min(1, 0.1 + 0.15 * len(columns))
    heat = go.Heatmap(x=list(map(str, columns)), y=list(map(str, rows)))
    heat.update(z=values.to_numpy().tolist(), text=grid["label"].to_numpy().tolist())
    # At least a factor of 1.5 spans the scale, so that noise is not painted as structure.
    heat.update(zmin=cells[column].min(), zmax=max(cells[column].max(), 1.5 * cells[column].min()))
    heat.colorbar = {"title": unit, "x": width + 0.02, "dtick": 1 if column == "hops" else None}
    heat.hovertemplate = f"node %{{y}} reads node %{{x}}: %{{z:.4g}} {unit}<extra></extra>"
    figure = heat_map.grid(heat, "Node that holds the data", "Node that reads", gap_px=3)
    figure.update_xaxes(domain=[0, width])
    for node in sorted(set(rows) & set(columns)):
        x, y = columns.index(node), rows.index(node)
        figure.add_shape(theme.rectangle(x - 0.5, x + 0.5, y - 0.5, y + 0.5, opacity=1))
    figure.update_shapes(line=theme.pen(theme.COLOURS[1], 3), fillcolor="rgba(0,0,0,0)")
    key = f"Cells are in {unit}; local ones are outlined."
    if "spread" in cells:
        key += " ± spans the middle two thirds of the samples, and * marks a disturbed cell."
    theme.finish(figure, title, [*caption(table), key], max(150, 46 * len(rows)))
    return keep_figure(figure, title, prediction, [table])


def page_strips(table: pd.DataFrame, title: str) -> go.Figure:
    """A strip for each `case`, in which every `page` has the colour and number of its `node`."""
    charts.require_columns(table, "case", "page", "node")
    figure, nodes = go.Figure(), set(select(table)["node"])
    for number, node in enumerate(sorted(nodes, key=lambda node: (node < 0, node))):
        pages = select(table, node=node)
        name, colour = _NO_NODE.get(node, (f"node {node}", theme.colour(number)))
        bars = go.Bar(y=pages["case"].tolist(), base=pages["page"].tolist(), x=[1] * len(pages))
        bars.update(text=str(node) if node >= 0 else "", textangle=-90 if node > 9 else 0)
        figure.add_trace(bars.update(theme.SEGMENTS, name=name, marker_color=colour))
    figure.update_traces(textfont_size=10, constraintext="none", hovertemplate="page %{base}")
    cases, last_page = list(dict.fromkeys(table["case"])), table["page"].max()
    figure.update_layout(barmode="overlay", showlegend=True)
    figure.update_xaxes(title="Page of the array", range=[0, last_page + 1], showgrid=False)
    figure.update_yaxes(categoryarray=cases[::-1], categoryorder="array", tickcolor="white")
    theme.finish(figure, title, caption(table), max(140, 36 * len(cases)), left_px=120)
    return keep_figure(figure, title, tables=[table])
