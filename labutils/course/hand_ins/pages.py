"""Filling the HTML templates. Every value is escaped, unless it is one of our own scripts."""

from typing import Any

from labutils.views.embedding import plotly_script, script_safe_json


def shown(value: Any) -> str:
    """A predicted or measured value, as text."""
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def render(template: str, data: Any, **values: Any) -> bytes:
    """A page that needs no network. `data` goes into it as JSON."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("labutils.course.hand_ins")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.filters["shown"] = shown
    values |= {"data": script_safe_json(data), "plotly": plotly_script()}
    return jinja.get_template(template).render(values).encode(errors="replace")
