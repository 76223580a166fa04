import math
import struct
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

from levada.data.table import Table

FUNCTIONS = ["count", "count_distinct", "sum", "avg", "min", "max", "first", "last", "collect", "concat"]


def of_x(*functions, **config):
    return {"aggregations": [{"field": "x", "function": name, "alias": name} for name in functions], **config}


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(25):
        config = of_x(*draws.sample(FUNCTIONS, 2), group_by=draws.sample("ab", draws.randint(0, 2)))
        kinds = {"a": draws.kind(), "b": "boolean", "x": draws.kind()}
        # Whole rows with a field of mixed types are JSON, which would turn their dates into text.
        whole = ["count"] if "mixed" in kinds.values() else ["count", "first", "last", "collect"]
        config["aggregations"].append({"function": draws.choice(whole), "alias": "rows"})
        assert_kinds_agree("aggregator", config, draws.rows(**kinds))


def test_totals_of_any_floats_are_those_of_their_text(draws, out_of, kind):
    makers = [
        lambda: draws.randrange(10**7) / 100 * (1 - draws.randrange(11) / 100),
        lambda: draws.uniform(-1, 1) * 10.0 ** draws.randint(-6, 22),
        lambda: round(draws.uniform(-1e9, 1e9), draws.randint(0, 7)),
        lambda: math.nextafter(draws.choice([1e-4, 1e9, 1e20, 0.0]), draws.choice([-1, math.inf])),
        lambda: struct.unpack("d", struct.pack("Q", draws.randrange(0x7F00 << 48)))[0] * draws.choice([1, -1]),
    ]
    groups = [[draws.choice(makers)() for _ in range(draws.randint(1, 4))] for _ in range(500)]
    groups += [[*numbers, -max(numbers)] for numbers in groups]
    rows = [{"k": k, "x": x} for k, numbers in enumerate(groups) for x in numbers]
    exact = [sum(Fraction(repr(x)) for x in numbers) for numbers in groups]
    assert list(out_of("aggregator", of_x("sum", "avg", group_by="k"), kind(rows))) == [
        {"k": k, "sum": float(total), "avg": float(total / len(groups[k]))} for k, total in enumerate(exact)
    ]


@pytest.mark.parametrize(
    ("numbers", "total", "average"),
    [
        ([0.1, 0.2, -0.3], 0.0, 0.0),
        ([0.1, 0.2, 0.3], 0.6, 0.2),
        ([1e300, 1e-300, -1e300, 0.0], 1e-300, 2.5e-301),
        ([1.5e308, 1.5e308], math.inf, 1.5e308),
        ([1.0, -math.inf], -math.inf, -math.inf),
        ([math.inf, -math.inf], math.nan, math.nan),
        ([2**63 - 1, 2**63 - 1], 2**64 - 2, 2.0**63),
        ([Decimal("-0.10"), Decimal("-0.25")], Decimal("-0.35"), -0.175),
    ],
)
def test_totals_are_as_on_paper(out_of, kind, numbers, total, average):
    figures = out_of("aggregator", of_x("sum", "avg"), kind([{"x": x} for x in numbers]))
    assert repr(figures) == repr({"sum": total, "avg": average})


def test_many_threads_change_neither_totals_nor_order(out_of):
    count = 500_000
    rows = Table.from_arrow(pa.table({"x": [0.01] * count, "n": range(count)}))
    config = of_x("sum")
    config["aggregations"] += [{"field": "n", "function": name} for name in ("first", "last", "collect")]
    expected = {"sum": 5000, "first_n": 0, "last_n": count - 1, "collect_n": list(range(count))}
    assert out_of("aggregator", config, rows) == expected


def test_a_group_of_a_table_whose_integer_sum_passes_64_bits_is_refused(error_of):
    rows = Table.from_records([{"k": 1, "x": 2**62}] * 2)
    assert 'a sum of "x" does not fit in 64 bits' in error_of("aggregator", of_x("sum", group_by="k"), rows)


def test_nulls_are_ignored(out_of, kind):
    figures = out_of("aggregator", of_x(*FUNCTIONS), kind([{"x": x} for x in (None, 4, 1, 4, 3, None)]))
    assert list(figures.values()) == [4, 3, 12, 3, 1, 4, 4, 3, [4, 1, 4, 3], "4, 1, 4, 3"]


@pytest.mark.parametrize("rows", [[], [{"x": None}]])
def test_figures_of_no_values(out_of, kind, rows):
    figures = out_of("aggregator", of_x(*FUNCTIONS), kind(rows))
    assert figures == dict.fromkeys(FUNCTIONS) | {"count": 0, "count_distinct": 0, "sum": 0, "collect": []}


def test_groups_are_sorted_with_null_last_and_1_is_1_point_0(out_of, kind):
    rows = [{"k": None}, {"k": 2}, {"k": 1.0}, {}, {"k": 1}]
    assert out_of("aggregator", {"group_by": "k", "aggregations": [{"function": "count"}]}, kind(rows)) == [
        {"k": 1, "count": 2},
        {"k": 2, "count": 1},
        {"k": None, "count": 2},
    ]


def test_true_is_not_1_as_a_key(error_of, kind):
    error = error_of("aggregator", of_x("count", group_by="x"), kind([{"x": 1}, {"x": True}]))
    assert 'cannot group by "x": row 2 has a boolean true' in error


@pytest.mark.parametrize("names", [("id", "name"), ("id", "ID")])
def test_without_a_field_whole_rows_are_taken(out_of, kind, names):
    rows = [dict(zip(names, cells, strict=True)) for cells in [(1, "a"), (2, None)]]
    config = {"aggregations": [{"function": name} for name in ("first", "last", "collect")]}
    assert out_of("aggregator", config, kind(rows)) == {"first": rows[0], "last": rows[1], "collect": rows}


def test_summing_text_shows_the_value_that_is_no_number(error_of, kind):
    error = error_of("aggregator", of_x("sum"), kind([{"x": "17"}, {"x": "n/a"}]))
    assert 'cannot sum "x": row 2 has text "n/a"' in error


@pytest.mark.parametrize(
    "config", [of_x("count", group_by="xx"), {"aggregations": [{"function": "max", "field": "xx"}]}]
)
def test_a_misspelt_field_suggests_the_nearest(error_of, kind, config):
    assert 'did you mean "x"?' in error_of("aggregator", config, kind([{"x": 1}]))


def test_two_columns_of_one_name_are_refused(error_of):
    assert '2 columns the name "sum"' in error_of("aggregator", of_x("sum", group_by="sum"), [])


def test_a_sum_needs_a_field(error_of):
    assert 'needs a "field"' in error_of("aggregator", {"aggregations": [{"function": "sum"}]}, [])


def test_keys_and_picked_values_keep_their_zone_and_metadata(out_of, tagged):
    config = {"group_by": "n", "aggregations": [{"field": "at", "function": "max", "alias": "at"}]}
    assert out_of("aggregator", config, tagged).columns == tagged.columns[:2]


def test_a_late_word_in_a_file_fails_the_aggregator_and_names_its_row(run_flow, tmp_path):
    (tmp_path / "sales.csv").write_text("shop,x\n" + "a,1\n" * 100_000 + "a,tbd\n")
    run = run_flow(
        """
        steps:
          sales: {type: file_reader, config: {path: sales.csv}}
          totals: {type: aggregator, from: sales, config: {group_by: shop, aggregations: [{function: sum, field: x}]}}
          save: {type: file_writer, from: totals, config: {path: totals.csv}}
        """
    )
    assert run.error.step == "totals"
    assert 'row 100001 has text "tbd"' in run.error.message
