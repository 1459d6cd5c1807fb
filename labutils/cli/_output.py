"""Printing a table for people, or as JSON for programs."""

import json
import math
import sys

import pandas as pd

from labutils.store import tables
from labutils.views.captions import caption


def print_table(table: pd.DataFrame, as_json: bool) -> None:
    """Rows go to standard output, and where they came from to standard error."""
    if as_json:
        rows = tables.plain(table.to_dict("records"))
        finite = [
            {
                k: None if isinstance(v, float) and not math.isfinite(v) else v
                for k, v in row.items()
            }
            for row in rows
        ]
        print(json.dumps(finite, indent=1))
    else:
        print(table.to_string(index=False, float_format="{:.4g}".format))
    print(*caption(table), *tables.provenance(table).get("limits", []), sep="\n", file=sys.stderr)
