import gzip
import re
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from levada.data import database
from levada.data.columns import Column, Select
from levada.data.formats.csv_reader import read_csv
from levada.data.formats.csv_types import Notation
from levada.data.formats.options import ReadOptions
from levada.data.plan import Plan
from levada.data.table import Table
from levada.data.work import Work
from levada.problems import Failure

MANY = 30_000
"""More rows than any sample has."""


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Work("reader", tmp_path / "work").run(lambda: read_csv([path], ReadOptions(**options)))

    return read


def late(usual, last, header="id,tag"):
    return f"{header}\n" + f"{usual},usual\n" * MANY + f"{last},last\n"


def where(table, condition):
    return Table(lambda _, rows: Select(rows.fields(), f"FROM {rows.sql} WHERE {condition(rows)}"), table)


def failure_of(action):
    with pytest.raises(Failure) as caught:
        action()
    return caught.value


CELLS = [
    (["17", "-3"], [17, -3]),
    (["17", " 4 "], [17, 4]),
    (["17", ""], [17, None]),
    (["17", " "], [17, None]),
    (["2026-03-04", " "], [date(2026, 3, 4), None]),
    (["17", "2.75"], [17.0, 2.75]),
    (["17", "00420"], ["17", "00420"]),
    (["17", "+351912345678"], ["17", "+351912345678"]),
    (["17", "1" + "0" * 22], ["17", "1" + "0" * 22]),
    (["17", "1_000"], ["17", "1_000"]),
    (["17", "0x10"], ["17", "0x10"]),
    (["17", "12E3"], ["17", "12E3"]),
    (["17", "NA"], ["17", "NA"]),
    (["17", '"1,234.50"'], [17.0, 1234.5]),
    (["2.5", '"1,234"'], [2.5, 1234.0]),
    (["17", "1'234"], [17, 1234]),
    (["17", "912 345 678"], ["17", "912 345 678"]),
    (["2026-03-04", "2026-3-04 "], ["2026-03-04", "2026-3-04 "]),
    (["9007199254740993", "0.5"], [Decimal("9007199254740993.0"), Decimal("0.5")]),
    (["0.25", "0.30000000000000004"], [0.25, 0.30000000000000004]),
    (["0.25", "1e-07"], [0.25, 1e-07]),
    (["0.25", "-3.5"], [0.25, -3.5]),
    (["125.25", "0.1234567890123456789"], [Decimal("125.25"), Decimal("0.1234567890123456789")]),
    (["0.25", "0." + "1" * 40], ["0.25", "0." + "1" * 40]),
    (["0.25", "1.0e999"], ["0.25", "1.0e999"]),
    (["0.25", "nan"], ["0.25", "nan"]),
    (["0.25", "01.25"], ["0.25", "01.25"]),
    (["0.25", "1_0.25"], ["0.25", "1_0.25"]),
    (["0.25", "+1.25"], ["0.25", "+1.25"]),
    (["true", "FALSE"], [True, False]),
    (["true", "no"], ["true", "no"]),
    (["", "5"], [None, 5]),
    (["", ""], [None, None]),
    (["2026-03-04", "2024-02-29"], [date(2026, 3, 4), date(2024, 2, 29)]),
    (["2026-03-04", "2026-02-30"], ["2026-03-04", "2026-02-30"]),
    (["2026-03-04", "2026/03/05"], ["2026-03-04", "2026/03/05"]),
    (["2026-03-04", "2026-03-04 10:00"], ["2026-03-04", "2026-03-04 10:00"]),
    (["03/04/2026", "05/06/2026"], ["03/04/2026", "05/06/2026"]),
    (["2026-03-04T10:00", "2026-03-04 10:00:01.5"], [datetime(2026, 3, 4, 10), datetime(2026, 3, 4, 10, 0, 1, 500000)]),
    (["2026-03-04T10:00:00Z", "2026-03-04T11:00:00+01:00"], [datetime(2026, 3, 4, 10, tzinfo=UTC)] * 2),
    (["2026-03-04T10:00", "2026-03-04T10:00:00Z"], ["2026-03-04T10:00", "2026-03-04T10:00:00Z"]),
    (["10:00:00", "23:59:59"], [time(10), time(23, 59, 59)]),
]


