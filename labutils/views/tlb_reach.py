"""A picture of a page walk."""

import plotly.graph_objects as go

from labutils.errors import InputError
from labutils.views import theme
from labutils.views.figures import keep_figure

_TABLES, _INDEX_BITS, _OFFSET_BITS = 4, 9, 12
_TOP, _BOTTOM, _HALF_WIDTH = 2.0, 0.3, 0.3


def page_walk(address: int, huge: bool = False) -> go.Figure:
    """How x86-64 translates `address`: each field of its bits picks an entry of one table."""
    if not 0 <= address < 1 << 48:
        raise InputError("Give an address of at most 48 bits.")
    tables = _TABLES - huge
    widths = [_INDEX_BITS] * tables + [_OFFSET_BITS + _INDEX_BITS * huge]
    figure, low, came_from = go.Figure(), 48, None
    for x, bits in enumerate(widths):
        low -= bits
        value, is_page = address >> low & (1 << bits) - 1, x == tables
        colour = theme.COLOURS[is_page]
        y = _TOP - 0.1 - (_TOP - _BOTTOM - 0.2) * value / (1 << bits)
        _box(figure, x, 0.5, 2.6, 3.2, colour)
        _label(figure, x, 2.9, f"bits {low + bits - 1}–{low}<br><b>{value:,}</b>")
        _box(figure, x, _HALF_WIDTH, _BOTTOM, _TOP, colour)
        _box(figure, x, _HALF_WIDTH, y - 0.05, y + 0.05, colour, opacity=1)
        _arrow(figure, (x, 2.6), (x, y + 0.06), colour)
        page = f"the page of data<br>{'2 MiB' if huge else '4 KiB'}"
        _label(figure, x, 0, page if is_page else f"table {x + 1}<br>512 entries")
        if came_from:
            _arrow(figure, came_from, (x - _HALF_WIDTH, _TOP), theme.INK)
        came_from = (x + _HALF_WIDTH, y)
    _label(figure, tables / 2, 3.4, f"virtual address {address:#014x}")
    figure.update_layout(
        xaxis={"visible": False, "range": [-0.55, tables + 0.55]},
        yaxis={"visible": False, "range": [-0.3, 3.6]},
    )
    title = f"A page walk: {tables} dependent loads before the one you asked for"
    caption = [
        "Modelled: x86-64 paging with four levels. Each entry holds where the next box starts."
    ]
    return keep_figure(theme.finish(figure, title, caption, 300, 30), title)


def _box(
    figure: go.Figure,
    x: float,
    half_width: float,
    y0: float,
    y1: float,
    colour: str,
    opacity: float = 0.18,
) -> None:
    figure.add_shape(
        type="rect", x0=x - half_width, x1=x + half_width, y0=y0, y1=y1,
        fillcolor=colour, opacity=opacity, line={"color": theme.INK, "width": 1},
    )  # fmt: skip


def _label(figure: go.Figure, x: float, y: float, text: str) -> None:
    figure.add_annotation(x=x, y=y, text=text, showarrow=False)


def _arrow(
    figure: go.Figure, start: tuple[float, float], end: tuple[float, float], colour: str
) -> None:
    figure.add_annotation(
        ax=start[0], ay=start[1], x=end[0], y=end[1], axref="x", ayref="y",
        text="", arrowhead=2, arrowwidth=1.4, arrowcolor=colour,
    )  # fmt: skip
