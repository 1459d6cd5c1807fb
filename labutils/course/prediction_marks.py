"""A prediction set against its result, in the same words for the notebook and the hand-in."""

import math
from collections.abc import Mapping
from typing import Any

Item = Mapping[str, Any]  # a saved prediction, merged with its saved outcome


def shown(value: Any) -> str:
    """A predicted or measured value, as text."""
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def worded(value: float | str, unit: str, every_digit: bool = False) -> str:
    if isinstance(value, str):
        return f"“{value}”"
    return f"{f'{value:g}' if every_digit else shown(value)} {unit}".strip()


def settled_result(item: Item) -> Any:
    """The result, unless the run was inconclusive or the machine could not test it."""
    return None if item.get("doubt") else item["measured"]


def true_prediction(item: Item) -> Any:
    """The reader's answer, unless they had seen the result by then."""
    return None if item.get("afterwards") else item["value"]


def is_right(item: Item) -> bool | None:
    """Whether a choice was right. None for a number, and for whatever cannot be marked."""
    value, result = item["value"], settled_result(item)
    if not (isinstance(value, str) and isinstance(result, str)):
        return None
    return value in (result, *item.get("also", ()))


def mark(item: Item) -> str:
    """A few words: right or not, how far off, or why it is not marked."""
    value, result = item["value"], settled_result(item)
    if value is None:
        return "No prediction"
    if item.get("doubt"):
        return f"Not marked: {item['doubt']}"
    if result is None:
        return "Not measured yet"
    if (right := is_right(item)) is not None:
        return "Right" if right else "Not right"
    if isinstance(value, str) or isinstance(result, str) or not math.isfinite(result):
        return "Not marked: the result is of another kind"
    return _distance(float(value), float(result), item["unit"])


def _distance(value: float, result: float, unit: str) -> str:
    side = "too high" if value > result else "too low"
    if value == result:
        return "Exactly right"
    if min(value, result) <= 0:
        return f"{worded(abs(value - result), unit)} {side}"
    if (factor := max(value / result, result / value)) >= 2:
        return f"{side.capitalize()} by a factor of {shown(round(factor, 1))}"
    share = abs(value / result - 1)
    return f"{side.capitalize()} by {share:.0%}" if share >= 0.01 else "Within 1%"


def described(outcome: Item) -> str:
    """The result, in a sentence or two."""
    value, evidence, doubt = outcome["measured"], outcome.get("evidence", ""), outcome.get("doubt")
    if value is None and not doubt:
        return ""
    if doubt and not isinstance(value, int | float):
        return f"{doubt.capitalize()}. {evidence}"
    result = worded(value, outcome["unit"])
    if doubt:
        return f"{doubt.capitalize()}: this run gave {result}. {evidence}"
    also = "".join(f", or “{choice}”" for choice in outcome.get("also", ()))
    close = ": this run cannot separate them" if also else ""
    return f"The result is {result}{also}{close}. {evidence}".strip()


def lateness(item: Item) -> str:
    """Says that the answer was given with the result in view, if it was."""
    if not item.get("afterwards"):
        return ""
    if (before := item.get("before_result")) is None:
        return "Made after a result was shown, so it does not count as a prediction."
    first = worded(before, item["unit"], every_digit=True)
    return f"Changed from {first} after a result was shown, so it does not count as a prediction."
