"""Everyone's measured curves, figure by figure. Only numbers and plain text leave a hand-in."""

import functools
import html
from typing import Any

from labutils.course.catalogue import number_of
from labutils.views import theme

_MAX_POINTS, _MAX_SERIES, _MAX_FIGURES = 500, 24, 300


@functools.lru_cache(maxsize=4096)  # a class shares nearly all of its labels
def _text(value: Any) -> str:
    # Saved labels are escaped already, but a hand-in may have been edited.
    return theme.as_text(html.unescape(str(value)[:200]))


def _value(value: Any, may_be_text: bool) -> Any:
    if isinstance(value, (float, int)) and abs(value) < 1e300:
        return value if type(value) is int else float(f"{value:.4g}")
    return _text(value) if may_be_text and isinstance(value, str) else None


def _values(values: list[Any], may_be_text: bool = False) -> list[Any]:
    return [_value(value, may_be_text) for value in values[:_MAX_POINTS]]


def _axis(saved: dict[str, Any]) -> dict[str, Any]:
    axis: dict[str, Any] = {"title": {"text": _text(saved.get("title", {}).get("text", ""))}}
    if saved.get("type") == "category":
        return axis | {"type": "category", "autorange": "reversed"}
    if saved.get("type") != "log":
        return axis | {"rangemode": "tozero"}
    if "tickvals" in saved:
        axis["tickvals"] = _values(saved["tickvals"])
        axis["ticktext"] = _values(saved["ticktext"], may_be_text=True)
    return axis | {"type": "log"}


def measured_curves(figures: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One student's figures, less what they did not measure themselves."""
    kept = []
    for item in figures[:_MAX_FIGURES]:
        layout = item["figure"]["layout"]
        series = [
            {
                "name": _text(trace["name"]),
                "joined": "lines" in trace.get("mode", ""),
                "x": _values(trace["x"]),
                "y": _values(trace["y"], may_be_text=trace["type"] == "bar"),
            }
            for trace in item["figure"]["data"][:_MAX_SERIES]
            if trace.get("meta") == "measured"
        ]
        if series:
            axes = {name: _axis(layout[name]) for name in ("xaxis", "yaxis")}
            label = {"id": item["id"], "lesson": number_of(item["lesson"])}
            kept.append({**label, "title": item["title"][:200], **axes, "series": series})
    return kept


def overlay(curves_by_student: list[list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """Each figure once, with every student's series and the student's number on each."""
    joined: dict[str, dict[str, Any]] = {}
    for student, figures in enumerate(curves_by_student):
        for figure in figures:
            target = joined.setdefault(figure["id"], figure | {"series": []})
            target["series"] += [series | {"student": student} for series in figure["series"]]
    return sorted(joined.values(), key=lambda figure: figure["lesson"])
