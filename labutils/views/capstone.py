"""Small bar charts side by side: one for each metric that somebody would like you to admire."""

import pandas as pd
from plotly.graph_objects import Bar, Figure
from plotly.subplots import make_subplots

from labutils.errors import MissingRowError
from labutils.store.tables import select
from labutils.views import theme
from labutils.views.captions import caption
from labutils.views.figures import keep_figure

_CLAIMS = {
    "gflop_per_s": ("Flop rate (Gflop/s)", "padded"),
    "ipc": ("Instructions per cycle", "unoptimised"),
    "utilisation_percent": ("Utilisation of the cores (%)", "spinning"),
    "speed_up": ("Speed-up on all cores", "unoptimised"),
}
_IPC_NOTE = "Instructions are counted in the inner loop's assembly, and flops in the source."


def claims(table: pd.DataFrame) -> Figure:
    """The tuned code beside its best-looking rival, by each of four metrics."""
    panels = {}
    for metric, (heading, rival) in _CLAIMS.items():
        threads = table["threads"].max() if metric == "speed_up" else 1
        rows = table[table["code"].isin(["tuned", rival]) & (table["threads"] == threads)]
        if len(rows) == 2 and (metric != "speed_up" or threads > 1):
            panels[heading] = rows.assign(value=rows[metric], label=["tuned", "“improved”"])
    if not panels:
        raise MissingRowError('This needs the tuned code and a rival. Pass lab.run("stunts").')
    return _panels(table, panels, 2, "Sales talk: choose a metric, then a code to suit it")


def flood(table: pd.DataFrame) -> Figure:
    """Twelve true charts, of which one matters."""
    t = select(table).assign(label=list("ABCDEF")[: len(table)])
    metrics = {
        "Gflop/s": t["gflop_per_s"],
        "IPC": t["ipc"],
        "Utilisation (%)": t["utilisation_percent"],
        "Speed-up": t["speed_up"],
        "Efficiency": t["speed_up"] / t["threads"],
        "Flop/reading": t["flops_per_reading"],
        "Instr./reading": t["instructions_per_reading"],
        "Gflop/s/thread": t["gflop_per_s"] / t["threads"],
        "Flop/instr.": t["flops_per_reading"] / t["instructions_per_reading"],
        "Sustained ms": t["ms"],
        "Total IPC": t["ipc"] * t["threads"],
        "Threads": t["threads"],
    }
    panels = {heading: t.assign(value=values) for heading, values in metrics.items()}
    return _panels(table, panels, 4, "A comprehensive evaluation: which code would you use?")


def _panels(
    table: pd.DataFrame, panels: dict[str, pd.DataFrame], across: int, title: str
) -> Figure:
    rows = -(-len(panels) // across)
    figure = make_subplots(rows, across, subplot_titles=list(panels), vertical_spacing=0.45 / rows)
    figure.update_annotations(font_size=13)
    for number, panel in enumerate(panels.values()):
        place = {"row": number // across + 1, "col": number % across + 1}
        bars = Bar(x=panel["label"].tolist(), y=panel["value"].tolist(), textposition="outside")
        bars.marker = theme.hatched(theme.COLOURS[: len(panel)], theme.disturbed(panel))
        bars.texttemplate = "%{y:.3~g}" if len(panel) <= 2 else None
        figure.add_trace(bars.update(hovertemplate="%{y:.3g}<extra></extra>"), **place)
        figure.update_yaxes(range=[0, 1.25 * panel["value"].max()], **place)
    notes = [*caption(table), _IPC_NOTE]
    if any(theme.disturbed(table)):
        notes.append(theme.HATCHED_NOTE)
    figure.update_layout(showlegend=False)
    return keep_figure(theme.finish(figure, title, notes, 150 * rows + 40), title)
