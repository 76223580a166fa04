import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from levada.data.formats import xlsx_sheet, xlsx_survey
from levada.data.formats.options import ReadOptions
from levada.data.formats.xlsx_reader import read_xlsx
from levada.problems import Failure


@pytest.fixture
def save(tmp_path):
    def save(*rows, change=lambda book: None, name="book.xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book)
        book.save(tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(xlsx_sheet, "_PART_CELLS", 2)


def read(*paths, **options):
    return read_xlsx(paths, ReadOptions(**options)).load()


def column(path, **options):
    return [row["a"] for row in read(path, **options)]


def refusal(path, **options):
    with pytest.raises(Failure) as caught:
        read(path, **options)
    return caught.value.message


def rewritten(path, pattern, replacement):
    with ZipFile(path) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, xml in members.items():
            archive.writestr(name, re.sub(pattern, replacement, xml) if "worksheets/" in name else xml)
    return path


@pytest.mark.parametrize(
    "value", [17, 2.5, "007", "12", "2026-03-04", True, date(2026, 3, 4), datetime(2026, 3, 4, 5, 6, 7), time(5, 6)]
)
def test_a_cell_keeps_its_type(save, value):
    assert repr(column(save(["a"], [value]))) == repr([value])


def test_a_duration_is_not_a_date(save):
    assert column(save(["a"], [timedelta(hours=30)], [timedelta(minutes=1)])) == ["PT108000S", "PT60S"]


def test_the_1904_date_system_gives_the_same_days(save):
    path = save(["a"], [date(2026, 3, 4)], change=lambda book: setattr(book, "epoch", CALENDAR_MAC_1904))
    assert column(path) == [date(2026, 3, 4)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2, 2.75, 3, 4], [1.0, 2.0, 2.75, 3.0, 4.0]),
        ([123456789012345, 0.1, "X9"], ["123456789012345", "0.1", "X9"]),
        ([1, 2, "#DIV/0!"], ["1", "2", "#DIV/0!"]),
        ([1, 0, True], ["1", "0", "true"]),
        ([date(2026, 1, 1)] * 2 + [datetime(2026, 1, 1, 9)], [datetime(2026, 1, 1)] * 2 + [datetime(2026, 1, 1, 9)]),
    ],
)
def test_a_late_cell_widens_the_whole_column(save, small_parts, cells, expected):
    assert repr(column(save(["a"], *([cell] for cell in cells)))) == repr(expected)


def test_spaces_among_numbers_are_null(save):
    assert column(save(["a", "b"], [1, "x"], [" ", "y"])) == [1, None]


def test_a_formula_without_a_result_is_refused(save):
    assert "cell B2: the formula has no saved result" in refusal(save(["a", "b"], [1, "=A2*2"]))


@pytest.mark.parametrize(("cell", "value"), [("><f>A2*2</f><v>2</v>", 2), (' t="str"><f>""</f><v></v>', None)])
def test_a_formula_gives_its_saved_result(save, cell, value):
    path = rewritten(save(["a", "b"], [1, "=A2*2"]), '<c r="B2".*?</c>', f'<c r="B2"{cell}</c>')
    assert read(path) == [{"a": 1, "b": value}]


def test_a_merged_label_is_repeated_but_a_merged_number_is_not(save):
    def merge(book):
        book.active.merge_cells("A2:A3")
        book.active.merge_cells("C2:C3")

    path = save(["area", "shop", "rent"], ["North", "a", 900], [None, "b"], [None, "c", 5], change=merge)
    assert [tuple(row.values()) for row in read(path)] == [("North", "a", 900), ("North", "b", None), (None, "c", 5)]


def test_a_title_margins_and_blank_rows_are_passed_over(save):
    path = save([], [None, "Stock in March"], [], [None, None, " sku ", "n", "n"], [None, None, "a", 1, 2], [], [" "])
    assert read(path) == [{"sku": "a", "n": 1, "n_2": 2}]


def test_a_total_below_the_table_is_no_row(save):
    assert column(save(["a", "n"], ["x", 1], ["y", 2], [], ["Total", 3])) == ["x", "y"]


def test_a_total_that_could_be_one_of_the_rows_is_kept(save):
    assert column(save(["a", "n"], ["Shell", 1], ["Total", 3])) == ["Shell", "Total"]


def test_skip_rows_counts_from_the_top_of_the_sheet(save):
    assert read(save([], ["x", "=1+1"], ["a", 2026], [1, 2]), skip_rows=2) == [{"a": 1, "2026": 2}]


def test_without_a_header_columns_are_numbered(save):
    assert read(save(["x", 1]), header=False) == [{"column_1": "x", "column_2": 1}]


def test_a_header_alone_is_an_empty_table_with_columns(save):
    table = read_xlsx([save(["a", "b"])], ReadOptions(types={"a": "integer"}))
    assert ([each.name for each in table.columns], len(table)) == (["a", "b"], 0)


def test_an_empty_sheet_has_no_rows(save):
    assert read(save()) == []


