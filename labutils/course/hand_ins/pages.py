"""Filling the HTML templates. Every value is escaped, unless it is one of our own scripts."""

from typing import Any

from labutils.course import prediction_marks as marks
from labutils.views.embedding import plotly_script, script_safe_json


def render(template: str, data: Any, **values: Any) -> bytes:
    """A page that needs no network. `data` goes into it as JSON."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("labutils.course.hand_ins")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    wordings = (marks.shown, marks.worded, marks.mark, marks.lateness, marks.described)
    jinja.filters.update({wording.__name__: wording for wording in wordings})
    values |= {"data": script_safe_json(data), "plotly": plotly_script()}
    return jinja.get_template(template).render(values).encode(errors="replace")
