import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from levada.node import Table
from levada.nodes.connectors._sql import sqlite

SERIES = "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT {}) "


@pytest.fixture
def sql(tmp_path):
    """The rows of the last statement."""

    def sql(*statements):
        with closing(sqlite3.connect(tmp_path / "a #1?.db", isolation_level=None)) as file:
            return [file.execute(statement).fetchall() for statement in statements][-1]

    return sql


@pytest.fixture
def step(run_flow):
    def step(type, config, given, keys):
        only = {"type": type, "config": {"path": "a #1?.db"} | config, **keys}
        return run_flow(json.dumps({"steps": {"only": only}, "output": "{{ only }}"}), given)

    return step


@pytest.fixture
def read(step):
    return lambda query, given=None, keys=(), **config: step(
        "sqlite_reader", {"query": query, **config}, given, dict(keys)
    )


@pytest.fixture
def write(step):
    return lambda rows, keys=(), **config: step(
        "sqlite_writer", {"table": "t", **config}, rows, {"from": "trigger", **dict(keys)}
    )


def typed(values):
    return [(type(value), value) for value in values]


def test_values_come_back_from_a_new_table_as_they_went(write, read):
    row = {
        "yes": True,
        "count": 2**70,
        "price": Decimal("0.10"),
        "long": Decimal("12345678901234567890.123"),
        "ratio": 1.0,
        "far": float("inf"),
        "code": "00420",
        "bytes": b"\0\xff",
        "day": date(2026, 1, 2),
        "clock": time(1, 2, 3, 4),
        "local": datetime(2026, 1, 2, 3, 4, 5, 6),
        "zoned": datetime(2026, 1, 2, 3, tzinfo=UTC),
        "nested": {"a": [1, "b"]},
        "list": [1, 2],
        "nothing": None,
    }
    write([row, {}], path="new/folder/b.db").raise_for_status()

    first, second = read("SELECT * FROM t", path="new/folder/b.db").output

    assert (typed(first.values()), second) == (typed(row.values()), dict.fromkeys(row))


def test_a_mixed_column_is_copied_with_the_type_of_each_value(sql, run_flow):
    values = "(1), (1.0), ('1'), (9007199254740993), (0.1 + 0.2), ('[1]'), ('null'), (''), (NULL)"
    sql("CREATE TABLE t (v)", f"INSERT INTO t VALUES {values}")

    run_flow("""
        steps:
          rows: {type: sqlite_reader, config: {path: "a #1?.db", query: SELECT * FROM t}}
          save: {type: sqlite_writer, from: rows, config: {path: "a #1?.db", table: copy}}
    """).raise_for_status()

    assert sql("SELECT v, typeof(v) FROM copy") == sql("SELECT v, typeof(v) FROM t")


@pytest.mark.parametrize("declared", ["", "INTEGER", "BOOLEAN", "DATE", "DECIMAL(5,0)", "JSON"])
@pytest.mark.parametrize(("late", "value"), [("'n/a'", "n/a"), ("x'00ff'", b"\0\xff"), ("2.75", 2.75)])
def test_a_late_value_of_another_type_loses_nothing(sql, read, declared, late, value):
    sql(f"CREATE TABLE t (v {declared})", SERIES.format(8200) + "INSERT INTO t SELECT 1 FROM s")
    sql(f"INSERT INTO t VALUES ({late})")

    assert [row["v"] for row in read("SELECT * FROM t").output] == [1] * 8200 + [value]


def test_an_integer_among_floats_is_not_rounded(sql, read):
    sql("CREATE TABLE t (v)", "INSERT INTO t VALUES (0.5), (9007199254740993)")

    assert [row["v"] for row in read("SELECT * FROM t").output] == [0.5, 9007199254740993]