@pytest.mark.parametrize("repeats", [1, MANY])
@pytest.mark.parametrize(("cells", "values"), CELLS, ids=str)
def test_a_column_has_the_type_that_keeps_every_cell_wherever_it_comes(read, cells, values, repeats):
    table = read("id,tag\n" + f"{cells[0]},usual\n" * repeats + f"{cells[1]},last\n")
    table.spool()
    found = [table[0]["id"], table[-1]["id"]]
    assert (found, list(map(type, found))) == (values, list(map(type, values)))


def test_the_first_row_has_the_types_of_the_whole_file(read):
    assert read(late(17, "X9"))[0]["id"] == "17"


def test_rows_that_stream_have_the_types_of_the_whole_file(read):
    assert next(iter(read(late(17, 2.5))))["id"].is_integer()


def test_a_filter_on_another_column_does_not_hide_a_late_cell(read):
    usual = where(read(late(17, "X9")), lambda rows: f"{rows.term('tag').sql} = 'usual'")
    assert usual.spool().columns[0].type == "VARCHAR"


def test_a_limit_does_not_hide_a_late_cell(read):
    first = Table(
        lambda _, rows: Select(rows.fields(), f"FROM {rows.sql} LIMIT 1", stops_early=True), read(late(17, "X9"))
    )
    assert first.spool().columns[0].type == "VARCHAR"


@pytest.mark.parametrize("empty", [False, True])
def test_a_join_does_not_hide_a_late_cell(read, empty):
    def join(_, left, right):
        on = f"{left.term('tag').sql} = {right.term('tag').sql} AND {right.term('keep').sql}"
        return Select(left.fields(), f"FROM {left.sql} JOIN {right.sql} ON {on}", heavy=True)

    joined = Table(join, read(late(17, "X9")), read(f"tag,keep\nusual,{not empty}\n", "tags.csv"))
    assert joined.spool().columns[0].type == "VARCHAR"


@pytest.mark.parametrize(("operator", "folded", "count"), [("=", "false", 1), ("<>", "true", MANY)])
def test_a_comparison_that_a_guess_would_fold_away_sees_the_late_cell(read, operator, folded, count):
    def condition(rows):
        term = rows.term("id")
        return f"{term.sql} {operator} 'X9'" if term.type == "VARCHAR" else folded

    assert len(where(read(late(17, "X9")), condition)) == count


def test_a_build_that_fails_on_a_guess_gets_the_true_types(read):
    def condition(rows):
        if rows.term("id").type != "VARCHAR":
            raise Failure("needs text")
        return "true"

    assert where(read(late(17, "X9")), condition).columns[0].type == "VARCHAR"


def test_a_column_that_no_step_uses_is_not_checked(read):
    table = read(late(17, "X9"))
    Table(
        lambda _, rows: Select([(Column("tag", "VARCHAR"), rows.term("tag").sql)], f"FROM {rows.sql}"), table
    ).compute()
    assert table.columns[0].type == "BIGINT"


def test_many_columns_widen_in_one_pass(read, monkeypatch):
    lines = [",".join("X" if row == 3000 + column * 50 else "1" for column in range(30)) for row in range(5000)]
    table = read("\n".join(lines), header=False)
    passes, fetch = [], database.fetch
    monkeypatch.setattr(database, "fetch", lambda sql: passes.append(sql) or fetch(sql))
    assert {column.type for column in table.spool().columns} == {"VARCHAR"}
    assert len(passes) == 1


