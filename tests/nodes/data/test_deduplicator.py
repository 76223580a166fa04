import math
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

import levada
from levada.data.table import Table

STRATEGIES = ["keep_first", "keep_last", "merge"]


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(15):
        rows = draws.rows(a=draws.kind(), b=draws.choice(["boolean", "mixed", "null"]), c=draws.kind())
        config = {"key_columns": draws.sample("abc", draws.randint(0, 2)), "strategy": draws.choice(STRATEGIES)}
        assert_kinds_agree("deduplicator", config, rows)


@pytest.mark.parametrize(
    ("strategy", "kept", "others"),
    [("keep_first", [0, 1, 3], [2, 4]), ("keep_last", [2, 3, 4], [0, 1]), ("merge", [2, 4, 3], [2, 4])],
)
def test_each_strategy_keeps_the_order(kind, strategy, kept, others):
    rows = kind([{"k": k, "n": n} for n, k in enumerate(["b", None, "b", "a", None])])
    ports = levada.run_node("deduplicator", {"key_columns": "k", "strategy": strategy}, rows).outputs
    assert [[row["n"] for row in ports[port]] for port in ("out", "duplicates")] == [kept, others]


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ([1, 1.0, Decimal("1.00")], 1),
        ([1, "1", True], 3),
        ([0.0, -0.0, math.nan, math.nan], 2),
        ([2**53, 2**53 + 1], 2),
        ([{"a": 1, "b": None}, {"a": 1}, {"a": 2}], 2),
        ([["a", "b"], ["ab"], ["b", "a"], ["a", "b"]], 3),
    ],
)
def test_keys_are_equal_by_value(out_of, kind, keys, count):
    assert len(out_of("deduplicator", {}, kind([{"k": key} for key in keys]))) == count


def test_order_holds_on_many_threads(out_of):
    rows = Table.from_arrow(pa.table({"n": range(300_000), "k": [n * 7919 % 100_000 for n in range(300_000)]}))
    out = out_of("deduplicator", {"key_columns": "k", "strategy": "keep_last"}, rows)
    assert pa.table(out)["n"].to_pylist() == list(range(200_000, 300_000))


@pytest.mark.parametrize(("last", "kept"), [("007,1", {"k": "007", "n": 1}), ("100,007", {"k": 100, "n": "007"})])
def test_a_late_cell_that_changes_a_columns_type_keeps_the_right_rows(write_flow, tmp_path, last, kept):
    path = tmp_path / "late.csv"
    path.write_text("k,n\n" + "".join(f"{n // 300},{n}\n" for n in range(30_000)) + f"\n{last}\n")
    flow = write_flow(
        """
        steps:
          rows: {type: file_reader, config: {path: "{{ trigger.path }}"}}
          once: {type: deduplicator, from: rows, config: {key_columns: k}}
        output: "{{ list(once) }}"
        """
    )
    *firsts, final = levada.load(flow).run({"path": str(path)}).output
    assert [int(row["n"]) for row in firsts] == list(range(0, 30_000, 300))
    assert final == kept


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_columns_keep_their_types_and_metadata(out_of, tagged, strategy):
    assert out_of("deduplicator", {"strategy": strategy}, tagged).columns == tagged.columns


def test_a_misspelt_key_suggests_the_nearest(error_of, kind):
    assert 'did you mean "email"?' in error_of("deduplicator", {"key_columns": "emial"}, kind([{"email": 1}]))


@pytest.fixture
def run_on(write_flow):
    flow = levada.load(
        write_flow(
            """
            steps:
              new:
                type: deduplicator
                from: "{{ trigger.rows }}"
                config: {across_runs: true, key_columns: "{{ trigger.keys }}", strategy: "{{ trigger.strategy }}"}
              stop: {type: stop_and_error, after: new, when: trigger.fails, config: {error_message: stopped}}
            output: {out: "{{ list(new) }}", duplicates: "{{ list(ports.new.duplicates) }}"}
            """
        )
    )

    def run(rows, keys=(), strategy="keep_first", fails=False):
        run = flow.run({"rows": rows, "keys": list(keys), "strategy": strategy, "fails": fails})
        assert run.status == ("failed" if fails else "succeeded"), run.error
        return run.output

    return run


def numbers(*ns):
    return [{"n": n} for n in ns]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_keys_of_earlier_runs_are_duplicates(run_on, kind, strategy):
    assert run_on(kind(numbers(1, 2)), strategy=strategy)["out"] == numbers(1, 2)
    assert run_on(kind([]), strategy=strategy) == {"out": [], "duplicates": []}
    assert run_on(kind(numbers(3, 3, 2)), strategy=strategy) == {"out": numbers(3), "duplicates": numbers(3, 2)}


def test_a_failed_run_remembers_nothing(run_on, kind):
    run_on(kind(numbers(1)), fails=True)
    assert run_on(kind(numbers(1)))["out"] == numbers(1)


def test_no_key_is_lost_as_the_runs_add_up(run_on, kind):
    for n in range(12):
        assert run_on(kind(numbers(*range(n + 1))))["out"] == numbers(n)


@pytest.mark.parametrize(
    "keys",
    [
        [0, -5, 100, 2**62],
        [0.1, -0.0, 100.0, 1e-7, -1.25e-5, 1e-4, 1e15, 1e16, -1.5e22, 1 / 3, 5e-324, math.inf, -math.inf, math.nan],
        [Decimal("0.00"), Decimal("-0.50"), Decimal("100.00"), Decimal(10**25)],
        ["", "é😀", "e\u0301", "a\0", "it's"],
        [True, False, None],
        [date(33, 1, 2), date(2026, 3, 4)],
        [datetime(1960, 1, 2, 3, 4, 5, 6)],
        [datetime(2026, 1, 2, tzinfo=UTC), datetime(2026, 1, 2, tzinfo=timezone(timedelta(hours=2)))],
        [[1, None], []],
        [1, "1", {"a": 1}],
    ],
)
def test_a_key_is_the_same_from_a_list_and_from_a_table(run_on, keys):
    rows = [{"k": key, "other": "x"} for key in keys]
    assert len(run_on(rows)["out"]) == len(keys)
    assert run_on(Table.from_records([{"other": "x", "added": None, "k": key} for key in keys]))["out"] == []


def test_a_number_is_remembered_whatever_its_columns_type(run_on):
    run_on(Table.from_records(numbers(1, 20)))
    assert run_on(Table.from_records(numbers(1.0, 2.5)))["out"] == numbers(2.5)
    assert run_on(Table.from_records(numbers(Decimal("2.50"), Decimal("20.00"))))["out"] == []


def test_keys_do_not_run_together(run_on, kind):
    run_on(kind([{"a": "x", "b": "yz"}, {"a": "q", "b": None}]), keys="ab")
    assert len(run_on(kind([{"a": "xy", "b": "z"}, {"a": None, "b": "q"}]), keys="ab")["out"]) == 2
