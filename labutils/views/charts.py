"""The course's usual figure: lines or bars from tables, with spread, verdicts and provenance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from labutils.errors import InputError
from labutils.store.tables import DISTURBED, provenance
from labutils.units import format_size
from labutils.views import theme
from labutils.views.captions import caption
from labutils.views.theme import as_text

Tables = pd.DataFrame | Mapping[str, pd.DataFrame]

_AXIS_TITLES = {
    "size_bytes": "Working set",
    "ns_per_load": "Latency (ns per load)",
    "cycles_per_load": "Latency (cycles per load)",
    "gb_per_s": "Bandwidth (GB/s)",
    "gflop_per_s": "Performance (Gflop/s)",
    "seconds": "Time (s)",
}
_WIDEST_SPREAD = 0.5
_DASHES = {"modelled": "dash", "published": "dot", "imported": "dot"}


@dataclass(frozen=True)
class _Series:
    name: str
    rows: pd.DataFrame
    y: str
    origin: str

    @property
    def errors(self) -> dict[str, Any] | None:
        if "spread" not in self.rows or self.origin not in ("measured", "recorded"):
            return None
        values, spreads = self.rows[self.y].abs(), self.rows["spread"]
        # A wild point's whisker stops short, or it would squash all the other points.
        array = (values * spreads.clip(upper=_WIDEST_SPREAD)).tolist()
        return {"array": array, "thickness": 1, "width": 2}

    @property
    def disturbed(self) -> list[bool]:
        timed = self.origin in ("measured", "recorded") and "verdict" in self.rows
        return (self.rows["verdict"] == DISTURBED).tolist() if timed else [False] * len(self.rows)


def chart(
    data: Tables,
    x: str,
    y: str | Sequence[str],
    by: str | None = None,
    *,
    title: str = "",
    x_title: str | None = None,
    y_title: str | None = None,
    kind: str | None = None,
    log_x: bool = False,
    log_y: bool = False,
    lines: Mapping[str, float] | None = None,
    marks: Mapping[str, float] | None = None,
    overlay: Tables | None = None,
) -> go.Figure:
    """See `lab.plot`."""
    columns = [y] if isinstance(y, str) else list(y)
    named = _named(data)
    for table in named.values():
        if missing := [name for name in (x, *columns, by) if name and name not in table]:
            raise InputError(
                f"The table has no column {missing[0]!r}. It has: {', '.join(map(str, table))}."
            )
    series = [s for label, table in named.items() for s in _split(label, table, columns, by)]
    if not series:
        raise InputError("The table has no rows to draw. Check the filter that made it.")
    others = _named(overlay) if overlay is not None else {}
    for label, table in others.items():
        series += _overlaid(label, table, x, columns, by)
    numeric = pd.api.types.is_numeric_dtype(series[0].rows[x])
    kind = kind or ("line" if numeric else "bar")
    if kind not in ("line", "points", "bar"):
        raise InputError(f'kind is {kind!r}, but should be "line", "points" or "bar".')
    lines = dict(lines or {})
    values = [value for s in series for value in s.rows[s.y].dropna()] + list(lines.values())
    value_axis: dict[str, Any] = theme.log_axis(values) if log_y else {"rangemode": "tozero"}
    value_axis["title"] = as_text(y_title or _axis_title(columns[0]))
    figure = go.Figure()
    if kind == "bar":
        height_px = _draw_bars(figure, series, x)
        left_px = max(70, 20 + 7 * max(len(name) for bar in figure.data for name in bar.y))
        if not log_y and values:  # room for the last whisker and label
            ends = [end for s in series if s.errors for end in s.rows[s.y] + s.errors["array"]]
            reach = min(max(values + ends), 1.25 * max(values))
            value_axis["range"] = [min(0, 1.15 * min(values)), 1.15 * reach]
        figure.update_layout(xaxis=value_axis, yaxis_title=as_text(x_title or ""))
    else:
        height_px, left_px = 320, 70
        _draw_lines(figure, series, x, kind)
        # plotly drops the label of a guide at the very top, and may end a log axis at `include`.
        if lines and (room := max(lines.values()) * (1.1 + 0.4 * log_y)) > max(values):
            value_axis["autorangeoptions"] = {"include": room}
        axis = _x_axis(series, x, log_x) if numeric else {}
        figure.update_layout(
            yaxis=value_axis, xaxis=axis | {"title": as_text(x_title or _axis_title(x))}
        )
        for label, position in (_cache_marks(series, x) if marks is None else marks).items():
            add_guide(figure, label, position, vertical=True)
    for label, value in lines.items():
        add_guide(figure, label, value, vertical=kind == "bar")
    any_disturbed = any(any(s.disturbed) for s in series)
    figure.update_layout(showlegend=len(series) > 1 or (any_disturbed and kind != "bar"))
    notes = caption(*named.values(), *others.values())
    if any(s.errors for s in series):
        wild = any(s.errors and s.rows["spread"].max() > _WIDEST_SPREAD for s in series)
        notes[0] += (
            f" Whiskers span the middle two thirds of the samples{', or are cut short' * wild}."
        )
    if any_disturbed and kind == "bar":
        notes.append("Hatched bars were disturbed.")
    return theme.finish(figure, title, notes, height_px, left_px)


def add_guide(
    figure: go.Figure, label: str, position: float, vertical: bool, colour: str = theme.GUIDE
) -> None:
    """A labelled line across the plot. Every other horizontal label goes to the far end."""
    along, across = ("x", "y") if vertical else ("y", "x")
    crowded = not vertical and sum(shape.xref == "paper" for shape in figure.layout.shapes) % 2
    place = {"textposition": "end", "textangle": 0, "xanchor": "center"} if vertical else {
        "textposition": "end" if crowded else "start", "xanchor": "right" if crowded else "left"
    }  # fmt: skip
    figure.add_shape(
        {
            f"{along}0": position,
            f"{along}1": position,
            f"{across}0": 0,
            f"{across}1": 1,
            f"{across}ref": "paper",
        },
        type="line",
        line={"color": colour, "width": 1.2, "dash": "dot" if colour == theme.GUIDE else "dashdot"},
        label={"text": as_text(label), "yanchor": "bottom", "font": {"color": colour}, **place},
    )


def _named(data: Tables) -> dict[str, pd.DataFrame]:
    return {"": data} if isinstance(data, pd.DataFrame) else dict(data)


def _axis_title(column: str) -> str:
    words = column.removesuffix("_bytes").replace("_", " ")
    return _AXIS_TITLES.get(column, words if words.startswith("ns ") else words.capitalize())


def _value_label(column: str, value: Any) -> str:
    if column.endswith("_bytes"):
        return format_size(value)
    if column == "threads":
        return f"{value} thread{'s' * (value != 1)}"
    return str(value) if isinstance(value, str) else f"{column.replace('_', ' ')} = {value}"


def _split(
    label: str, table: pd.DataFrame, columns: list[str], by: str | None
) -> Iterator[_Series]:
    origin = provenance(table).get("origin", "")
    groups = (
        table.groupby(by, sort=False, dropna=False) if by else [(None, table)] * (not table.empty)
    )
    for value, rows in groups:
        for column in columns:
            parts = [label, _value_label(by, value) if by else "", column * (len(columns) > 1)]
            yield _Series(", ".join(filter(None, parts)) or origin, rows, column, origin)


def _overlaid(
    label: str, table: pd.DataFrame, x: str, columns: list[str], by: str | None
) -> Iterator[_Series]:
    if missing := [name for name in (x, *columns) if name not in table]:
        raise InputError(f"The overlay has no column {missing[0]!r}. Calculate it there too.")
    facts = provenance(table)
    rows = table.dropna(subset=[x, *columns])
    if "tool" in rows and not rows.empty:  # imported: one line for each tool's series or kernel
        kinds = rows.get("series" if "ns_per_load" in columns else "kernel", "")
        failed = rows.get("validated", pd.Series(True, rows.index)).map(
            {False: " (failed validation)"}
        )
        rows, by = rows.assign(line=rows["tool"] + " " + kinds + failed.fillna("")), "line"
    else:
        label = label or facts.get("recording") or facts.get("origin", "overlay")
    return _split(label, rows, columns, by if by in rows else None)


def _draw_lines(figure: go.Figure, series: list[_Series], x: str, kind: str) -> None:
    crosses: list[tuple[Any, Any]] = []
    for number, one in enumerate(series):
        xs, ys = one.rows[x].tolist(), one.rows[one.y].tolist()
        colour = theme.COLOURS[number % len(theme.COLOURS)]
        smooth = one.origin == "modelled" and len(xs) > 1
        reasons = one.rows.get("reason", pd.Series("", one.rows.index)).fillna("")
        places = [format_size(value) if x.endswith("_bytes") else value for value in xs]
        figure.add_scatter(
            x=xs, y=ys, name=as_text(one.name), error_y=one.errors, meta=one.origin,
            mode="markers" if kind == "points" else "lines" if smooth else "lines+markers",
            line={"color": colour, "width": 2, "dash": _DASHES.get(one.origin, "solid")},
            marker={"color": colour, "size": 6, "symbol": theme.SYMBOLS[number % len(theme.SYMBOLS)]},
            text=[as_text(f"{place} {reason}") for place, reason in zip(places, reasons, strict=True)],
            hovertemplate="%{y:.3g} at %{text}",
        )  # fmt: skip
        crosses += [(a, b) for a, b, bad in zip(xs, ys, one.disturbed, strict=True) if bad]
    if crosses:
        figure.add_scatter(
            x=[a for a, _ in crosses], y=[b for _, b in crosses], name=DISTURBED, mode="markers",
            marker={"symbol": "x-thin", "size": 10, "line": {"width": 1.5, "color": theme.INK}},
            hoverinfo="skip",
        )  # fmt: skip


def _bar_label(value: float, whisker_share: float) -> str:
    """Leading spaces lift the number clear of its whisker, at a notebook's usual width."""
    spaces = 2 + int(160 * min(whisker_share, 0.2)) if whisker_share > 0 else 1
    return "\u00a0" * spaces + (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}")


