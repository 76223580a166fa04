import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from levada.data.formats.options import WriteOptions
from levada.data.formats.registry import FORMATS
from levada.data.table import Table
from levada.problems import Failure

CSV = FORMATS["csv"]


@pytest.fixture(params=[list, Table.from_records], ids=["list", "table"])
def write(request, tmp_path):
    def write(rows, **options):
        CSV.write(request.param(rows), tmp_path / "a.csv", WriteOptions(**options))
        return (tmp_path / "a.csv").read_bytes().decode()

    return write


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (None, ""),
        ("", '""'),
        ("Order #5 ", "Order #5 "),
        ('a "b", c', '"a ""b"", c"'),
        ("a\nb", '"a\nb"'),
        (True, "true"),
        (20.0, "20"),
        (1e16, "1e+16"),
        (float("-inf"), "-inf"),
        (Decimal("-0.50"), "-0.50"),
        (date(2026, 3, 1), "2026-03-01"),
        (datetime(2026, 3, 1, 9, tzinfo=UTC), "2026-03-01T09:00:00Z"),
        (datetime(2026, 3, 1, 9, 0, 0, 500), "2026-03-01T09:00:00.000500"),
        ({"tags": ["a"]}, '"{""tags"":[""a""]}"'),
        (b"hi", "aGk="),
        ("=A1", "'=A1"),
        ("@cmd", "'@cmd"),
        ("-2+3", "'-2+3"),
        ("+A1,B1", '"\'+A1,B1"'),
        ("\t=A1", "'\t=A1"),
        ("-1.5e-3", "-1.5e-3"),
        ("+1 (555) 010-0000", "+1 (555) 010-0000"),
    ],
)
def test_how_a_value_is_written(write, value, cell):
    assert write([{"n": 1, "x": value}]) == f"n,x\n1,{cell}\n"


def test_a_header_is_disarmed_too(write):
    assert write([{"=A1": 1}]) == "'=A1\n1\n"


def test_raw_text_is_left_alone(write):
    assert write([{"=A1": "=B1"}], raw=True) == "=A1\n=B1\n"


def test_delimiter_and_header(write):
    assert write([{"a": "x,y", "b": "x;y"}], delimiter=";", header=False) == 'x,y;"x;y"\n'


def test_a_number_that_holds_the_delimiter_is_quoted(write):
    assert write([{"a": 1.5, "b": 2}], delimiter=".") == 'a.b\n"1.5".2\n'


def test_a_late_key_and_a_mixed_field_are_written(write):
    assert write([{"a": 1}, {"a": "x", "A": 2}]) == "a,A\n1,\nx,2\n"


def test_a_null_in_the_only_column_is_not_a_blank_line(write):
    assert write([{"a": 1}, {"a": None}]) == 'a\n1\n""\n'


def test_no_rows_and_no_columns_give_an_empty_file(write):
    assert write([]) == ""


def test_rows_without_fields_are_refused(write):
    with pytest.raises(Failure, match="no fields"):
        write([{}])


@pytest.mark.parametrize(
    ("array", "text"),
    [(pa.array([], pa.int64()), "a\n"), (pa.array([Decimal("-0.5")], pa.decimal128(2, 2)), "a\n-0.50\n")],
    ids=["a header alone", "a fraction with no whole part"],
)
def test_tables_that_no_list_gives(array, text, tmp_path):
    CSV.write(Table.from_arrow(pa.table({"a": array})), tmp_path / "a.csv", WriteOptions())
    assert (tmp_path / "a.csv").read_text() == text


def test_a_list_is_written_as_text_without_the_table_libraries(tmp_path):
    script = """
import pathlib, sys
from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.registry import FORMATS
for name in ("csv", "jsonl", "json"):
    FORMATS[name].write([{"a": 1}], pathlib.Path(name), WriteOptions())
FORMATS["json"].read([pathlib.Path("json")], ReadOptions())
print({"duckdb", "pyarrow"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"
