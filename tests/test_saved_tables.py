"""A table comes back as it was saved."""

import datetime
import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import labutils as lab
from labutils.errors import InputError
from labutils.store import documents

PLAIN = pd.DataFrame({"kernel": ["a", "b", "a"], "threads": [1, 1, 2], "gb": [1.5, np.nan, np.inf]})
DAYS = pd.date_range("2025-03-29", periods=3, tz="Europe/Berlin")
ODD_VALUES = [None, pd.NA, np.nan, (1, (2,)), [1], {1: "a"}, {"NA": []}, Fraction(1, 3), 2**80]
ODD_VALUES += [Decimal("0.1"), datetime.date(2025, 1, 2), datetime.datetime(2025, 1, 2), True, "1"]
COLUMNS = {
    "nullable integers": pd.array([2**53 + 1, None], "Int64"),
    "nullable truths": pd.array([True, None], "boolean"),
    "nullable floats": pd.array([0.1, None], "Float32"),
    "nullable text": pd.array(["NA", None], "string"),
    "text with a gap": ["nan", None],
    "unsigned": np.array([2**64 - 1], np.uint64),
    "narrow": np.array([0.1, -0.0], np.float32),
    "complex": [1 + 2j],
    "whole objects": pd.Series([1, None], dtype=object),
    "odd objects": pd.Series(ODD_VALUES, dtype=object),
    "arrays": pd.Series([np.arange(2), np.arange(3)]),
    "levels": pd.Categorical(["L2", None], ["L1", "L2", "memory"], ordered=True),
    "bins": pd.cut([1, 5, 99], [0, 2, 9]),
    "times": pd.to_datetime(["2025-01-01 00:00:00.000000001", None]),
    "zoned times": DAYS,
    "durations": pd.to_timedelta([1.5, None], unit="s"),
    "periods": pd.period_range("2025-01", periods=2, freq="M"),
}
TABLES = {
    "describe": PLAIN.head(2).describe(),
    "describe all": PLAIN.head(2).describe(include="all"),
    "filtered": PLAIN[PLAIN.kernel == "a"],
    "sorted": PLAIN.sort_values("kernel"),
    "concatenated": pd.concat([PLAIN, PLAIN]),
    "repeated names": pd.concat([PLAIN, PLAIN], axis=1),
    "names that print alike": pd.DataFrame([[1, 2, 3]], columns=[1, "1", "1'"]),
    "an index that is a column too": PLAIN.set_index("kernel", drop=False),
    "grouped": PLAIN.groupby(["kernel", "threads"]).agg(["min", "max"]),
    "pivoted": PLAIN.pivot(index="kernel", columns="threads", values="gb"),
    "transposed": PLAIN.T,
    "by day": PLAIN.set_index(DAYS),
    "by tuples": PLAIN.set_index(pd.Index([(1,), (2, 3), ()], tupleize_cols=False)),
    "no rows": PLAIN.head(0),
    "no columns": PLAIN[[]],
    "nothing": pd.DataFrame(),
    **{name: pd.DataFrame({"x": column}) for name, column in COLUMNS.items()},
    **{f"by {name}": pd.DataFrame({"n": 1}, COLUMNS[name]) for name in ("bins", "levels")},
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_comes_back_the_same(tmp_path, name):
    table = TABLES[name]
    lab.save(table, tmp_path / "a.json")
    loaded = lab.load(tmp_path / "a.json")
    pd.testing.assert_frame_equal(loaded, table, check_exact=True, check_index_type=True)
    with np.printoptions(legacy="1.25"):  # a NumPy number among objects comes back as Python's
        assert repr(loaded.to_numpy(object).tolist()) == repr(table.to_numpy(object).tolist())


def test_the_first_release_can_still_read_the_columns(tmp_path):
    lab.save(PLAIN.head(1).set_index("kernel"), tmp_path / "a.json")
    document = json.loads((tmp_path / "a.json").read_text())
    assert document["version"] == 1
    assert document["columns"] == {"kernel": ["a"], "threads": [1], "gb": [1.5]}


@pytest.mark.parametrize(
    ("table", "advice"),
    [(pd.DataFrame({"x": [print]}), "type builtin_function"), (PLAIN.gb, "to_frame")],
)
def test_what_could_not_come_back_is_not_saved(tmp_path, table, advice):
    with pytest.raises(InputError, match=advice):
        lab.save(table, tmp_path / "a.json")
    assert not list(tmp_path.iterdir())


def test_nor_is_a_table_too_large_to_open(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 100)
    with pytest.raises(OSError, match="could not be opened again"):
        lab.save(PLAIN, tmp_path / "a.json.gz")


@pytest.mark.parametrize(("old", "new"), [("[1,1,2]", "[1,1]"), ("int64", "x"), ('"types"', '"t"')])
def test_a_damaged_layout_is_refused(tmp_path, old, new):
    lab.save(PLAIN, path := tmp_path / "a.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match="damaged"):
        lab.load(path)