@pytest.mark.parametrize(
    "content",
    [
        "item,cost\nnail,1.5\nsaw,20\n",
        '\ufeff"item","cost"\r\nnail,1.5\r\nsaw,20',
        "item;cost\nnail;1,5\nsaw;20\n",
        "item;cost\nnail;1.5\nsaw;20\n",
        "item\tcost\nnail\t1,5\nsaw\t20\n",
        "item|cost\nnail|1.5\nsaw|20\n",
        " item , cost \nnail, 1.5\nsaw, 20\n",
        "\n\nitem,cost\n\nnail,1.5\n,\n  \nsaw,20\n\n",
        "Price list\nitem,cost\nnail,1.5\nsaw,20\n",
        "Prices;\nSpring;\n;\nitem;cost\nnail;1,5\nsaw;20\n",
        "sep=;\nitem;cost\nnail;1,5\nsaw;20\n",
        "item,cost,\nnail,1.5,\nsaw,20,\n",
        "item , cost\nnail , 1.5\nsaw , 20\n",
        "item,cost\nnail,1.5\nsaw,20\n\nTotal,21.5\n",
        "item,cost\nnail,1.5\nsaw,20\n2 rows exported\n",
        "Price list\r\nitem,cost\nnail,1.5\nsaw,20\n",
        "item,cost\rnail,1.5\rsaw,20\r",
        "item,cost\nnail,1.5\r\nsaw,20\n",
        "item,cost\nnail,1.5,\nsaw,20,,\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content).load() == [{"item": "nail", "cost": 1.5}, {"item": "saw", "cost": 20}]


@pytest.mark.parametrize("cell", ["1.234,50", "1 234,50", "1\u00a0234,50", "1'234.50", "1,234.50"])
def test_thousands_separators_that_leave_no_doubt_are_read(read, cell):
    assert [row["cost"] for row in read(f"item;cost\nsaw;{cell}\nnail;7\n")] == [1234.5, 7]


@pytest.mark.parametrize(("options", "value"), [({"thousands": "."}, 1250), ({"decimal": "."}, 1.25)])
def test_a_setting_settles_a_doubtful_number(read, options, value):
    assert read("item;stock\nnail;1.250\n", **options)[0]["stock"] == value


@pytest.mark.parametrize(
    ("content", "options", "says"),
    [
        ("item;stock\nnail;1.250\n", {}, 'line 2: .*"decimal".*"thousands"'),
        (late(17, '"1,234"'), {}, f'line {MANY + 2}: .*"thousands"'),
        ("Company name\nAcme\nFoo,Inc\n", {}, "line 3: the row has 2 cells"),
        ("Product tags\nred|blue\ngreen|blue\n", {}, 'line 1: .*"skip_rows"'),
        ("day\n01/02/2026\n31/02/2026\n", {"date_format": "%d/%m/%Y"}, 'line 3: .*"date_format"'),
        (late("01/02/2026", "soon"), {"date_format": "%d/%m/%Y"}, f'line {MANY + 2}: .*"date_format"'),
        ("day\n03/04/26\n", {"date_format": "%d/%m/%Y"}, "fits no column"),
        ("day\n202643\n", {"date_format": "%Y%m%d"}, "fits no column"),
        ("a,b\n1,2\n".encode("utf-16"), {}, '"encoding"'),
        ("a,b\n1,2\n".encode("utf-16-le"), {}, '"encoding"'),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_could_be_misread_is_refused_with_the_setting_that_helps(read, content, options, says):
    assert re.search(says, failure_of(lambda: read(content, **options).load()).message)


@pytest.mark.parametrize(
    "content",
    [
        "Customer note\nok\nfine\n\nlate; refund\n",
        "Email addresses\na@x.pt;b@x.pt\nc@x.pt;d@x.pt\ne@x.pt\n",
        "Product tags\nred|blue\ngreen|blue\nblack\n",
    ],
)
def test_the_header_of_one_column_is_not_taken_for_a_title(read, content):
    name, *cells = filter(None, content.splitlines())
    assert read(content).load() == [{name: cell} for cell in cells]


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["plain", "mixed line breaks"])
def test_a_row_with_a_quoted_empty_cell_is_a_row_of_nulls(read, ending):
    assert read(f'a,b\n1,2{ending}"",\n,\n').load() == [{"a": 1, "b": 2}, {"a": None, "b": None}]


def test_quoted_cells_keep_their_breaks_quotes_and_spaces(read):
    content = 'id,note\r\n1," a,\r\n""b"""\r\n2\r\n3,5" nail\r\n'
    assert [row["note"] for row in read(content)] == [' a,\r\n"b"', None, '5" nail']


def line(cells, line_break):
    quoted = ['"' + cell.replace('"', '""') + '"' if set(cell) & set(',"\r\n') else cell for cell in cells]
    return ",".join(quoted) + line_break


@settings(derandomize=True, max_examples=80, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from(["note", "a\nnote", "a\r\nnote", "a\rnote"]),
    notes=st.lists(st.text('a ,"\r\n\\é', max_size=4), max_size=4),
    line_breaks=st.lists(st.sampled_from(["\n", "\r\n", "\r"]), min_size=1, max_size=3),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_no_mix_of_quotes_and_line_breaks_changes_a_cell(read, name, notes, line_breaks, mark):
    rows = [[name, "id"], *([note, "x"] for note in notes)]
    content = "".join(line(row, line_breaks[at % len(line_breaks)]) for at, row in enumerate(rows))
    assert read(mark + content, types="text").load() == [{name: note or None, "id": "x"} for note in notes]


def test_a_header_with_an_empty_name_is_not_taken_for_a_title(read):
    assert read("name,\nKim,x\nJo,3\n")[0] == {"name": "Kim", "column_2": "x"}


def test_a_late_blank_row_is_no_row(read):
    assert len(read(late(17, ",\n17"))) == MANY + 1


def test_a_late_short_row_is_filled_with_null(read):
    assert read(late(17, "18\n19"))[-2] == {"id": 18, "tag": None}


def test_one_column_with_semicolons_in_its_cells_loses_no_row(read):
    assert read("tags\nred;blue\ngreen;grey\n").load() == [{"tags": "red;blue"}, {"tags": "green;grey"}]


def test_every_column_gets_a_name_of_its_own(read):
    assert list(read("id,ID,id,,id_2\n1,2,3,4,5\n")[0]) == ["id", "ID", "id_3", "column_4", "id_2"]


def test_a_header_alone_is_an_empty_table_with_columns(read):
    table = read("id,tag\n")
    assert (table.load(), [column.name for column in table.columns]) == ([], ["id", "tag"])


@pytest.mark.parametrize("content", ["", "\n \n", "\ufeff"])
def test_an_empty_file_is_an_empty_table(read, content):
    assert read(content).load() == []


def test_settings_overrule_what_is_found(read):
    table = read(
        "made by\nthe till\n7:1,5\n".encode("utf-16"),
        encoding="utf-16",
        skip_rows=2,
        header=False,
        delimiter=":",
        decimal=",",
    )
    assert table.load() == [{"column_1": 7, "column_2": 1.5}]


def test_declared_types_take_more_spellings(read):
    types = {"n": "integer", "sum": "decimal(6,2)", "paid": "boolean", "zip": "text"}
    table = read("n,sum,paid,zip\n007,1.500,yes,1000\n", types=types)
    assert table.load() == [{"n": 7, "sum": Decimal("1.50"), "paid": True, "zip": "1000"}]


def test_text_may_be_declared_for_every_column(read):
    assert read("a,b\n1,true\n", types="text").load() == [{"a": "1", "b": "true"}]


@pytest.mark.parametrize(("type", "cell"), [("integer", "2.75"), ("decimal(6,1)", "2.75"), ("decimal(2,0)", "100")])
def test_a_cell_that_is_not_as_declared_is_named(read, type, cell):
    failure = failure_of(read(late(17, cell), types={"id": type}).compute)
    assert failure.step == "reader"
    assert f'rows.csv, line {MANY + 2}: the column "id" has text "{cell}"' in failure.message


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"types": {"idd": "text"}}, 'did you mean "id"'),
        ({"types": {"id": "integr"}}, 'did you mean "integer"'),
        ({"date_format": "DD/MM/YYYY"}, "%d/%m/%Y"),
        ({"date_format": "%Q"}, "%d/%m/%Y"),
    ],
)
def test_a_wrong_setting_gets_a_hint(read, options, hint):
    failure = failure_of(lambda: read("id\n1\n", **options))
    assert (failure.code, hint in failure.message) == ("invalid_config", True)


