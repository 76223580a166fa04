from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

AWKWARD = {
    "boolean": ["t", "f"],
    "smallint": ["-32768"],
    "bigint": ["9223372036854775807", "-9223372036854775808"],
    "real": ["0.1", "NaN", "-Infinity", "3.4028235e38", "1e-45"],
    "float8": ["0.30000000000000004", "NaN", "Infinity", "5e-324", "-0"],
    "numeric": ["1.5", "-0.000000000000000000012", "123456789012345678", "0"],
    "numeric /* wide */": ["1" + "0" * 60 + ".5", "-0." + "0" * 50 + "7", "3"],
    "numeric /* not finite */": ["NaN", "Infinity", "-Infinity", "1.10"],
    "numeric(38,10)": ["9999999999999999999999999999.9999999999", "0", "-0.0000000001"],
    "numeric(5,2)": ["1.25", "NaN"],
    "numeric(60,2)": ["9" * 58 + ".25"],
    "numeric(3,-2)": ["12300"],
    "money": ["-1234.56"],
    "text": ["\ufeffmark", "", 'a,"b"\r\nc\\', "\\.", "NULL", "\\N", " ção 🌊 ", "\r"],
    "char(4)": ["ab"],
    "bytea": ["\\x00ff5c22", "\\x"],
    "date": ["0001-01-01", "9999-12-31"],
    "date /* far */": ["2026-01-01", "infinity", "0044-03-15 BC", "12026-01-01"],
    "time": ["00:00:00", "23:59:59.999999"],
    "time /* end of day */": ["24:00:00"],
    "timetz": ["12:30:00.5+05:45"],
    "timestamp": ["2026-03-29 01:30:00.000001", "0001-01-01 00:00:00"],
    "timestamptz": ["2026-10-25 01:30:00.25+01", "1800-01-01 00:00:00 Europe/Lisbon"],
    "timestamptz /* far */": ["-infinity", "2026-01-01 00:00:00Z"],
    "interval": ["1 year 2 mons -3 days 04:05:06.000007", "-0.000001 seconds", "0", "36 hours"],
    "json": ['{"b": 1,  "b": 2}', "[1e400]", '"text"', "null"],
    "jsonb": ['{"n": 0.10000000000000000000001, "o": {}}', "[]", "7", '"7"', "null"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "mood": ["so so"],
    "pair": ['(1,"a,b")'],
    "inet": ["192.0.2.1/24"],
    "bit(3)": ["101"],
    "int4range": ["[1,5)", "empty"],
    "box[]": ["{(1,1),(0,0);(3,3),(2,2)}"],
    "bigint[]": ["{1,NULL,3}", "{}"],
    "integer[] /* square */": ["{1}", "{{1,2},{3,4}}"],
    "integer[] /* from zero */": ["[0:1]={5,6}"],
    "text[]": ['{"a,b","\\"","NULL",NULL,"","\\\\","{x}"}'],
    "boolean[]": ["{t,f,NULL}"],
    "float8[]": ["{NaN,-Infinity,0.1}"],
    "real[]": ["{0.1}"],
    "numeric[]": ["{1.10,NaN}"],
    "numeric(6,2)[]": ["{1.10,NULL}"],
    "bytea[]": ['{"\\\\x00ff"}'],
    "timestamptz[]": ['{"2026-01-01 10:00:00.5+02"}'],
    "time[]": ["{10:00}"],
    "uuid[]": ["{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}"],
    "mood[]": ['{glad,"so so"}'],
    "jsonb[]": ['{"{\\"a\\": [1]}","null",NULL}'],
}


@pytest.fixture
def awkward(shop):
    """A table with a column of each type, and a last row of nulls."""
    columns = ", ".join(f'"{kind}" {kind}' for kind in AWKWARD)
    rows = [
        [str(at), *(f"$v${values[at]}$v$" if at < len(values) else "NULL" for values in AWKWARD.values())]
        for at in range(max(map(len, AWKWARD.values())) + 1)
    ]
    shop("CREATE TYPE mood AS ENUM ('glad', 'so so'); CREATE TYPE pair AS (n integer, t text)")
    shop(f"CREATE TABLE source (id integer, {columns})")
    shop("INSERT INTO source VALUES " + ", ".join(f"({', '.join(row)})" for row in rows))


def through_parquet(shop, **config):
    steps = {
        "read": shop.step("postgres_reader", {"query": "SELECT * FROM source"}),
        "save": {"type": "file_writer", "from": "read", "config": {"path": "rows.parquet"}},
        "load": {"type": "file_reader", "after": "save", "config": {"path": "rows.parquet"}},
        "write": shop.step("postgres_writer", {"table": "copy", **config}, **{"from": "load"}),
    }
    shop.flow(steps).run().raise_for_status()


def unequal_columns(shop):
    def differs(kind):
        # These two have no equality.
        cast = "::text" if kind in ("json", "box[]") else ""
        return f'bool_or(source."{kind}"{cast} IS DISTINCT FROM copy."{kind}"{cast})'

    [found] = shop(f"SELECT {', '.join(map(differs, AWKWARD))} FROM source FULL JOIN copy USING (id)")
    return [kind for kind, is_unequal in zip(AWKWARD, found, strict=True) if is_unequal]


@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_every_type_comes_back_equal_from_parquet(shop, awkward, mode):
    shop("CREATE TABLE copy (LIKE source, PRIMARY KEY (id))")

    through_parquet(shop, mode=mode)

    assert unequal_columns(shop) == []


def test_every_type_comes_back_equal_in_a_table_that_is_made(shop, awkward):
    through_parquet(shop)

    assert unequal_columns(shop) == []


def test_the_settings_of_a_session_change_no_value(shop, awkward, monkeypatch):
    odd = "-cTimeZone=Asia/Kathmandu -cDateStyle=SQL,DMY -cIntervalStyle=sql_standard -cextra_float_digits=-5"
    monkeypatch.setenv("LEVADA_SECRET_SHOP", f"{shop.url}?options={odd.replace('=', '%3D').replace(' ', '%20')}")

    through_parquet(shop)

    assert unequal_columns(shop) == []


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("1.0 / 8", Decimal("0.125")),
        ("sum(2::bigint)", 2),
        ("10::numeric ^ 50 + 0.5", Decimal("1" + "0" * 50 + ".5")),
        ("0.1::real", 0.1),
        ("date '2026-02-03'", date(2026, 2, 3)),
        ("time '10:30'", time(10, 30)),
        ("timestamp '2026-02-03 10:30'", datetime(2026, 2, 3, 10, 30)),
        ("timestamptz '2026-02-03 10:30+02'", datetime(2026, 2, 3, 8, 30, tzinfo=UTC)),
        ("interval '1 month 90 minutes'", "P1MT1H30M"),
        ("""jsonb '{"a": [1, null]}'""", {"a": [1, None]}),
        ("ARRAY[date '2026-02-03', NULL]", [date(2026, 2, 3), None]),
        ("bytea '\\x00ff'", b"\0\xff"),
        ("''", ""),
        ("NULL", None),
        ("chr(65279) || 'a'", "\ufeffa"),
    ],
)
def test_a_value_is_read_as_its_own_kind(shop, sql, value):
    assert shop.rows(f"SELECT {sql} AS value") == [{"value": value}]


