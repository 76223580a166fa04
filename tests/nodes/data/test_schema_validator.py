from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import levada
from levada.data.table import Table
from levada.problems import Invalid


def sorted_out(schema, rows):
    result = levada.run_node("schema_validator", {"schema": schema, "strict": False}, rows)
    assert result.success, result.error
    return list(result.outputs["out"]), [row["errors"] for row in result.outputs["invalid"]]


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    parts = [{"type": "string"}, {"type": ["integer", "null"]}, {"minimum": 1}, {"format": "date"}, {"maxItems": 1}]
    for _ in range(12):
        rows = draws.rows(a=draws.choice(["integer", "text", "date", "list", "mixed"]), b="text")
        schema = {"properties": {"a": draws.choice(parts)}, "required": draws.sample("ab", draws.randint(0, 2))}
        assert_kinds_agree("schema_validator", {"schema": schema, "strict": draws.random() < 0.3}, rows)


def test_null_and_absent_break_required_but_not_an_optional_type(kind):
    schema = {"required": ["id"], "properties": {"to": {"properties": {"city": {"type": "string"}}}}}
    valid, errors = sorted_out(schema, kind([{"id": 1, "to": {"city": None}}, {"id": None}, {"to": {"city": "Faro"}}]))
    assert valid == [{"id": 1, "to": {"city": None}}]
    assert errors == [['"id" is a required property']] * 2


@pytest.mark.parametrize("note", [{"type": ["string", "null"]}, {"enum": ["a", None]}, {"$ref": "#/$defs/note"}])
def test_a_required_property_may_be_null_where_its_schema_says_so(kind, note):
    schema = {"required": ["note"], "properties": {"note": note}, "$defs": {"note": {"anyOf": [{"type": "null"}]}}}
    assert sorted_out(schema, kind([{"note": None}])) == ([{"note": None}], [])


def test_values_are_checked_as_their_json_forms(kind):
    row = {"on": date(2026, 3, 4), "at": datetime(2026, 3, 4, tzinfo=UTC), "price": Decimal("19.99"), "id": 10**30}
    properties = {
        "on": {"type": "string", "format": "date"},
        "at": {"type": "string", "format": "date-time"},
        "price": {"type": "number", "multipleOf": 0.01},
        "id": {"type": "integer", "maximum": 10**30},
    }
    valid, errors = sorted_out({"properties": properties}, kind([row, row | {"id": 10**30 + 1}]))
    assert valid == [row]
    assert errors == [[f'"id": {10**30 + 1} is greater than the maximum of {10**30}']]


def test_strict_counts_all_invalid_rows_and_names_the_first(error_of, kind):
    rows = kind([{"n": n} for n in range(2500)])
    error = error_of("schema_validator", {"schema": {"properties": {"n": {"maximum": 1499}}}}, rows)
    assert '1,000 of 2,500 rows do not fit the schema; in row 1501, "n": 1500 is greater' in error


def test_a_long_table_is_split_in_order():
    rows = Table.from_records([{"n": n} for n in range(70_000)])
    result = levada.run_node(
        "schema_validator", {"schema": {"properties": {"n": {"not": {"multipleOf": 100}}}}, "strict": False}, rows
    )
    assert [row["n"] for row in result.outputs["out"]] == [n for n in range(70_000) if n % 100]
    assert [row["record"]["n"] for row in result.outputs["invalid"]] == list(range(0, 70_000, 100))


@pytest.mark.parametrize(
    ("schema", "said"),
    [("{type: strng}", "at type"), ("{$ref: other.json}", "other.json"), ("{pattern: '(?=a)'}", "look-around")],
)
def test_a_broken_schema_is_found_before_the_run(write_flow, schema, said):
    with pytest.raises(Invalid, match=said):
        levada.load(
            write_flow(f"steps: {{v: {{type: schema_validator, from: trigger, config: {{schema: {schema}}}}}}}")
        )


@pytest.mark.parametrize("schema", [{"id": "integer"}, {"id": {"type": "integer"}}, {"items": {"required": ["id"]}}])
def test_a_schema_that_would_pass_every_row_is_refused(schema, error_of):
    assert "no keyword that checks a row" in error_of("schema_validator", {"schema": schema}, [{"id": "x"}])