def test_too_many_rows_that_only_a_list_could_hold_are_refused(sql, read, monkeypatch):
    monkeypatch.setattr(sqlite, "MOST_LISTED_ROWS", 1)
    sql("CREATE TABLE t (v)", "INSERT INTO t VALUES (x'00'), (1)")

    assert "quote(`v`)" in read("SELECT * FROM t").error.message


def test_short_decimals_are_numbers_to_sql_and_come_back_exact(sql, write, read):
    prices = [Decimal("9999999999999.99"), Decimal("0.07"), Decimal("-3.00"), None]
    write(Table.from_arrow(pa.table({"price": pa.array(prices, pa.decimal128(15, 2))}))).raise_for_status()

    assert sql("SELECT * FROM t") == [(9999999999999.99,), (0.07,), (-3,), (None,)]
    assert typed(row["price"] for row in read("SELECT * FROM t").output) == typed(prices)


@pytest.mark.parametrize("text", ["2026-01-02T03:04", "2026-01-02 03:04:05.5", "0000-01-01 00:00:00"])
def test_times_in_another_spelling_stay_text(sql, read, text):
    sql("CREATE TABLE t (at DATETIME)", f"INSERT INTO t VALUES ('{text}')")

    assert list(read("SELECT * FROM t").output) == [{"at": text}]


def test_an_empty_result_has_its_columns_and_their_types(sql, read):
    sql("CREATE TABLE t (n INT, s TEXT, day DATE)")

    columns = read("SELECT * FROM t WHERE n > {{ 1 }}").output.columns

    assert [(column.name, column.type) for column in columns] == [("n", "BIGINT"), ("s", "VARCHAR"), ("day", "DATE")]


def test_fetch_size_ends_even_an_endless_query(sql, read):
    sql("CREATE TABLE t (n)")

    assert len(read(SERIES.format(-1) + "SELECT n FROM s", fetch_size=9001).output) == 9001


