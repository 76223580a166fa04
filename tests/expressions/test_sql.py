from datetime import date
from decimal import Decimal

import pytest

from levada.data.columns import NoSuchColumn
from levada.expressions import Expression, Names, NoSql
from levada.problems import Failure

TYPES = {"n": "BIGINT", "f": "DOUBLE", "price": "DECIMAL(15,2)", "s": "VARCHAR", "day": "DATE", "mixed": "JSON"}
ROWS = [
    {"n": 4, "f": 2.675, "price": Decimal("9999999999999.99"), "s": " Ab@c ", "day": date(2024, 2, 29)},
    {"n": 0},
    {"n": -3, "day": date(2020, 1, 1)},
]


@pytest.fixture(scope="module")
def table(make_table):
    return make_table(TYPES, ROWS)


@pytest.mark.parametrize(
    "source",
    [
        "record.price * (1 - record.price) * 1.1",
        "round(record.f * record.n / 3, 2)",
        "10 / record.n if record.n else null",
        "record.n != 0 and 8 // record.n > 1",
        "record.s.strip().lower().replace('b', '')",
        "default(record.s.split('@')[1], 'none')",
        "f'{record.n:03d}: {record.f:.1f} on {record.day}'",
        "record.day > date_add(today(), -7) or year(record.day) in [2023, 2024]",
        "default(record.nope, gone.limit, record.f, 0) > 1",
        "record.n if true else 1 / 0",
        "record['s'] or 'none'",
        "{'4': 'four'}.get(str(record.n), 'other')",
    ],
)
def test_a_common_expression_compiles_and_agrees(table, source):
    expression = Expression(source)
    assert expression.row_by_row_reason() is None
    assert table.values(expression) == list(map(expression.bind(Names({}), "record"), ROWS))


def test_plain_comparisons_reach_the_scan(table):
    condition = table.compiled(Expression("record.day > '2024-01-01' and 8 / record.n > 1").condition_sql)
    plan = table.database.sql(f"EXPLAIN (FORMAT json) SELECT id FROM t WHERE {condition}").fetchall()[0][1]
    assert "2024-01-01" in plan.partition('"Filters"')[2].partition("\n")[0]


def test_text_from_outside_stays_text(table):
    text = "'); DROP TABLE t; --\0!\0<value1>\\"
    assert table.values(Expression("default(record.s + '', '') + text"), [1], {"text": text}) == [text]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 + 8 % record.n", "in `8 % record.n`: division by zero"),
        ("record.n * 2 ** 62 - 1", "does not fit 64 bits"),
        ("record.price * record.price * record.price", "does not fit 38 digits"),
        ("int(record.s)", 'Ab@c " is not an integer'),
    ],
)
def test_a_row_that_fails_says_why(table, source, message):
    with pytest.raises(Failure, match=message):
        table.values(Expression(source))


def test_a_column_that_the_table_lacks_is_an_error_even_where_sql_is_not_to_be_had(table):
    with pytest.raises(NoSuchColumn, match='did you mean "price"'):
        table.values(Expression("record.s.title() + record.prise"))


@pytest.mark.parametrize(
    "source",
    ["record.mixed == 1", "record.s < 1", "record.n or 'none'", "record.price * record.f", "record.n or 1 // 0"],
)
def test_what_sql_would_get_wrong_is_left_to_python(table, source):
    with pytest.raises(NoSql):
        table.values(Expression(source))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("record.s + uuid()", "uuid() has no SQL form"),
        ("len(record)", "it uses the whole record"),
        ("len([n for n in record.s])", "it has a comprehension"),
        ("record.n in [n for n in sorted(numbers)]", None),
    ],
)
def test_the_reason_for_running_row_by_row_needs_no_data(source, reason):
    assert Expression(source).row_by_row_reason() == reason


@pytest.mark.parametrize("shape", ["({}) // record.f", "round({}, 2)", "max({}, record.f)", "({} or record.f)"])
def test_sql_grows_in_step_with_nesting(table, shape):
    lengths, source = [], "record.f"
    for _ in range(20):
        source = shape.format(source)
        lengths.append(len(table.compiled(Expression(source).to_sql).sql))
    assert lengths[19] < 3 * lengths[9]