@pytest.mark.parametrize(
    ("date_format", "cell", "value"),
    [
        ("%d/%m/%Y", "3/4/2026", date(2026, 4, 3)),
        ("%Y%m%d", "20260403", date(2026, 4, 3)),
        ("%m/%d/%Y %H:%M", "03/04/2026 10:30", datetime(2026, 3, 4, 10, 30)),
    ],
)
def test_date_format_reads_the_cells_that_are_written_so(read, date_format, cell, value):
    assert read(f"day\n{cell}\n", date_format=date_format)[0]["day"] == value


@pytest.mark.parametrize(
    ("last", "says"),
    [(b"1,2,3\n", '"delimiter"'), (b"1,caf\xe9\n", '"encoding"'), (b'1,"open\n2,b\n', "quoted cell")],
)
def test_a_faulty_row_is_named_by_its_line(read, last, says):
    failure = failure_of(read(b'id,tag\n1,"two\nlines"\n' + b"17,usual\n" * MANY + last).compute)
    assert failure.step == "reader"
    assert f"rows.csv, line {MANY + 4}:" in failure.message
    assert says in failure.message


@pytest.mark.parametrize(
    "content", ["a,b\nx,y,z\n1,2,3\n", "cost\n1,5\n2,5\n", "full name\nLee, Kim\nDay, Jo\n", "full name\nLee,Kim\nJo\n"]
)
def test_a_header_that_is_too_short_is_not_taken_for_a_title(read, content):
    assert "line 2:" in failure_of(lambda: read(content)).message


