import pytest

from levada.data.table import Table


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(20):
        kinds = {"a": draws.kind(), "b": "text"}
        are_objects, is_nested = draws.random() < 0.6, draws.random() < 0.4
        rows = draws.rows(a="integer", item="text")
        for row in rows:
            elements = [each if are_objects else each.get("a") for each in draws.rows(**kinds)[:3]]
            lines = draws.choice([elements, elements, [*elements, None], None])
            row |= {"in": {"lines": lines, "n": 1, "none": None}} if is_nested else {"lines": lines}
        config = {"include_parent": draws.random() < 0.7, "keep_empty": draws.random() < 0.5}
        assert_kinds_agree("split_out", {"field": "in.lines" if is_nested else "lines", **config}, rows)


def test_elements_keep_their_order_in_a_large_table(out_of):
    rows = Table.from_records([{"ns": list(range(n, n + 3))} for n in range(0, 150_000, 3)])
    assert [row["item"] for row in out_of("split_out", {"field": "ns"}, rows)] == list(range(150_000))


def test_a_clash_loses_neither_field(out_of, kind):
    rows = kind([{"id": 1, "id_parent": 2, "lines": [{"id": 3}]}])
    out = out_of("split_out", {"field": "lines", "include_parent": True}, rows)
    assert list(out) == [{"id_parent_parent": 1, "id_parent": 2, "id": 3}]


def test_the_parent_keeps_what_lay_beside_a_nested_list(out_of, kind):
    rows = kind([{"body": {"page": 2, "data": {"orders": [5]}}}])
    out = out_of("split_out", {"field": "body.data.orders", "include_parent": True}, rows)
    assert list(out) == [{"body": {"page": 2}, "item": 5}]


def test_a_name_with_a_dot_comes_before_a_path(out_of, kind):
    assert list(out_of("split_out", {"field": "a.b"}, kind([{"a.b": [1], "a": {"b": [2]}}]))) == [{"item": 1}]


@pytest.mark.parametrize(("keep_empty", "ids"), [(False, [3]), (True, [1, 2, 3])])
def test_parents_without_elements_are_kept_if_asked(out_of, kind, keep_empty, ids):
    rows = kind([{"id": 1, "tags": []}, {"id": 2}, {"id": 3, "tags": ["a"]}])
    out = out_of("split_out", {"field": "tags", "include_parent": True, "keep_empty": keep_empty}, rows)
    assert [row["id"] for row in out] == ids


def test_a_table_within_a_record_is_a_list(out_of):
    record = {"page": 1, "rows": Table.from_records([{"n": 1}, {"n": 2}])}
    out = out_of("split_out", {"field": "rows", "include_parent": True}, record)
    assert out == [{"page": 1, "n": 1}, {"page": 1, "n": 2}]


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("tags", 'row 2 has text "x" in "tags", not a list'),
        ("tags.name", 'row 1 has a list in "tags", not an object'),
        ("tagz", 'did you mean "tags"?'),
        ("body.odrers", 'did you mean "orders"?'),
    ],
)
def test_what_is_no_list_is_named(error_of, kind, field, message):
    rows = kind([{"tags": ["a"], "body": {"orders": [1]}}, {"tags": "x"}])
    assert message in error_of("split_out", {"field": field}, rows)
