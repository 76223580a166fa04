import subprocess
import sys
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from levada.data.formats import xlsx_writer
from levada.data.formats.options import ReadOptions, Sheets, WriteOptions
from levada.data.formats.xlsx_reader import read_xlsx
from levada.data.formats.xlsx_writer import write_xlsx
from levada.data.table import Table
from levada.problems import Failure


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def written(path, data, **options):
    write_xlsx(data, path, WriteOptions(**options))
    return openpyxl.load_workbook(path)


def refusal(path, data, **options):
    with pytest.raises(Failure) as caught:
        write_xlsx(data, path, WriteOptions(**options))
    return caught.value.message


def test_each_input_is_a_sheet_with_a_bold_frozen_header(path):
    book = written(path, Sheets({"R&D": [{"a": "x" * 30}], "Totals": Table.from_records([{"n": 1}]), "None": []}))
    sheet = book["R&D"]
    assert book.sheetnames == ["R&D", "Totals", "None"]
    assert (sheet["A1"].font.b, sheet.freeze_panes, sheet.column_dimensions["A"].width) == (True, "A2", 34)
    assert list(book["Totals"].values) == [("n",), (1,)]


def test_the_header_can_be_left_out_and_the_sheet_named(path):
    assert list(written(path, [{"a": 1}, {"b": 2}], header=False, sheet="Q1")["Q1"].values) == [(1, None), (None, 2)]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (0.1 + 0.2, 0.30000000000000004),
        (10**15 - 1, 10**15 - 1),
        (Decimal("12.50"), 12.5),
        (date(2026, 3, 4), datetime(2026, 3, 4)),
        (time(9, 30), time(9, 30)),
        (datetime(2026, 3, 4, 12, tzinfo=timezone(timedelta(hours=2))), datetime(2026, 3, 4, 10)),
    ],
)
def test_numbers_and_dates_are_real_ones(path, value, stored):
    assert written(path, [{"a": value}]).active["A2"].value == stored


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("=1+1", "=1+1"),
        ("<r><t>x</t></r>", "<r><t>x</t></r>"),
        (10**15 + 1, "1000000000000001"),
        (Decimal("0.1234567890123456789"), "0.1234567890123456789"),
        (float("nan"), "nan"),
        (date(1899, 12, 31), "1899-12-31"),
        (b"\0\1", "AAE="),
        ({"k": [1]}, '{"k":[1]}'),
    ],
)
def test_what_a_number_cannot_hold_is_text(path, value, text):
    cell = written(path, [{"a": value}]).active["A2"]
    assert (cell.value, cell.data_type) == (text, "s")


def test_a_time_with_a_zone_is_shown_as_utc(path):
    assert "UTC" in written(path, [{"a": datetime.fromisoformat("2026-03-04T12:00+02:00")}]).active["A2"].number_format


def test_text_too_long_for_a_cell_is_named(path):
    assert 'row 2, column "a" of the sheet "Sheet1": a cell holds' in refusal(path, [{}, {"a": "😀" * 16_384}])


def test_the_header_counts_towards_the_most_rows(path, monkeypatch):
    monkeypatch.setattr(xlsx_writer, "MAX_ROWS", 3)
    assert write_xlsx([{"a": 1}] * 3, path, WriteOptions(header=False)) == 3
    assert "over 3 rows" in refusal(path, [{"a": 1}] * 3)


def test_too_many_columns_are_refused(path):
    assert "over 16,384 columns" in refusal(path, [dict.fromkeys(map(str, range(16_385)))])


@pytest.mark.parametrize("name", ["a/b", "x" * 32, "'a", ""])
def test_an_invalid_sheet_name_is_refused(path, name):
    assert "cannot name a sheet" in refusal(path, [], sheet=name)


def test_sheet_names_must_differ_in_more_than_case(path):
    assert "differ only in case" in refusal(path, Sheets({"north": [], "North": []}))


def test_a_list_is_written_without_the_table_libraries(path):
    code = f"""if True:
        import sys
        from levada.data.formats.xlsx_writer import Path, WriteOptions, write_xlsx
        write_xlsx([{{"a": 1}}], Path({str(path)!r}), WriteOptions())
        print(sorted({{"duckdb", "pyarrow"}} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def in_milliseconds(moment):
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000, fold=0)


CELLS = [
    st.booleans(),
    st.integers(1 - 10**15, 10**15 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.lists(st.text() | st.sampled_from(["_x000D_", "_x005F", "\r\n", " ", "\0"])).map("".join).filter(str.strip),
    st.dates(date(1900, 3, 1)),
    st.datetimes(datetime(1900, 3, 1)).map(in_milliseconds).filter(lambda moment: moment.time() != time()),
    st.times().map(in_milliseconds),
]
TABLES = st.lists(st.sampled_from(CELLS), max_size=5).flatmap(
    lambda kinds: st.lists(
        st.fixed_dictionaries({"id": st.integers(0, 9)} | {f"c{at}": st.none() | kind for at, kind in enumerate(kinds)})
    )
)


@settings(derandomize=True, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck))
@given(TABLES, st.booleans())
def test_any_table_comes_back_equal(path, rows, as_table):
    write_xlsx(Table.from_records(rows) if as_table else rows, path, WriteOptions())
    assert read_xlsx([path], ReadOptions()).load() == rows
