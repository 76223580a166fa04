from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import levada
from levada.data.table import Table
from levada.nodes.control._operators import OPERATORS

FAMILIES = {
    "TEXT": (["text", "integer", "boolean", "date", "decimal", "null"], ["", "a", "b", "É", 1, "'", "\0"]),
    "NUMBER": (["integer", "float", "decimal", "null"], [0, 1, "0.1", 2**53, 7.25]),
    "BOOLEAN": (["boolean", "text", "integer", "float", "decimal", "null"], [None]),
    "EXISTS": (["text", "integer", "boolean", "time", "list", "null"], [None]),
    "LIST": (["list", "null"], [1, 2]),
    "DATE": (["date", "time", "null"], ["2026-01-02", "2026-01-02T04:00:00+01:00"]),
}


def where(field, operator, value=None):
    return {"conditions": [{"field": field, "operator": operator, "value": value}]}


def draw_condition(draws, operator):
    """The kind of a field, and a condition on it that has SQL."""
    kinds, values = FAMILIES.get(operator.partition("_")[0], FAMILIES["EXISTS"])
    return draws.choice(kinds), where("x", operator, draws.choice(values) if OPERATORS[operator].read else None)


@pytest.fixture
def in_sql_only(monkeypatch):
    monkeypatch.delattr("levada.nodes.data.data_filter.row_by_row")


def test_sql_gives_what_lists_do(draws, assert_kinds_agree, in_sql_only):
    for operator in [*OPERATORS] * 2:
        kind, config = draw_condition(draws, operator)
        rows = [*draws.rows(x=kind), {"x": [2] if kind == "list" else None}]
        assert_kinds_agree("data_filter", config | {"case_sensitive": draws.random() < 0.5}, rows)


def test_a_negative_operator_keeps_what_its_positive_leaves(draws, kind, out_of):
    names = list(OPERATORS)
    for position in (at for at, name in enumerate(names) if "NOT" in name):
        field_kind, config = draw_condition(draws, names[position - 1])
        rows = [{"n": n} | row for n, row in enumerate(draws.rows(x=field_kind))]
        opposite = where("x", names[position], config["conditions"][0]["value"])
        kept = [row["n"] for each in (config, opposite) for row in out_of("data_filter", each, kind(rows))]
        assert sorted(kept) == list(range(len(rows)))


@pytest.mark.parametrize(
    ("field", "holding"),
    [
        ("unit price", lambda n: {"unit price": n}),
        ('it\'s "from" {x}', lambda n: {'it\'s "from" {x}': n}),
        ("a.b", lambda n: {"a.b": n}),
        ("a.b", lambda n: {"a": n and {"b": n}}),
        ("a[0].from", lambda n: {"a": [{"from": n}] if n else []}),
        ("record.a", lambda n: {"a": n}),
    ],
)
def test_a_field_is_a_name_or_a_path(kind, out_of, in_sql_only, field, holding):
    rows = kind([holding(1), holding(None), holding(5)])
    assert out_of("data_filter", where(field, "NUMBER_IS_GREATER_THAN", 2), rows) == [holding(5)]


def test_numeric_text_is_a_number_and_other_text_an_error(kind, out_of, error_of):
    config = where("qty", "NUMBER_IS_LESS_THAN", 10)
    assert out_of("data_filter", config, kind([{"qty": "9"}, {"qty": "10"}])) == [{"qty": "9"}]
    error = error_of("data_filter", config, kind([{"qty": "9"}, {"qty": "lots"}]))
    assert "qty" in error
    assert '"lots"' in error


@pytest.mark.parametrize("early", ["2026-12-31T23:59:00Z", date(2026, 12, 31), datetime(2026, 12, 31, tzinfo=UTC)])
def test_dates_times_and_their_text_compare_in_sql(kind, out_of, in_sql_only, early):
    rows = kind([{"at": early}, {"at": None}])
    assert out_of("data_filter", where("at", "DATE_IS_BEFORE", "2027-01-01"), rows) == [{"at": early}]


@pytest.mark.parametrize(("combinator", "kept"), [("AND", [2]), ("OR", [1, 2, 3])])
def test_conditions_combine(kind, out_of, combinator, kept):
    tests = [
        *where("n", "NUMBER_IS_NOT_EQUAL_TO", 1)["conditions"],
        *where("n", "NUMBER_IS_LESS_THAN", 3)["conditions"],
    ]
    rows = kind([{"n": n} for n in (1, 2, 3)])
    assert [row["n"] for row in out_of("data_filter", {"conditions": tests, "combinator": combinator}, rows)] == kept


def test_only_a_test_of_existence_may_name_a_column_that_a_table_lacks(out_of, error_of):
    rows = Table.from_records([{"email": "a"}])
    assert len(out_of("data_filter", where("emial", "DOES_NOT_EXIST"), rows)) == 1
    assert 'did you mean "email"?' in error_of("data_filter", where("emial", "TEXT_CONTAINS", "@"), rows)


def test_both_forms_at_once_are_refused():
    assert "only one of" in levada.run_node("data_filter", where("a", "EXISTS") | {"condition": "true"}, []).error


def test_the_manual_has_every_operator():
    page = (Path(__file__).parents[3] / "docs" / "conditions.md").read_text()
    assert [name for name in OPERATORS if f"`{name}`" not in page] == []