def test_a_cell_of_megabytes_is_read(read):
    assert len(read(f"id,body\n1,{'é' * 3_000_000}\n")[0]["body"]) == 3_000_000


@pytest.mark.parametrize("name", ["r[1].csv", "r*.csv", "year=2020/r.csv", "it's.csv", "a\\b[1].csv"])
def test_a_path_is_only_a_path(read, name):
    read("year\n1\n", "r1.csv")
    assert read("year\n1999\n", name).load() == [{"year": 1999}]


def test_a_compressed_file_is_read(read):
    assert read(gzip.compress(late(17, "X9").encode()), "rows.csv.gz")[0]["id"] == "17"


def test_files_are_joined_by_column_name_in_order(tmp_path):
    contents = ["a,b\n1,x\n", "", "c;a\ntrue;2\n", "a,b\n3.5,y\n"]
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.csv").write_text(content)
    rows = read_csv(sorted(tmp_path.iterdir()), ReadOptions()).load()
    assert [list(row.values()) for row in rows] == [[1, "x", None], [2, None, True], [3.5, "y", None]]


def test_a_file_that_changes_fails_its_reader(read, tmp_path):
    table = read("id\n1\n")
    (tmp_path / "rows.csv").write_text("id\n22\n")
    failure = failure_of(table.load)
    assert (failure.code, failure.step) == ("source_changed", "reader")


