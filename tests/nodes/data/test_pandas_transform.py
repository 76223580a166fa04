import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

SALES = [{"shop": "a", "n": 1}, {"shop": "b", "n": 2}, {"shop": "a", "n": 4}]


@pytest.fixture
def transform(out_of, kind):
    return lambda text, rows=SALES: list(out_of("pandas_transform", {"expression": text}, kind(rows)))


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(8):
        assert_kinds_agree("pandas_transform", {"expression": "df[::-1]"}, draws.rows(a=draws.kind(), b=draws.kind()))


@pytest.mark.parametrize(
    "value",
    [
        2**53 + 1,
        2**80,
        10**50,
        True,
        0.1,
        Decimal("1.10"),
        "007",
        b"\0",
        date(1500, 1, 2),
        time(1, 2),
        datetime(9999, 1, 2, 3),
        datetime(2026, 7, 1, 3, tzinfo=ZoneInfo("Europe/Lisbon")),
        [1, None],
        {"a": {"b": 2**60}},
    ],
    ids=str,
)
def test_a_value_beside_a_null_comes_back_unchanged(transform, value):
    rows = [{"v": value}, {"v": None}]
    assert repr(transform("df", rows)) == repr(rows)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("df[df.n > 1]", SALES[1:]),
        ('df.groupby("shop", as_index=False)["n"].sum()', [{"shop": "a", "n": 5}, {"shop": "b", "n": 2}]),
        ('df.groupby("shop").size()', [{"shop": "a", "value": 2}, {"shop": "b", "value": 1}]),
        ('df[:1].groupby("n").n.count()', [{"n_index": 1, "n": 1}]),
        ('df[:1].groupby("shop").agg({"n": ["min", "max"]})', [{"shop": "a", "n_min": 1, "n_max": 1}]),
        ('df[["n"]].sum()', [{"index": "n", "value": 7}]),
        ("df.n.sum()", [{"value": 7}]),
        ("df.shop.unique()", [{"value": "a"}, {"value": "b"}]),
        ('{"most": df.n.max(), "none": pd.NA}', [{"most": 4, "none": None}]),
        ("pd.cut(df.n[:1], [0, 5])", [{"n": "(0, 5]"}]),
        ('pd.Timestamp("2026-01-02", tz="UTC")', [{"value": datetime(2026, 1, 2, tzinfo=UTC)}]),
        ("df.loc[0, 'n'] = 9\ndf[:1]", [{"shop": "a", "n": 9}]),
        ("df[df.n > 9]", []),
    ],
)
def test_any_shape_of_result_is_rows(transform, text, rows):
    assert transform(text) == rows


def test_no_rows_give_no_rows(transform):
    assert transform("df[df.n > 1]", []) == []


def test_a_table_keeps_its_zones_and_metadata(out_of, tagged):
    assert out_of("pandas_transform", {"expression": "df"}, tagged).columns[:2] == tagged.columns[:2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x = 1\ndf["m"]', "at line 2 (df[\"m\"]): KeyError: 'm'"),
        ('df.groupby("shop")', "DataFrameGroupBy, which is not a value"),
        ('df[["n", "n"]]', '2 columns are called "n"'),
        ("df[", "at line 1"),
        ("x = df", "to end with its result"),
    ],
)
def test_a_failure_says_where_and_why(error_of, text, message):
    assert message in error_of("pandas_transform", {"expression": text}, SALES)


def test_other_nodes_do_not_import_pandas_or_hide_it_from_arrow(tmp_path):
    script = """if True:
        import datetime, sys, levada
        rows = [{"n": 1.5, "at": datetime.datetime.now(datetime.UTC), "mixed": [1, "a"]}] * 2000
        levada.run_node("file_writer", {"path": sys.argv[1]}, rows)
        assert levada.run_node("file_reader", {"path": sys.argv[1]}).outputs["out"].load() == rows
        assert "pandas" not in sys.modules
        import pandas, pyarrow
        assert pyarrow.array(pandas.Series(["a"], dtype="category")).dictionary.to_pylist() == ["a"]
    """
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "a.parquet"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
