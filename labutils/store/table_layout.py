"""What a saved table needs beyond its values to come back the same: its labels and its types."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


# A value that JSON lacks is saved as {name: arguments}. A subclass comes before its parent.
_TAGGED: dict[str, tuple[type, Callable[[Any], list[Any]], Callable[..., Any]]] = {
    "NA": (type(pd.NA), lambda _: [], lambda: pd.NA),
    "NaT": (type(pd.NaT), lambda _: [], lambda: pd.NaT),
    "tuple": (tuple, list, lambda *items: items),
    "dict": (dict, lambda v: [list(pair) for pair in v.items()], lambda *pairs: dict(pairs)),
    "range": (range, lambda v: [v.start, v.stop, v.step], range),
    "array": (np.ndarray, lambda v: [v.tolist(), str(v.dtype)], np.array),
    "series": (pd.Series, lambda v: [v.to_numpy(), v.index.tolist()], pd.Series),
    "complex": (complex, lambda v: [v.real, v.imag], complex),
    "fraction": (Fraction, lambda v: [v.numerator, v.denominator], Fraction),
    "decimal": (Decimal, lambda v: [str(v)], Decimal),
    "timestamp": (pd.Timestamp, lambda v: [v.isoformat(), v.tz and str(v.tz)], _timestamp),
    "datetime": (datetime.datetime, lambda v: [v.isoformat()], datetime.datetime.fromisoformat),
    "date": (datetime.date, lambda v: [v.isoformat()], datetime.date.fromisoformat),
    "timedelta": (datetime.timedelta, lambda v: [pd.Timedelta(v).value], pd.Timedelta),
    "period": (pd.Period, lambda v: [str(v), v.freqstr], pd.Period),
    "interval": (pd.Interval, lambda v: [v.left, v.right, v.closed], pd.Interval),
}


def _encoded(value: Any) -> Any:
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return list(map(_encoded, value))
    for name, (kind, arguments, _) in _TAGGED.items():
        if isinstance(value, kind):
            return {name: _encoded(arguments(value))}
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    if isinstance(value, dict):
        ((name, arguments),) = value.items()
        return _TAGGED[name][2](*_decoded(arguments))
    return value


def _values(column: Any) -> list[Any]:
    typed = column.dtype != object  # its type then says what a gap is
    return [None if typed and value is pd.NA else _encoded(value) for value in column.tolist()]


def _type(dtype: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        return {"categories": _axis(dtype.categories), "ordered": dtype.ordered}
    return str(dtype)


def _column(values: list[Any], dtype: Any) -> Any:
    if isinstance(dtype, dict):
        dtype = pd.CategoricalDtype(_index(dtype["categories"]), dtype["ordered"])
    return pd.Series(_decoded(values), dtype=dtype)


def _axis(index: Any) -> dict[str, Any]:
    names = _encoded(list(index.names))
    if isinstance(index, pd.RangeIndex):
        return {"names": names, "range": [index.start, index.stop, index.step]}
    levels = map(index.get_level_values, range(index.nlevels))
    return {
        "names": names,
        "levels": [[_values(level), _type(level.dtype)] for level in levels],
        "nested": isinstance(index, pd.MultiIndex),
        "frequency": index.freqstr if isinstance(index, pd.DatetimeIndex) else None,
    }


def _index(axis: dict[str, Any]) -> Any:
    names = _decoded(axis["names"])
    if "range" in axis:
        return pd.RangeIndex.from_range(range(*axis["range"]), name=names[0])
    levels = [_column(*level) for level in axis["levels"]]
    indexes = [pd.Index(level, dtype=level.dtype) for level in levels]
    if axis["nested"]:
        return pd.MultiIndex.from_arrays(indexes, names=names)
    index = (
        pd.DatetimeIndex(indexes[0], freq=axis["frequency"]) if axis["frequency"] else indexes[0]
    )
    return index.set_names(names)


def split(table: pd.DataFrame) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """Columns by unique names, and the layout. TypeError for a value that cannot be kept."""
    columns: dict[str, list[Any]] = {}

    def add(label: Any, column: Any) -> str:
        key = str(label)
        while key in columns:
            key += "'"
        columns[key] = _values(column)
        return key

    # The first release reads the columns alone, and finds a named index among them.
    for number, name in enumerate(table.index.names):
        if name is not None:
            add(name, table.index.get_level_values(number))
    types = [[add(label, column), _type(column.dtype)] for label, column in table.items()]
    return columns, {"index": _axis(table.index), "labels": _axis(table.columns), "types": types}


def joined(columns: dict[str, list[Any]], layout: dict[str, Any]) -> pd.DataFrame:
    """The inverse of `split`."""
    index = _index(layout["index"])
    parts = {key: _column(columns[key], dtype) for key, dtype in layout["types"]}
    if any(len(part) != len(index) for part in parts.values()):
        raise ValueError("its columns differ in length")
    table = pd.DataFrame(parts, index=range(len(index)))
    table.index, table.columns = index, _index(layout["labels"])
    return table