@pytest.mark.parametrize("scale", [0, 1, 2, 3])
def test_no_quick_test_passes_a_cell_that_the_full_test_refuses(scale):
    notation = Notation(".", None)
    cells = notation.fixed(scale) if scale else next(each for each in notation.candidates if each.type == "BIGINT")
    signs = "(SELECT unnest(['', '0', '1', '9', '.', 'e', '-', '+', '_', ' ', chr(9)]))"
    short = f"SELECT concat(*COLUMNS(*)) FROM {', '.join(f'{signs} AS sign{at}' for at in range(5))}"
    long = "VALUES ('0xFFFFF'), ('9e22'), ('101e10'), ('1_01.25'), ('9007199254740993.25'), ('01e-04'), ('0.1_23')"
    passed = f"FROM ({short} UNION ALL {long}) AS spellings(cell) WHERE {cells.quick('cell', cells.read('cell'))}"
    [(count, wrong)] = database.fetch(
        f"SELECT count(*), list(cell) FILTER (({cells.test('cell')}) IS NOT TRUE) {passed}"
    )
    assert wrong is None
    assert count


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("repeats", [1, 2 * MANY])
@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["plain", "mixed line breaks"])
def test_an_empty_quoted_cell_in_the_only_column_is_null_and_a_blank_line_is_no_row(read, encoding, repeats, ending):
    table = read(("tag\n" + "a\n" * repeats + f'""{ending}\nb\n').encode(encoding), encoding=encoding)
    assert [row["tag"] for row in table] == ["a"] * repeats + [None, "b"]


@pytest.mark.parametrize("order", [1, -1], ids=["large on the left", "large on the right"])
def test_a_join_holds_the_smaller_file_in_memory(read, order):
    def join(_, left, right):
        on = f"{left.term('tag').sql} = {right.term('tag').sql}"
        return Select(left.fields() + right.fields(), f"FROM {left.sql} JOIN {right.sql} ON {on}", heavy=True)

    sides = [read(late(17, 18), "large.csv"), read("tag,a,b,c\nusual,x,y,z\n", "small.csv")]
    joined = Table(join, *sides[::order])
    [(_, plan)] = database.fetch(f"EXPLAIN (ANALYZE, FORMAT json) {Plan(joined).sql()}")
    # A hash join holds its second child.
    assert re.findall(r'(large|small)\.csv"', plan) == ["large", "small"]
    assert len(joined) == MANY


STOCK = [{"item": "nut", "mass": 2, "price": 5}, {"item": "bolt", "mass": 3, "price": 7}]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_markdown_fence_is_no_row(read, end):
    assert list(read("```csv\nitem,mass,price\nnut,2,5\nbolt,3,7\n```\n".replace("\n", end))) == STOCK


def test_text_after_a_markdown_fence_is_refused(read):
    assert "line 4: a Markdown fence" in failure_of(lambda: read("```\na,b\n1,2\n```\nEnjoy\n")).message


@pytest.mark.parametrize(
    ("head", "advice", "clean", "kept"),
    [
        ("item,mass,price\n,kg,EUR", '"units_row" to true', {"units_row": True}, {"units_row": False}),
        ("item,mass,price\n[-],[kg],[EUR]", '"units_row" to true', {"units_row": True}, {"types": "text"}),
        ("Part,Values,\nitem,mass,price", '"skip_rows" to 1', {"skip_rows": 1}, {"skip_rows": 0}),
        ("Part,Values,Values\nitem,mass,price", '"skip_rows" to 1', {"skip_rows": 1}, {"skip_rows": 0}),
    ],
)
def test_a_second_row_of_the_heading_is_refused_until_a_setting_settles_it(read, head, advice, clean, kept):
    content = f"{head}\nnut,2,5\nbolt,3,7\n"

    message = failure_of(lambda: read(content)).message

    assert "line 2:" in message
    assert advice in message
    assert list(read(content, **clean)) == STOCK
    assert len(read(content, **kept)) == 3


@pytest.mark.parametrize(
    "content",
    [
        "item,mass\nnut,light\nbolt,3\npin,4\n",
        "x,y\nNA,n/a\n1,2\n3,4\n",
        "x,y\n,1e-3\n1,2\n3,4\n",
        "size\nsmall\n1\n2\n",
        "item,,note\nnut,steel,new\nbolt,brass,old\npin,tin,old\n",
        ",item,mass\na,nut,light\nb,bolt,3\nc,pin,4\n",
    ],
)
def test_a_first_row_that_merely_has_text_is_a_row(read, content):
    assert len(read(content)) == 3
