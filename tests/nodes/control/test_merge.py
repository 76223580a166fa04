from decimal import Decimal
from itertools import product

import pytest

import levada
from levada.data.table import Table


def merge(strategy, **inputs):
    return levada.run_node("merge", {"strategy": strategy}, inputs=inputs)


@pytest.mark.parametrize(("size", "picked", "inner"), [(1, "small", "skipped"), (50, "large", "succeeded")])
def test_a_merge_after_nested_branches_waits_for_the_live_arm(run_flow, size, picked, inner):
    flow = """
        steps:
          few: {type: conditional_branch, from: trigger, config: {condition: data < 10}}
          pause: {type: wait, from: few.true, config: {delay_seconds: 20ms}}
          small: {type: set, after: pause, config: {values: {is: small}}}
          many: {type: conditional_branch, from: few.false, config: {condition: data > 100}}
          huge: {type: set, after: many.true, config: {values: {is: huge}}}
          large: {type: set, after: many.false, config: {values: {is: large}}}
          inner: {type: merge, from: [huge, large], config: {strategy: first}}
          outer: {type: merge, from: [inner, small]}
        output: "{{ outer }}"
    """
    run = run_flow(flow, size)
    live = "small" if inner == "skipped" else "inner"
    assert (run.output, run.steps["inner"]) == ({"inner": None, "small": None, live: {"is": picked}}, inner)


def test_first_follows_the_order_of_from_and_an_empty_list_is_data(run_flow):
    run = run_flow("""
        steps:
          slow: {type: wait, from: "{{ [] }}", config: {delay_seconds: 20ms}}
          fast: {type: noop, from: "{{ [1] }}"}
          pick: {type: merge, from: [slow, fast], config: {strategy: first}}
        output: "{{ pick }}"
    """)
    assert run.output == []


def test_one_input_is_refused():
    assert "two or more inputs" in merge("concat", a=[1]).error


@pytest.mark.parametrize(("strategy", "odd"), [("concat", None), ("zip", None), ("deep_merge", [1])])
def test_an_input_that_does_not_suit_the_strategy_is_named(strategy, odd):
    assert 'the input "b"' in merge(strategy, a={"n": 1}, b=odd).error


def test_deep_merge_replaces_lists_and_leaves_its_inputs_alone():
    usual = {"mail": {"to": ["ana"], "cc": "bo", "html": True}}
    merged = merge("deep_merge", a=usual, b={"mail": {"to": ["eva"], "cc": None}}).outputs["out"]
    assert merged == {"mail": {"to": ["eva"], "cc": None, "html": True}}
    assert usual == {"mail": {"to": ["ana"], "cc": "bo", "html": True}}


def test_zip_pads_the_shorter_input():
    assert merge("zip", a=[], b=Table.from_records([{"n": 1}])).outputs["out"] == [[None, {"n": 1}]]


VALUES = [3, 2**53 + 1, 0.5, Decimal("1.25"), "3", None, True, {"k": [1]}]


def test_concat_of_tables_has_the_values_of_concat_of_lists():
    for one, other in product(VALUES, repeat=2):
        a, b = [{"x": one, "a": 1}], [{"b": "z", "x": other}]
        joined = merge("concat", a=Table.from_records(a), b=b).outputs["out"]
        assert list(joined) == [{"x": one, "a": 1, "b": None}, {"x": other, "a": None, "b": "z"}]


def test_concat_keeps_the_columns_of_an_empty_table(tmp_path, run_flow):
    (tmp_path / "none.csv").write_text("id,note\n")
    run = run_flow("""
        steps:
          none: {type: file_reader, config: {path: none.csv}}
          all:
            type: merge
            from: [none, "{{ [] }}", "{{ {'id': 1} }}", "{{ {'id': 'x'} }}"]
            config: {strategy: concat}
        output: "{{ all }}"
    """)
    assert run.output == [{"id": 1, "note": None}, {"id": "x", "note": None}]


@pytest.mark.parametrize("late", ["2.5", "word", str(2**53 + 1)])
def test_concat_sees_a_type_that_widens_late_in_a_file(tmp_path, run_flow, late):
    (tmp_path / "a.csv").write_text("n\n" + "1\n" * 150_000 + late + "\n")
    run = run_flow("""
        steps:
          a: {type: file_reader, config: {path: a.csv}}
          all: {type: merge, from: [a, "{{ {'n': 0.5} }}"], config: {strategy: concat}}
        output: "{{ len(all) }} {{ all[-2].n }} {{ float(all[-1].n) }}"
    """)
    assert run.output.replace(".0 ", " ") == f"150002 {late} 0.5"


def test_concat_of_large_tables_keeps_their_order(tmp_path, run_flow):
    (tmp_path / "n.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(300_000)))
    run = run_flow("""
        steps:
          read: {type: file_reader, config: {path: n.csv}}
          high: {type: data_filter, from: read, config: {condition: record.n >= 1000}}
          all: {type: merge, from: [high, high.unmatched], config: {strategy: concat}}
          save: {type: file_writer, from: all, config: {path: all.csv}}
    """)
    run.raise_for_status()
    assert list(map(int, (tmp_path / "all.csv").read_text().split()[1:])) == [*range(1000, 300_000), *range(1000)]


def test_a_table_under_wait_for_all_outlives_its_file(tmp_path, run_flow):
    (tmp_path / "n.csv").write_text("n\n1\n2\n")
    run = run_flow("""
        steps:
          read: {type: file_reader, config: {path: n.csv}}
          both: {type: merge, from: {rows: read, label: "{{ 'old' }}"}}
          wipe: {type: file_writer, from: "{{ [{'n': 9}] }}", after: both, config: {path: n.csv}}
          kept: {type: limit, from: "{{ both.rows }}", after: wipe, config: {count: 1}}
        output: ["{{ kept }}", "{{ both }}"]
    """)
    assert run.output == [[{"n": 1}], {"rows": [{"n": 1}, {"n": 2}], "label": "old"}]
