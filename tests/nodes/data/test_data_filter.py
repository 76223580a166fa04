import pytest

import levada
from levada.data.table import Table

IN_PYTHON = "len([n for n in [record.n] if n > {}]) > 0"
"""A comprehension has no SQL."""


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    conditions = ["record.n > 0", "record.a", "not record.a", "record.a == null or record.n < 2", IN_PYTHON.format(1)]
    for _ in range(10):
        rows = draws.rows(n="integer", a=draws.kind())
        assert_kinds_agree("data_filter", {"condition": draws.choice(conditions)}, rows)


def test_every_row_leaves_by_one_port(kind):
    outputs = levada.run_node(
        "data_filter", {"condition": "record.n > 0"}, kind([{"n": n} for n in (0, 4, None)])
    ).outputs
    assert (outputs["out"], outputs["unmatched"]) == ([{"n": 4}], [{"n": 0}, {"n": None}])


def test_records_of_a_list_come_out_as_they_went_in(out_of):
    rows = [{"n": 1}, {"n": 2.5, "note": {"any": [1, "thing"]}}]
    assert repr(out_of("data_filter", {"condition": "record.n > 0 and record.other == null"}, rows)) == repr(rows)


@pytest.mark.parametrize(("above", "count"), [(1, 1), (9, 0)])
def test_row_by_row_keeps_types_and_metadata(out_of, tagged, above, count):
    kept = out_of("data_filter", {"condition": IN_PYTHON.format(above)}, tagged)
    assert (kept.columns, len(kept)) == (tagged.columns, count)


@pytest.mark.parametrize("condition", ["record.amuont > 0", "[n for n in [record.amuont]]"])
def test_a_column_that_a_table_lacks_suggests_the_nearest(error_of, condition):
    assert 'did you mean "amount"?' in error_of(
        "data_filter", {"condition": condition}, Table.from_records([{"amount": 1}])
    )


def test_a_random_condition_is_drawn_once_for_both_ports():
    rows = Table.from_records([{"n": n} for n in range(200)])
    outputs = levada.run_node("data_filter", {"condition": 'uuid() < "8"'}, rows).outputs
    assert sorted(row["n"] for port in ("out", "unmatched") for row in outputs[port]) == list(range(200))
