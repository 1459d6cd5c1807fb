"""Checking an experiment's parameters, most of which may be one value or several."""

from collections.abc import Collection
from typing import Any

from labutils.errors import InputError


def listed(name: str, value: Any) -> list[Any]:
    """A parameter that is one value or several, as a list."""
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise InputError(f"{name} is an empty list. Give at least one value.")
    return values


def only(name: str, value: Any) -> Any:
    """A parameter that must be one value."""
    first, *others = listed(name, value)
    if others:
        raise InputError(f"{name} is {value}, but takes one value here. Run once for each.")
    return first


def choices(name: str, value: Any, allowed: Collection[str]) -> list[str]:
    """One or several of the allowed words."""
    for item in (values := listed(name, value)):
        if not isinstance(item, str) or item not in allowed:
            raise InputError(f"{name} is {item!r}, but should be one of: {', '.join(allowed)}.")
    return values


def whole_numbers(name: str, value: Any, least: int, most: int) -> list[int]:
    """One or several whole numbers in a range."""
    for item in (values := listed(name, value)):
        if not isinstance(item, int) or isinstance(item, bool) or not least <= item <= most:
            raise InputError(
                f"{name} is {item!r}, but should be a whole number, {least} to {most}."
            )
    return values


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    return whole_numbers(name, [only(name, value)], least, most)[0]
