import json
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import pytest

AWKWARD = {
    "flag BOOLEAN": ("true", "false"),
    "level TINYINT(1)": ("5", "-128"),
    "big BIGINT": ("9223372036854775807", "-9223372036854775808"),
    "huge BIGINT UNSIGNED": ("18446744073709551615", "0"),
    "padded INT(5) ZEROFILL": ("42", "0"),
    "bits BIT(64)": ("18446744073709551615", "49"),
    "one_bit BIT(1)": ("1", "0"),
    "single FLOAT": ("1.2345678", "3.402823466e38"),
    "twice DOUBLE": ("0.1e0 + 0.2e0", "5e-324"),
    "money DECIMAL(12,2)": ("-9999999999.99", "0.10"),
    "wide DECIMAL(65,30)": ("9" * 35 + "." + "9" * 30, "0." + "0" * 29 + "1"),
    "whole DECIMAL(65,0)": ("-" + "9" * 65, "1"),
    "yr YEAR": ("2155", "0"),
    "day DATE": ("'0001-01-01'", "'9999-12-31'"),
    "no_day DATE": ("'0000-00-00'", "'2026-02-00'"),
    "moment DATETIME(6)": ("'9999-12-31 23:59:59.999999'", "'1000-01-01'"),
    "no_moment DATETIME(3)": ("'0000-00-00 00:00:00'", "'2026-01-02 03:04:05.678'"),
    "instant TIMESTAMP(6) NULL": ("'2026-03-29 01:30:00.000001'", "'1971-01-01'"),
    "clock TIME(6)": ("'23:59:59.999999'", "'00:00:00'"),
    "span TIME(6)": ("'-838:59:59'", "'25:00:00.000001'"),
    "words LONGTEXT CHARSET utf8mb4": ("'🙂 \\0 \\\\ '' \" \\n\\t '", "''"),
    "old VARCHAR(9) CHARSET latin1": ("'café €'", "'NULL'"),
    "bytes LONGBLOB": ("x'00ff27225c'", "x''"),
    "fixed BINARY(3)": ("x'ff'", "x'000000'"),
    "doc JSON": ("""'{"a": [1, 1.0, 12345678901234567890.1], "b": null}'""", "'null'"),
    "size ENUM('2','1','')": ("'1'", "''"),
    "tags SET('x','y')": ("'x,y'", "''"),
    "id UUID": ("'123e4567-e89b-12d3-a456-426614174000'", "'00000000-0000-0000-0000-000000000000'"),
    "address INET6": ("'2001:db8::1'", "'::'"),
    "place POINT": ("POINT(1.5, -2)", "POINT(0, 0)"),
}
NAMES = [column.split()[0] for column in AWKWARD]


@pytest.fixture
def copy(mariadb, run_flow):
    """Copy the awkward table to `after` by way of a Parquet file."""
    rows = [", ".join(row) for row in (*zip(*AWKWARD.values(), strict=True), ["NULL"] * len(AWKWARD))]
    mariadb.execute(
        f"CREATE TABLE original (n INT, {', '.join(AWKWARD)}) ENGINE = InnoDB",
        *(f"INSERT INTO original VALUES ({n}, {row})" for n, row in enumerate(rows)),
    )
    steps = {
        "rows": {"type": "mysql_reader", "config": mariadb.settings | {"query": "SELECT * FROM original"}},
        "file": {"type": "file_writer", "from": "rows", "config": {"path": "a.parquet"}},
        "back": {"type": "file_reader", "after": "file", "config": {"path": "a.parquet"}},
        "save": {"type": "mysql_writer", "from": "back", "config": mariadb.settings | {"table": "after"}},
    }
    return lambda: run_flow(json.dumps({"steps": steps})).raise_for_status()


def test_every_awkward_type_goes_through_parquet_and_back_and_sql_finds_it_equal(mariadb, copy):
    mariadb.execute("CREATE TABLE after LIKE original")

    copy()

    same = ", ".join(f"SUM(a.{name} <=> b.{name} AND BINARY a.{name} <=> BINARY b.{name})" for name in NAMES)
    [counts] = mariadb.execute(f"SELECT COUNT(*), {same} FROM original a JOIN after b USING (n)")
    assert dict(zip(["rows", *NAMES], counts, strict=True)) == dict.fromkeys(["rows", *NAMES], 3)


def test_a_table_that_is_made_from_them_reads_the_same(copy, read):
    copy()

    before, after = (list(read(f"SELECT * FROM {table} ORDER BY n").output) for table in ("original", "after"))

    for row in (*before, *after):
        row.update({name: row[name] and Decimal(str(row[name])) for name in ("wide", "whole")})
    assert after == before


