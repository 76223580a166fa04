import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import levada
from levada.data.columns import Select
from levada.data.table import Table
from levada.data.work import Cancelled, Work
from levada.nodes._sql_text import Sql
from levada.nodes.data._user_query import answer
from levada.problems import Invalid

PEOPLE = [
    {"id": 1, "name": "O'Hara", "born": date(1990, 5, 1)},
    {"id": 2, "name": "Ines", "born": date(2001, 2, 3)},
    {"id": 3, "name": None, "born": None},
]


@pytest.fixture
def query(out_of, kind):
    return lambda text, rows=PEOPLE: list(out_of("sql_transform", {"query": text}, kind(rows)))


@pytest.fixture
def flow_of(write_flow):
    return lambda text: write_flow(
        "steps:\n  q:\n    type: sql_transform\n    from: '{{ trigger.rows }}'\n    config:\n      query: |\n"
        + "".join(f"        {line}\n" for line in text.split("\n"))
        + "output: '{{ q }}'"
    )


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(4):
        rows = draws.rows(a=draws.kind(), b=draws.kind())
        assert_kinds_agree("sql_transform", {"query": "SELECT b, a, count(*) OVER () AS n FROM input"}, rows)


def test_the_result_is_a_list_only_if_every_input_is(out_of):
    config = {"query": "FROM a JOIN b USING (id)"}
    assert out_of("sql_transform", config, a=[{"id": 1}], b={"id": 1}) == [{"id": 1}]
    assert out_of("sql_transform", config, a=[{"id": 1}], b=Table.from_records([{"id": 1}])).spooled


@pytest.mark.parametrize(
    ("condition", "value", "ids"),
    [
        ("name = {{ trigger.v }}", "O'Hara", [1]),
        ("name = {{ trigger.v }}", "x' OR '' = '", []),
        ("name = '{{ trigger.v }}'", "O'Hara", [1]),
        ("name LIKE 'O''%{{ trigger.v }}%'", "ar", [1]),
        ("born > {{ trigger.v }}", "2000-01-01", [2]),
        ("born > DATE '{{ trigger.v }}-01-01'", 2000, [2]),
        ("born + INTERVAL '{{ trigger.v }} years' > '2010-01-01'", 10, [2]),
        ("id IN ({{ trigger.v }})", [1, 3], [1, 3]),
        ("id IN {{ trigger.v }}", list(range(2, 3000)), [2, 3]),
        ("id IN ({{ trigger.v }})", 2, [2]),
        ("name IN ({{ trigger.v }})", [], []),
        ("id NOT IN ({{ trigger.v }})", [], [1, 2, 3]),
        ("id = 1 -- it's {{ trigger.v }}\nOR id = {{ trigger.v }}", 2, [1, 2]),
    ],
)
def test_a_template_is_a_value(flow_of, kind, condition, value, ids):
    flow = levada.load(flow_of(f"SELECT id FROM input WHERE {condition} ORDER BY id; -- done"))
    run = flow.run({"rows": kind(PEOPLE), "v": value})
    assert run.error is None
    assert [row["id"] for row in run.output] == ids


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT id,\n name FROM input WERE id = 1", "at line 2 (name FROM input WERE id = 1): syntax error"),
        ('SELECT "{{ trigger.v }}" FROM input', "data cannot name a column"),
        ("SELECT * FROM {{ trigger.v }}", "a template stands only for a value"),
        ("{{ trigger.v }}", "must be SQL that is written out"),
        ("SELECT INTERVAL '{{ trigger.v }}' DAY", "put the unit inside the quotes"),
        ("SELECT 1; SELECT 2", "must be one SELECT"),
        ("SET threads = 1", "must be one SELECT"),
        ("SELECT * FROM input WHERE id = ?", "write a template"),
    ],
)
def test_a_faulty_query_is_refused_before_the_run(flow_of, text, message):
    with pytest.raises(Invalid) as refusal:
        levada.load(flow_of(text))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT id,\n nme FROM input", 'at line 2 (nme FROM input): Referenced column "nme"'),
        ("SELECT id,\n name::INT AS n FROM input", "at line 2 (name::INT AS n FROM input): Could not convert"),
        ("SELECT * FROM input a JOIN input b ON a.id = b.id", '2 columns are called "id"'),
        ("FROM PEOPLE", 'no table "PEOPLE"; the tables are "input"'),
    ],
)
def test_a_failure_is_in_the_terms_of_the_query(error_of, kind, text, message):
    assert message in error_of("sql_transform", {"query": text}, kind(PEOPLE))


def test_a_list_in_a_template_is_exact_or_refused(flow_of):
    flow = levada.load(flow_of("SELECT {{ trigger.v }} AS v"))
    assert flow.run({"rows": [], "v": [2**60 + 1, 0.5]}).output == [{"v": [2**60 + 1, Decimal("0.5")]}]
    assert "no one SQL type holds" in flow.run({"rows": [], "v": [1, "a"]}).error.message


