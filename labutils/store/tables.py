"""Results are plain DataFrames. Their provenance travels in `attrs`, and into files."""

import os
import traceback
from typing import Any

import numpy as np
import pandas as pd

from labutils.errors import InputError, MissingRowError, Unavailable
from labutils.paths import DATA
from labutils.store import documents, outputs, table_layout

CLEAN, DISTURBED = "no disturbance seen", "disturbed"
CHANGED_SPEED = "the first, middle and last samples scatter"  # how one reason starts


def provenance(table: "pd.DataFrame | pd.Series[Any]") -> dict[str, Any]:
    """Where a table's numbers came from. Empty if nobody said."""
    return dict(table.attrs.get("provenance", {}))


def spoils_a_ratio(row: Any) -> bool:
    """A change of speed marks a row, but shows in the interval of a ratio, or cancels out of it."""
    return row.get("verdict") == DISTURBED and not str(row.get("reason")).startswith(CHANGED_SPEED)


def beside(table: pd.DataFrame) -> pd.DataFrame:
    """The rows, if any, that were timed among this table's own to be compared with them."""
    rows = pd.DataFrame(provenance(table).get("beside", []))
    if "size_bytes" in rows:
        rows["gb_per_s"] = rows["size_bytes"] / rows["seconds"] / 1e9
    return rows


def labelled(table: pd.DataFrame, **facts: Any) -> pd.DataFrame:
    """The same table, with more provenance."""
    table.attrs["provenance"] = provenance(table) | facts
    return table


def derived(columns: Any, source: pd.DataFrame) -> pd.DataFrame:
    """A table that is worked out from `source`, and so has its provenance."""
    return labelled(pd.DataFrame(columns), **provenance(source))


def modelled(columns: Any, model: str) -> pd.DataFrame:
    """A table of numbers that were calculated, labelled with the model that gave them."""
    table = pd.DataFrame(columns).copy()
    table.attrs = {}
    return labelled(table, origin="modelled", source=model)


def published(name: str) -> pd.DataFrame:
    """A table from the literature, with its citation."""
    known = {path.stem: path for path in sorted((DATA / "published").glob("*.csv"))}
    if name not in known:
        raise InputError(f"There is no published table {name!r}. There are: {', '.join(known)}.")
    lines = known[name].read_text("utf-8").splitlines()
    comments = [line.removeprefix("# ") for line in lines if line.startswith("#")]
    table = pd.read_csv(known[name], skiprows=len(comments))
    return labelled(table, origin="published", source=comments[0], notes=comments[1:])


def select(table: pd.DataFrame, **where: Any) -> pd.DataFrame:
    """The rows with these values. There must be at least one."""
    for column, value in where.items():
        table = table[table[column] == value]
    if table.empty:
        case = " and ".join(f"{column} = {value}" for column, value in where.items())
        raise MissingRowError(
            f"The table has no row with {case or 'a case that this needs'}. Measure that too."
        )
    return table


def row(table: pd.DataFrame, **where: Any) -> Any:
    """The row with these values; among several, the one with the largest working set."""
    found = select(table, **where)
    return extreme(found, "size_bytes") if "size_bytes" in found else found.iloc[-1]


def extreme(table: pd.DataFrame, column: str, largest: bool = True) -> Any:
    """The row with the largest value in this column, or the smallest."""
    return select(table).sort_values(column, kind="stable").iloc[-1 if largest else 0]


def not_recorded(table: "pd.DataFrame | pd.Series[Any]", name: object) -> Unavailable | None:
    """The error for a column that this table lacks, if it comes from a recording."""
    if not (recording := provenance(table).get("recording")):
        return None
    return Unavailable(
        f"{name!r} is not in this recording ({recording}). Record the lesson again, or run it live."
    )


def as_not_recorded(error: BaseException) -> Unavailable | None:
    """The same, if `error` is pandas failing to find a name in a recorded table or row."""
    if not isinstance(error, KeyError | AttributeError):
        return None
    name = getattr(error, "name", None) or next(iter(error.args), "")
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").startswith("pandas"):
            for value in frame.f_locals.values():
                if isinstance(value, pd.DataFrame | pd.Series):
                    return not_recorded(value, name)
    return None


def plain(value: Any) -> Any:
    """`value` with NumPy's and pandas' types replaced by JSON's."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray | pd.Series):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return None if value is pd.NA else value


def to_document(table: pd.DataFrame) -> dict[str, Any]:
    """A table as plain data that keeps every bit of its numbers."""
    if any(table.index.names):
        table = table.reset_index()
    return {
        "provenance": plain(provenance(table)),
        "columns": {str(name): plain(table[name].tolist()) for name in table.columns},
    }


def from_document(document: dict[str, Any]) -> pd.DataFrame:
    """The inverse of `to_document`."""
    return labelled(pd.DataFrame(document["columns"]), **document["provenance"])


def save(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a result and its provenance to a JSON file. It may replace an earlier table only."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            "lab.save takes a table first, then a path. For a Series, use .to_frame()."
        )
    output = outputs.for_document(path, "table")
    try:
        columns, layout = table_layout.split(table)
        table_layout.joined(columns, layout)  # what cannot be loaded must not pass for saved
        body = {"provenance": plain(provenance(table)), "columns": columns, "layout": layout}
        content = documents.encoded(output.path, "table", body)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"This table cannot be saved: {error}. Convert that to numbers, text or times."
        ) from None
    output.write(content)


def load(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a result that `save` wrote."""
    document = documents.read_document(outputs.named(path), "table")
    try:
        if "layout" not in document:
            return from_document(document)
        table = table_layout.joined(document["columns"], document["layout"])
        return labelled(table, **document["provenance"])
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise InputError(f"{path} is damaged: its table is incomplete. Save it again.") from None
