"""Keeping a reader's measured results for the hand-in."""

import pandas as pd

from labutils.store import state, tables


def keep_measurement(table: pd.DataFrame) -> pd.DataFrame:
    state.keep("measurements", tables.provenance(table)["key"], tables.to_document(table))
    return table
