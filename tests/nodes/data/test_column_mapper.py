from datetime import date
from decimal import Decimal

import pytest

import levada

ROWS = [{"a": 1, "b": "x", "c": None}]


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(15):
        origins = [{"source": name} for name in "aabnz"]
        origins += [{"expression": text} for text in ("record.n + 1", "record.a", "[x for x in [record.n]]")]
        defaults = [{}, {}, {}, {"default": 0}, {"default": 0.5}, {"default": "none"}, {"default": [1]}]
        mappings = [
            {"target": target} | draws.choice(origins) | draws.choice(defaults)
            for target in draws.sample("abwxy", draws.randint(1, 3))
        ]
        # A column of mixed types is JSON, which would turn dates into text and NaN into null.
        kinds = {name: draws.choice(["integer", "decimal", "text", "boolean", "mixed", "null"]) for name in "ab"}
        config = {"mappings": mappings, "drop_unmapped": draws.random() < 0.3}
        assert_kinds_agree("column_mapper", config, draws.rows(n="integer", **kinds))


@pytest.mark.parametrize(
    ("mappings", "expected"),
    [
        ([{"source": "a", "target": "z"}], {"z": 1, "b": "x", "c": None}),
        ([{"source": "a", "target": "b"}, {"source": "b", "target": "a"}], {"b": 1, "a": "x", "c": None}),
        ([{"source": "a"}, {"source": "a", "target": "A"}], {"a": 1, "b": "x", "c": None, "A": 1}),
        ([{"target": "a", "expression": "record.a + 1"}], {"a": 2, "b": "x", "c": None}),
        (
            [{"target": "a", "expression": "record.a + 1"}, {"target": "z", "expression": "record.a"}],
            {"a": 2, "b": "x", "c": None, "z": 1},
        ),
        ([{"source": "c", "default": 0}, {"source": "z", "default": ""}], {"a": 1, "b": "x", "c": 0, "z": ""}),
    ],
    ids=["rename in place", "swap", "copy", "replace in place", "expressions see the input", "defaults"],
)
def test_mappings_give_these_columns_in_this_order(out_of, kind, mappings, expected):
    (row,) = out_of("column_mapper", {"mappings": mappings}, kind(ROWS))
    assert list(row.items()) == list(expected.items())


def test_drop_unmapped_follows_the_order_of_the_mappings(out_of, kind):
    config = {"mappings": [{"source": "b", "target": "c"}, {"source": "a"}], "drop_unmapped": True}
    assert list(out_of("column_mapper", config, kind(ROWS))[0].items()) == [("c", "x"), ("a", 1)]


def test_unmapped_keys_that_a_record_lacks_stay_absent(out_of):
    mapped = out_of("column_mapper", {"mappings": [{"source": "a", "target": "z"}]}, [{"a": 1}, {"a": 2.5, "b": 0}])
    assert repr(mapped) == repr([{"z": 1}, {"z": 2.5, "b": 0}])


def test_renaming_onto_another_column_is_refused(error_of, kind):
    error = error_of("column_mapper", {"mappings": [{"source": "a", "target": "b"}]}, kind([{"a": 1}, {"b": 2}]))
    assert 'two columns the name "b"' in error


def test_two_mappings_with_one_target_are_refused(error_of):
    mappings = [{"source": "a", "target": "z"}, {"source": "b", "target": "z"}]
    assert '2 mappings with the target "z"' in error_of("column_mapper", {"mappings": mappings}, ROWS)


def test_a_misspelt_source_suggests_the_nearest(error_of, kind):
    config = {"mappings": [{"source": "amuont", "target": "z"}]}
    assert 'did you mean "amount"?' in error_of("column_mapper", config, kind([{"amount": 1}]))


@pytest.mark.parametrize("expression", ["record.n", "[n for n in [record.n]][0]"], ids=["sql", "row by row"])
def test_renamed_columns_keep_their_zone_and_metadata(out_of, tagged, expression):
    mappings = [
        {"source": "n", "target": "m"},
        {"source": "at", "target": "t"},
        {"target": "z", "expression": expression},
    ]
    m, t, price, _ = out_of("column_mapper", {"mappings": mappings}, tagged).columns
    assert (m.metadata, t.zone, price.type) == ({"role": "Target"}, "Europe/Lisbon", "DECIMAL(7,3)")


def test_a_default_leaves_a_decimal_column_as_it_is(out_of, tagged):
    mapped = out_of("column_mapper", {"mappings": [{"source": "price", "default": 0.1}]}, tagged)
    assert (mapped.columns, mapped[1]["price"]) == (tagged.columns, Decimal("0.1"))


def test_a_default_for_dates_is_a_date(out_of, kind):
    rows = kind([{"day": date(2026, 1, 2)}, {"day": None}])
    filled = out_of("column_mapper", {"mappings": [{"source": "day", "default": "2026-01-02"}]}, rows)
    assert filled == [{"day": date(2026, 1, 2)}] * 2


def test_a_failing_expression_has_one_code_for_lists_and_tables(kind):
    config = {"mappings": [{"target": "share", "expression": "1 / record.n"}]}
    assert levada.run_node("column_mapper", config, kind([{"n": 0}])).error_type == "expression_error"