def test_a_query_reads_no_file(error_of, kind, tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    error = error_of("sql_transform", {"query": f"FROM '{tmp_path}/other.csv'"}, kind(PEOPLE))
    assert "sees only the step's inputs" in error


def test_columns_that_differ_only_in_case_are_refused(error_of, kind):
    assert '"id" and "ID"' in error_of("sql_transform", {"query": "FROM input"}, kind([{"id": 1, "ID": 2}]))


def test_a_long_in_list_keeps_the_order_of_rows(query):
    rows = [{"n": n} for n in (9, 1, 5, 3, 7, 2)]
    assert query("FROM input WHERE n IN (1, 2, 3, 5, 7, 9)", rows) == rows


def test_sums_are_exact_integers(query):
    [row] = query("SELECT sum(n) AS n FROM input", [{"n": 2**63 - 1}] * 3)
    assert (row["n"], type(row["n"])) == (3 * (2**63 - 1), int)


def test_a_sum_that_fits_is_a_plain_integer_column(out_of):
    out = out_of("sql_transform", {"query": "SELECT sum(id) AS n FROM input"}, Table.from_records(PEOPLE))
    assert pa.table(out).schema.types == [pa.int64()]


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("NULL", None),
        ("[NULL]", [None]),
        ("0.1::FLOAT", 0.1),
        ("1.50", Decimal("1.50")),
        ("7::BIGNUM", 7),
        ("'b'::ENUM('a', 'b')", "b"),
        ("{'a b': [1::HUGEINT]}", {"a b": [1]}),
        ("array_value(1, 2)", [1, 2]),
        ("MAP {'k': 1}", {"k": 1}),
        ("""['{"a": 1}'::JSON]""", [{"a": 1}]),
        ("(1, 'a')", [1, "a"]),
        ("INTERVAL 2 DAY", "P2D"),
        ("TIMESTAMPTZ '2026-01-02 03:00:00'", datetime(2026, 1, 2, 3, tzinfo=UTC)),
    ],
)
def test_any_type_of_result_is_a_value(query, sql, value):
    assert query(f"SELECT {sql} AS v") == [{"v": value}]


def test_a_pivot_finds_its_own_columns(query):
    assert query("PIVOT input ON k USING sum(n)", [{"k": "a", "n": 1}, {"k": "b", "n": 2}]) == [{"a": 1, "b": 2}]


def test_an_empty_list_has_the_columns_that_the_query_names(query, out_of):
    assert query("SELECT count(*) AS n, sum(i.x) AS x FROM input i WHERE lower(name) = 'a'", []) == [
        {"n": 0, "x": None}
    ]
    config = {"query": "SELECT id, note FROM a LEFT JOIN b USING (id)"}
    assert out_of("sql_transform", config, a=[{"id": 1}], b=[]) == [{"id": 1, "note": None}]


def test_columns_that_pass_through_keep_their_zone_and_metadata(out_of, tagged):
    assert out_of("sql_transform", {"query": "FROM input"}, tagged).columns == tagged.columns


def test_files_are_queried_with_their_final_types_and_more_than_once(run_flow, tmp_path):
    (tmp_path / "a.csv").write_text("n\n" + "1\n" * 50_000 + "2.5\n")
    pq.write_table(pa.table({"n": [1]}), tmp_path / "b=1 x.parquet")
    run = run_flow("""
        steps:
          a: {type: file_reader, config: {path: a.csv}}
          b: {type: file_reader, config: {path: b=1 x.parquet}}
          q:
            type: sql_transform
            from: [a, b]
            config:
              queries:
                top: FROM input0 WHERE n = (SELECT max(n) FROM input0)
                both: SELECT count(*) AS n FROM input0 JOIN input1 USING (n)
        output: ["{{ ports.q.top[0].n }}", "{{ ports.q.both[0].n }}"]
    """)
    assert (run.error, run.output) == (None, [2.5, 50_000])


@pytest.mark.parametrize(
    "text",
    [
        "SELECT count(*) AS n FROM input",
        "SELECT NAME, i.born FROM input i",
        "SELECT name.upper() AS n, i.born.year() AS y FROM input i",
        "SELECT i FROM input i",
        "SELECT input.to_json() AS j FROM input",
        "SELECT #2 FROM input",
        "SELECT b FROM input AS i(a, b)",
        "SELECT COLUMNS('b.*') FROM input",
        "SELECT count(*) AS n FROM input a NATURAL JOIN input b",
        "SELECT count(*) AS n FROM input a JOIN input b USING (name)",
        "SELECT column_name, column_type FROM (DESCRIBE input)",
        "PIVOT input ON id USING count(*) ORDER BY name",
    ],
)
def test_a_computed_input_has_every_column_that_the_query_reaches(out_of, text):
    computed = Table.from_records(PEOPLE).view(lambda _, rows: Select(rows.fields(), f"FROM {rows.sql}"))
    assert answer({"out": Sql([text])}, {"input": computed})["out"].load() == out_of(
        "sql_transform", {"query": text}, PEOPLE
    )


def test_cancelling_interrupts_the_query():
    work, done = Work(), threading.Event()

    def cancel():
        while not done.wait(0.2):
            work.cancel()

    threading.Thread(target=cancel).start()
    try:
        with pytest.raises(Cancelled):
            work.run(lambda: answer({"out": Sql(["SELECT sum(hash(range)) FROM range(1e13::BIGINT)"])}, {}))
    finally:
        done.set()


def test_integers_in_templates_multiply_in_64_bits(query):
    assert query("SELECT {{ 100000 }} * {{ 100000 }} AS n") == [{"n": 10**10}]


def test_an_integer_in_a_template_suits_a_function_of_32_bits(query):
    text = "SELECT round(1.26::DOUBLE, {{ 1 }}) AS n, born + {{ 1 }} AS day FROM input LIMIT {{ 1 }}"
    assert query(text) == [{"n": 1.3, "day": date(1990, 5, 2)}]


def test_records_without_fields_gain_none(query):
    assert query("FROM input", [{}, {}]) == [{}, {}]
    assert query("SELECT *, 1 AS n FROM input", [{}]) == [{"n": 1}]