def test_a_late_value_that_does_not_fit_makes_the_whole_column_text(shop):
    day = "CASE WHEN n < 150000 THEN date '2026-01-01' ELSE 'infinity' END"

    table = shop.read(f"SELECT n, {day} AS day FROM generate_series(1, 150000) n").output

    assert (len(table), table[0], table[-1]) == (
        150_000,
        {"n": 1, "day": "2026-01-01"},
        {"n": 150_000, "day": "infinity"},
    )


def test_a_table_is_made_with_a_type_for_each_kind_of_value(shop):
    row = {
        "whole": 2**40,
        "huge": 10**30,
        "exact": Decimal("1.10"),
        "day": date(2026, 1, 2),
        "at": datetime(2026, 1, 2, tzinfo=UTC),
        "tags": ["a", None],
        "grid": [[1], [2, 3]],
        "details": {"a": 1},
        "raw": b"\0",
    }
    shop.write([row, {"details": {"b": 2}}]).raise_for_status()

    [kinds, _] = shop(f"SELECT {', '.join(f'pg_typeof({name})::text' for name in row)} FROM items")

    assert kinds == (
        "bigint",
        "numeric",
        "numeric",
        "date",
        "timestamp with time zone",
        "text[]",
        "jsonb",
        "jsonb",
        "bytea",
    )
    assert shop("SELECT * FROM items")[0] == tuple(row.values())
    assert shop("SELECT details FROM items")[1] == ({"b": 2},)


def test_a_field_of_mixed_kinds_goes_into_a_text_column_as_text(shop):
    shop("CREATE TABLE items (code text)")

    shop.write([{"code": "A1"}, {"code": 7}]).raise_for_status()

    assert shop("SELECT code FROM items") == [("A1",), ("7",)]


def test_a_type_named_in_a_file_is_used_only_if_the_server_has_it(shop, tmp_path):
    declared = {"levada.declared_type": "postgresql:text, extra integer"}
    pq.write_table(
        pa.table([["x"]], pa.schema([pa.field("a", pa.string(), metadata=declared)])), tmp_path / "a.parquet"
    )
    steps = {
        "load": {"type": "file_reader", "config": {"path": "a.parquet"}},
        "write": shop.step("postgres_writer", {"table": "items"}, **{"from": "load"}),
    }

    shop.flow(steps).run().raise_for_status()

    assert shop("SELECT * FROM items") == [("x",)]