def _draw_bars(figure: go.Figure, series: list[_Series], x: str) -> int:
    """Bars lie on their sides, so that long names can be read. Returns the height they need."""
    names = [
        [as_text(format_size(v) if x.endswith("_bytes") else v) for v in s.rows[x]] for s in series
    ]
    rows = len({name for row in names for name in row})
    shared = rows < sum(map(len, names))
    longest = max(s.rows[s.y].abs().max() for s in series) or 1
    for number, (one, labels) in enumerate(zip(series, names, strict=True)):
        values = one.rows[one.y].tolist()
        whiskers = one.errors["array"] if one.errors else [0] * len(values)
        figure.add_bar(
            y=labels, x=values, name=as_text(one.name), orientation="h", error_x=one.errors,
            meta=one.origin,
            marker={
                "color": theme.COLOURS[number % len(theme.COLOURS)],
                "pattern": {"shape": ["/" if bad else "" for bad in one.disturbed]},
            },
            text=[_bar_label(value, whisker / longest) for value, whisker in zip(values, whiskers, strict=True)],
            textposition="outside", cliponaxis=False, constraintext="none", hovertemplate="%{y}: %{x:.3g}",
        )  # fmt: skip
    figure.update_layout(
        yaxis={
            "type": "category",
            "autorange": "reversed",
            "showgrid": False,
            "tickcolor": "white",
        },
        barmode="group" if shared else "overlay",
    )
    return max(110, rows * (12 + 18 * (len(series) if shared else 1)))


def _x_axis(series: list[_Series], x: str, log_x: bool) -> dict[str, Any]:
    values = sorted({value for one in series for value in one.rows[x].dropna()})
    if x.endswith("_bytes") and values[0] > 0:
        return theme.size_axis(values)
    axis = theme.log_axis(values) if log_x else {}
    if (
        len(values) <= 12
        and all(float(value).is_integer() for value in values)
        and values[-1] <= (1e7 if log_x else 16)
    ):
        axis |= {"tickvals": values, "ticktext": [f"{value:,.0f}" for value in values]}
    return axis


def _cache_marks(series: list[_Series], x: str) -> dict[str, float]:
    one_thread = all(
        "threads" not in s.rows or (s.rows["threads"].fillna(1) == 1).all() for s in series
    )
    if x != "size_bytes" or not one_thread:
        return {}
    sizes = series[0].rows[x]
    caches = provenance(series[0].rows).get("caches", {})
    return {
        f"{name}: {format_size(size)}": size
        for name, size in caches.items()
        if sizes.min() <= size <= sizes.max()
    }
