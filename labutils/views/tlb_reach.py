"""A picture of a page walk."""

from collections.abc import Sequence

import plotly.graph_objects as go

from labutils.errors import InputError
from labutils.views import theme
from labutils.views.figures import keep_figure

_TABLES, _INDEX_BITS, _ADDRESS_BITS = 4, 9, 48
_TOP, _BOTTOM, _HALF_WIDTH = 2.0, 0.3, 0.3


def page_walk(address: int, huge: bool = False) -> go.Figure:
    """How x86-64 translates `address`: each field of its bits picks an entry of one table."""
    if not 0 <= address < 1 << _ADDRESS_BITS:
        raise InputError("Give an address of at most 48 bits.")
    tables, page = (_TABLES - 1, "2 MiB") if huge else (_TABLES, "4 KiB")
    widths = [_INDEX_BITS] * tables + [_ADDRESS_BITS - _INDEX_BITS * tables]
    figure, low, came_from = go.Figure(), _ADDRESS_BITS, None
    for x, bits in enumerate(widths):
        low -= bits
        value = address >> low & (1 << bits) - 1
        colour, name = theme.COLOURS[0], f"table {x + 1}<br>512 entries"
        if x == tables:
            colour, name = theme.COLOURS[1], f"the page of data<br>{page}"
        y = _TOP - 0.1 - (_TOP - _BOTTOM - 0.2) * value / (1 << bits)
        left, right, fill = x - _HALF_WIDTH, x + _HALF_WIDTH, {"fillcolor": colour}
        figure.add_shape(theme.rectangle(x - 0.5, x + 0.5, 2.6, 3.2, opacity=0.18, **fill))
        figure.add_shape(theme.rectangle(left, right, _BOTTOM, _TOP, opacity=0.18, **fill))
        figure.add_shape(theme.rectangle(left, right, y - 0.05, y + 0.05, opacity=1, **fill))
        theme.add_text(figure, f"bits {low + bits - 1}–{low}<br><b>{value:,}</b>", x, 2.9)
        _arrow(figure, (x, 2.6), (x, y + 0.06), colour)
        theme.add_text(figure, name, x, 0)
        if came_from:
            _arrow(figure, came_from, (left, _TOP), theme.INK)
        came_from = (right, y)
    theme.add_text(figure, f"virtual address {address:#014x}", tables / 2, 3.4)
    figure.update_shapes(line=theme.pen(theme.INK, 1))
    figure.update_xaxes(visible=False, range=[-0.55, tables + 0.55])
    figure.update_yaxes(visible=False, range=[-0.3, 3.6])
    title = f"A page walk: {tables} dependent loads before the one you asked for"
    note = "Modelled: x86-64 paging with four levels. Each entry holds where the next box starts."
    return keep_figure(theme.finish(figure, title, [note], 300, 30), title)


def _arrow(figure: go.Figure, start: Sequence[float], end: Sequence[float], colour: str) -> None:
    ends = {"ax": start[0], "ay": start[1], "x": end[0], "y": end[1], "axref": "x", "ayref": "y"}
    figure.add_annotation(ends, text="", arrowhead=2, arrowwidth=1.4, arrowcolor=colour)