@pytest.mark.parametrize(
    "query", ["DELETE FROM t RETURNING n", "SELECT 1; DELETE FROM t", "VACUUM INTO 'b.db'", "PRAGMA journal_mode = wal"]
)
def test_a_query_can_change_nothing(sql, read, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sql("CREATE TABLE t AS SELECT 1 AS n")

    assert read(query).error.code == "invalid_config"
    assert sql("SELECT * FROM t, pragma_journal_mode") == [(1, "delete")]
    assert not (tmp_path / "b.db").exists()


@pytest.mark.parametrize(
    ("query", "path", "code"),
    [
        ("SELECT 1", "absent.db", "not_found"),
        ("SELECT * FROM nowhere", "a #1?.db", "not_found"),
        ("SELECT * FROM t", "flow.yaml", "invalid_data"),
        ("SELECT CAST(x'ff' AS TEXT)", "a #1?.db", "invalid_config"),
    ],
)
def test_a_failure_has_its_code_and_names_the_file(sql, read, query, path, code):
    sql("CREATE TABLE t (n)")

    error = read(query, path=path).error

    assert (error.code, path in error.message) == (code, True)


def test_a_timeout_ends_a_query_and_a_wait_for_a_lock(sql, read, write, tmp_path):
    sql("CREATE TABLE t (n)")
    assert read(SERIES.format(-1) + "SELECT max(n) FROM s", keys={"timeout": "300ms"}).error.code == "timeout"
    with closing(sqlite3.connect(tmp_path / "a #1?.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert write([{"n": 1}], {"timeout": "300ms"}).error.code == "timeout"

    assert sql("SELECT * FROM t") == []


def test_an_incremental_read_neither_loses_nor_repeats_ties(write, read):
    def new_rows():
        return [row["n"] for row in read("SELECT * FROM t", incremental="at").output]

    noon = datetime(2026, 1, 2, 12, tzinfo=UTC)
    write([{"n": 1, "at": noon}])
    assert new_rows() == [1]
    write([{"n": 2, "at": noon}, {"n": 3, "at": noon.replace(microsecond=1)}])
    assert (new_rows(), new_rows()) == ([2, 3], [])


def test_an_upsert_goes_by_the_primary_key_and_keeps_other_columns(sql, write):
    sql("CREATE TABLE t (k TEXT PRIMARY KEY, v, kept)", "INSERT INTO t VALUES ('a', 1, 'yes')")

    write([{"K": "a", "v": 2}, {"K": "b", "v": 3}, {"K": "a", "v": 4}], mode="upsert").raise_for_status()

    assert sql("SELECT * FROM t") == [("a", 4, "yes"), ("b", 3, None)]
    assert "unique index" in write([{"v": 1}], mode="upsert", key_columns=["v"]).error.message


def test_a_rejected_row_is_named_and_undoes_all_though_the_table_says_to_skip_it(sql, write):
    sql("CREATE TABLE t (n UNIQUE ON CONFLICT IGNORE)", "INSERT INTO t VALUES (0)")

    error = write([{"n": 1}, {"n": 2}, {"n": 1}, {"n": 3}], mode="replace").error

    assert ("row 3" in error.message, sql("SELECT * FROM t")) == (True, [(0,)])


@pytest.mark.parametrize(
    ("declared", "value"),
    [("REAL", 2**53 + 1), ("NUMERIC", Decimal("0.12345678901234567891")), ("INT", "1" * 23), ("", float("nan"))],
)
def test_a_value_that_its_column_would_change_is_refused(sql, write, declared, value):
    sql(f"CREATE TABLE t (v {declared})")

    assert ("row 1 has" in write([{"v": value}]).error.message, sql("SELECT * FROM t")) == (True, [])


def test_foreign_keys_hold_and_a_replacement_does_not_reach_into_other_tables(sql, write):
    sql("CREATE TABLE t (n INT PRIMARY KEY)", "CREATE TABLE child (n REFERENCES t ON DELETE CASCADE)")

    assert "FOREIGN KEY" in write([{"n": 1}], table="child").error.message
    assert '"child"' in write([{"n": 1}], mode="replace").error.message


def test_writers_of_one_new_file_take_turns(sql, run_flow):
    save = {"type": "sqlite_writer", "from": "trigger", "config": {"path": "a #1?.db", "table": "t"}}

    run_flow(json.dumps({"steps": dict.fromkeys("abcdef", save)}), [{"n": 1}] * 100).raise_for_status()

    assert sql("SELECT count(*) FROM t") == [(600,)]


@pytest.mark.parametrize(("declared", "code"), [("INTEGER", "007"), ("REAL", "+351912345678"), ("NUMERIC", "-01.5")])
def test_a_code_is_refused_by_a_column_of_numbers(sql, write, declared, code):
    sql(f"CREATE TABLE t (v {declared})")
    write([{"v": "0"}, {"v": "0.5"}, {"v": "70"}]).raise_for_status()

    assert "leading zero or plus" in write([{"v": code}]).error.message
    assert sql("SELECT * FROM t") == [(0,), (0.5,), (70,)]


@pytest.mark.parametrize("declared", ["TEXT", "TIMESTAMPTZ"])
def test_an_incremental_read_goes_by_the_instant_whatever_the_offset(sql, read, declared):
    def new_after(*rows):
        sql(*(f"INSERT INTO t VALUES {row}" for row in rows))
        return [row["n"] for row in read("SELECT * FROM t; /* all */", incremental="at").output]

    sql(f"CREATE TABLE t (n, at {declared})")
    assert new_after((1, "2026-01-02 00:10:00+00:00"), (2, "2026-01-02 00:30:00+00:00")) == [1, 2]
    assert new_after((3, "2026-01-01T19:30:00-05:00"), (4, "2026-01-02T10:00:00+09:00")) == [3, 4]
    assert new_after((5, "2026-01-02 01:00:00.000001Z")) == [5]
    assert new_after((6, "2026-01-02 02:00:00+00:00")) == [6]
    assert new_after((7, "2026-01-02 02:00:00+00:00")) == [7]