@pytest.mark.parametrize(
    ("kind", "fits", "finer"),
    [
        ("numeric(8,2)", Decimal("1.2500"), Decimal("1.255")),
        ("numeric(8,2)", 0.29, 1e-9),
        ("numeric(8,2)", "1.5e1", "1.001"),
        ("numeric(8,-2)", 1200, 1250),
        ("integer", Decimal("2.00"), Decimal("2.50")),
        ("integer", 2.0, 2.5),
        ("date", datetime(2026, 1, 2), datetime(2026, 1, 2, 0, 0, 1)),
        ("date", "2026-01-02", "2026-01-02T10:00:00"),
        ("timestamp(0)", datetime(2026, 1, 2, 3), datetime(2026, 1, 2, 3, 0, 0, 500)),
        ("varchar(2)", "ab", "abc"),
        ("smallint", 32767, 32768),
    ],
)
def test_a_value_that_its_column_would_round_is_refused(shop, kind, fits, finer):
    shop(f"CREATE TABLE items (amount {kind})")

    shop.write({"amount": fits}).raise_for_status()
    run = shop.write({"amount": finer})

    assert run.error.code == "invalid_data"
    assert "amount" in run.error.message
    assert shop("SELECT count(*) FROM items") == [(1,)]


@pytest.mark.parametrize(
    "given", ["2026-01-02T10:00:00+02:00", datetime(2026, 1, 2, 8, tzinfo=UTC)], ids=["text", "time"]
)
def test_a_time_with_a_zone_goes_into_a_column_without_one_as_utc(shop, given):
    shop("CREATE TABLE items (at timestamp)")

    shop.write({"at": given}).raise_for_status()

    assert shop("SELECT at FROM items") == [(datetime(2026, 1, 2, 8),)]


def test_the_server_is_not_left_to_guess_a_date(shop):
    shop("CREATE TABLE items (day date)")

    assert "could be more than one date" in shop.write({"day": "03/04/2026"}).error.message


def test_plain_columns_which_go_in_binary_come_back_equal(shop):
    ends = [f"((-1) ^ n::numeric * (n ^ 5::numeric % 1e18) * 1e-{s})::numeric(18,{s}) AS d{s}" for s in range(19)]
    plain = """
        (n - 10000)::int2 AS small, nullif(n, 9)::int4 AS whole, n * -1e14::int8 AS large, 1 / n::float8 AS part,
        nullif(n % 3, 0) = 1 AS flag, nullif(repeat('é', n % 4), 'é')::varchar(3) AS word, int4send(n) AS raw,
        date '1990-01-01' + nullif(n, 8200) AS day, timestamptz '1999-12-01Z' + n * interval '1000.000001s' AS at,
        (nullif(n % 999, 5) / -100.0)::numeric(3,2) AS price, 'NaN'::float8 AS lost
    """
    shop(f"CREATE TABLE source AS SELECT {plain}, {', '.join(ends)} FROM generate_series(1, 20000) n")
    shop("CREATE TABLE copy (LIKE source, sent text DEFAULT current_query())")

    through_parquet(shop)

    assert "binary" in shop("SELECT sent FROM copy LIMIT 1")[0][0]
    shop("ALTER TABLE copy DROP sent")
    assert shop("(TABLE source EXCEPT ALL TABLE copy) UNION ALL (TABLE copy EXCEPT ALL TABLE source)") == []


@pytest.mark.parametrize(
    ("column", "kept", "changed", "said"),
    [
        ("integer", "70", "007", "leading zero"),
        ("numeric", "0.5", "+351912345678", "leading zero"),
        ("interval(0)", "1.5 days", "1500 milliseconds", "would make PT2S"),
        ("interval day", "2 days", "2 days 3 hours", "would make P2D"),
        ("interval", "PT0.000001S", "PT0.0000001S", "6 digits"),
        ("name", "n" * 63, "é" * 32, "after byte 63"),
        ('"char"', "\\351", "ab", "after byte 1"),
    ],
)
@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_text_that_its_column_would_alter_is_refused(shop, column, kept, changed, said, mode):
    shop(f"CREATE TABLE items (id int PRIMARY KEY, v {column})")
    shop.write([{"id": 1, "v": kept}, {"id": 2, "v": None}], mode=mode).raise_for_status()

    assert said in shop.write([{"id": 3, "v": changed}], mode=mode).error.message
    assert shop(f"SELECT id, v = '{kept}' FROM items ORDER BY id") == [(1, True), (2, None)]


def test_a_query_may_end_in_a_semicolon_and_comments(shop):
    assert shop.rows("SELECT ';' AS v; /* one; */ -- two\n/* three */") == [{"v": ";"}]