def test_values_come_back_from_a_new_table_as_they_went(write, read):
    row = {
        "yes": True,
        "count": 2**70,
        "price": Decimal("0.10"),
        "ratio": 0.1,
        "text": "",
        "bytes": b"\0\xff",
        "day": date(2026, 1, 2),
        "clock": time(1, 2, 3, 4),
        "local": datetime(2026, 1, 2, 3, 4, 5, 6),
        "zoned": datetime(2026, 1, 2, 3, tzinfo=timezone(timedelta(hours=-7))),
        "nothing": None,
    }
    write([row | {"nested": {"a": [1]}}]).raise_for_status()

    [back] = read("SELECT * FROM t").output

    assert back == row | {"nested": '{"a":[1]}'}
    assert (back["yes"] is True, back["zoned"].utcoffset()) == (True, timedelta())


def test_a_date_that_no_calendar_has_makes_text_of_its_column_however_late_it_comes(mariadb, read):
    mariadb.execute(
        "CREATE TABLE t SELECT CAST(IF(seq < 9000, '2026-01-02', '0000-00-00') AS DATE) d FROM seq_1_to_9000"
    )

    rows = read("SELECT d FROM t").output

    assert (len(rows), rows[0], rows[8999]) == (9000, {"d": "2026-01-02"}, {"d": "0000-00-00"})


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SUM(CAST(1.25 AS DECIMAL(30,2)))", Decimal("1.25")),
        ("CAST(16777216 AS FLOAT)", 16777216),
        ("1 = 1", 1),
        ("NULL", None),
        ("(SELECT MAX(b) + 0 FROM t)", 49),
        ("(SELECT at FROM t)", datetime(2026, 1, 1, tzinfo=UTC)),
    ],
)
def test_computed_values_are_exact(mariadb, read, sql, value):
    mariadb.execute("CREATE TABLE t (b BIT(8), at TIMESTAMP)", "INSERT INTO t VALUES (49, '2026-01-01 05:30:00')")

    assert list(read(f"SELECT {sql} AS v").output) == [{"v": value}]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("INT", 2.7),
        ("INT", "2.7"),
        ("INT", "many"),
        ("TINYINT", 300),
        ("DECIMAL(5,2)", Decimal("1.234")),
        ("DOUBLE", float("nan")),
        ("FLOAT", 1e300),
        ("YEAR", 26),
        ("DATE", datetime(2026, 1, 2, 3)),
        ("DATETIME", datetime(2026, 1, 2, 3, 4, 5, 500_000)),
        ("DATETIME(6)", "2026-01-02T03:04:05.123456789"),
        ("TIME", time(1, 2, 3, 4)),
        ("TIMESTAMP NULL", datetime(1960, 1, 1, tzinfo=UTC)),
        ("VARCHAR(2)", "abc"),
        ("VARCHAR(2)", "ab  "),
        ("TEXT CHARSET latin1", "🙂"),
        ("ENUM('a')", "b"),
        ("JSON", "{broken"),
        ("INT NOT NULL", None),
    ],
)
def test_a_value_that_its_column_would_change_is_refused(mariadb, write, column, value):
    mariadb.execute(f"CREATE TABLE t (v {column}) ENGINE = InnoDB")

    error = write([{"v": value}]).error

    assert (error.code, "row 1" in error.message, mariadb.execute("SELECT * FROM t")) == ("invalid_data", True, [])


def test_computed_bits_are_refused_as_their_bytes_could_be_either_of_two_numbers(mariadb, read):
    mariadb.execute("CREATE TABLE t (b BIT(16))")

    assert "+ 0" in read("SELECT MAX(b) FROM t").error.message


def test_text_and_numbers_that_fit_a_column_of_another_type_are_taken(mariadb, write):
    mariadb.execute(
        "CREATE TABLE t (id INT AUTO_INCREMENT KEY, n INT, at DATETIME, d DECIMAL(4,2), s TEXT) ENGINE = InnoDB"
    )

    write([{"id": 0, "n": "7", "at": "2026-01-02T03:00:00.000+01:00", "d": 0.1, "s": True}]).raise_for_status()

    assert mariadb.execute("SELECT * FROM t") == [(0, 7, datetime(2026, 1, 2, 2), Decimal("0.10"), "true")]


@pytest.mark.parametrize("column", ["INT", "DECIMAL(5,2)", "DOUBLE", "FLOAT"])
def test_a_code_is_refused_by_a_column_of_numbers(mariadb, write, column):
    mariadb.execute(f"CREATE TABLE t (v {column}) ENGINE = InnoDB")

    assert "leading zero or plus" in write([{"v": "007"}]).error.message