def more_sheets(book):
    book.active.sheet_state = "hidden"
    for name in ("North", "2026"):
        book.create_sheet(name).append(["a"])
        book[name].append([name])
    book.active = 1


@pytest.mark.parametrize(
    ("sheet", "found"), [(None, "North"), (2, "2026"), (2026, "2026"), ("north", "North"), ("Sheet", "hidden")]
)
def test_a_sheet_is_chosen_by_name_or_by_its_place_among_the_visible(save, sheet, found):
    assert column(save(["a"], ["hidden"], change=more_sheets), sheet=sheet) == [found]


def test_an_unknown_sheet_lists_the_others(save):
    assert '"Sheet", "North", "2026"' in refusal(save(change=more_sheets), sheet="Totals")


def test_declared_types_convert_numbers_and_text(save):
    path = save(["a", "b", "c"], [7, "007", 0.30000000000000004])
    types = {"a": "text", "b": "integer", "c": "decimal(12,2)"}
    assert read(path, types=types) == [{"a": "7", "b": 7, "c": Decimal("0.30")}]


def test_a_cell_that_misses_its_declared_type_is_named(save):
    message = refusal(save([None, "a"], [None, 1], [], [None, "#N/A"]), types={"a": "number"})
    assert 'sheet "Sheet", cell B4: the column "a" has "#N/A"' in message


def test_types_must_name_a_column(save):
    assert 'did you mean "amount"' in refusal(save(["amount"], [1]), types={"amont": "text"})


def test_date_format_reads_typed_in_dates_beside_real_ones(save, small_parts):
    path = save(["a", "b"], [date(2026, 1, 2), "x"], ["03/04/2026", "y"])
    assert column(path, date_format="%d/%m/%Y") == [date(2026, 1, 2), date(2026, 4, 3)]


def test_a_cell_that_misses_date_format_is_named(save):
    assert "cell A3" in refusal(save(["a"], ["03/04/2026"], ["31/02/2026"]), date_format="%d/%m/%Y")


def test_date_format_must_fit_a_column(save):
    assert "no column fits" in refusal(save(["a"], ["03.04.2026"]), date_format="%d/%m/%Y")


def test_workbooks_are_joined_by_column_name(save):
    paths = save(["a", "b"], [1, "x"], name="1.xlsx"), save(name="2.xlsx"), save(["c", "a"], [True, 2.5], name="3.xlsx")
    assert read(*paths) == [{"a": 1, "b": "x", "c": None}, {"a": 2.5, "b": None, "c": True}]


def test_cells_without_addresses_are_read(save):
    assert read(rewritten(save(["a", "b"], [1, 2]), ' r="\\w+"', "")) == [{"a": 1, "b": 2}]


def test_a_stray_far_cell_is_refused_before_room_is_made_for_it(save):
    path = save(["a"], [1], change=lambda book: book.active.cell(1_000_000, 16_384, "oops"))
    assert "row 1000000 and column XFD, but only 3 cells are filled" in refusal(path)


def test_a_far_cell_that_only_has_a_style_is_ignored(save):
    path = save(["a"], [1], change=lambda book: setattr(book.active.cell(1_000_000, 16_384), "number_format", "0.0"))
    assert column(path) == [1]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"a,b\n1,2\n", "file_format: csv"),
        (b"", "it is empty"),
        (bytes.fromhex("d0cf11e0a1b11ae1"), "has a password, or is an old .xls"),
        (b"PK\3\4", "damaged or cut short"),
        (b"PK\5\6" + bytes(18), "not an XLSX workbook"),
    ],
)
def test_a_file_of_another_kind_is_explained(tmp_path, content, advice):
    (tmp_path / "a.xlsx").write_bytes(content)
    assert advice in refusal(tmp_path / "a.xlsx")


def test_a_damaged_sheet_is_explained(save):
    assert "is damaged" in refusal(rewritten(save(["a"], [1]), "</sheetData>.*", ""))


def test_a_negative_number_formatted_as_a_date_is_refused(save):
    def formatted(number_format):
        return save(["a"], [5], [-5], change=lambda book: setattr(book.active["A3"], "number_format", number_format))

    assert column(formatted("0.00")) == [5, -5]
    assert "cell A3: a negative number" in refusal(formatted("yyyy-mm-dd"))


@pytest.mark.parametrize("piece_bytes", [7, 2**20])
def test_a_long_shared_text_counts_in_every_cell_that_shows_it(piece_bytes, save, monkeypatch):
    monkeypatch.setattr(xlsx_survey, "MAX_REPEATED_BYTES", 10_000)
    monkeypatch.setattr(xlsx_survey, "_PIECE_BYTES", piece_bytes)

    def repeating(times):
        path = rewritten(save(["a"], *[[1]] * times), 't="n"', 't="s"')
        with ZipFile(path, "a") as archive:
            archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>a</t></si><si><t>{'x' * 1000}</t></si></sst>")
        return path

    assert column(repeating(9)) == ["x" * 1000] * 9
    assert "of long texts" in refusal(repeating(11))
