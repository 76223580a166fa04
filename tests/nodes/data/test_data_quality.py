from datetime import UTC, datetime, timedelta

import pytest

import levada
from levada.data.table import Table
from levada.problems import Invalid

CHECKS = [
    {"kind": "row_count", "min": 1, "max": 11},
    {"kind": "not_null", "columns": ["a", "b"]},
    {"kind": "unique", "columns": ["a"]},
    {"kind": "unique", "columns": ["a", "b"]},
    {"kind": "null_rate", "column": "a", "max": 0.25},
    {"kind": "allowed_values", "column": "a", "values": [1, "a", 0.1, "2026-01-02"]},
    {"kind": "regex", "column": "a", "pattern": "[0-9a-z]+"},
    {"kind": "range", "column": "a", "min": 0, "max": 1.5},
    {"kind": "range", "column": "a", "min": "2000-01-01"},
    {"kind": "freshness", "column": "a", "max_age": "1d"},
    {"kind": "distribution", "column": "a", "mean": {"min": 0}},
    {"kind": "distribution", "column": "b", "shares": {"a": {"max": 0.5}}},
]
NO_NULL_ID = {"kind": "not_null", "columns": ["id"]}


def ports(rows, *checks, on_failure="quarantine", **config):
    result = levada.run_node("data_quality", {"checks": list(checks), "on_failure": on_failure, **config}, rows)
    assert result.success, result.error
    return result.outputs


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(20):
        rows = draws.rows(a=draws.kind(), b="text")
        config = {
            "checks": draws.sample(CHECKS, 2),
            "on_failure": draws.choice(["error", "route", *["quarantine"] * 3]),
        }
        assert_kinds_agree("data_quality", config, rows)


@pytest.mark.parametrize(
    ("check", "values", "offenders"),
    [
        ({"kind": "not_null", "columns": "v"}, ["", None, "a"], [2]),
        ({"kind": "unique", "columns": "v"}, [7, None, 8, None, 7, 7], [5, 6]),
        ({"kind": "allowed_values", "column": "v", "values": ["a"]}, ["a", "A", None], [2]),
        ({"kind": "regex", "column": "v", "pattern": r"\d{2}"}, [12, 123, None], [2]),
        ({"kind": "range", "column": "v", "min": 0, "max": 5}, [0, 5, 5.5, -1, None, float("nan")], [3, 4, 6]),
        ({"kind": "range", "column": "v", "max": 10}, ["9", "n/a", "11"], [2, 3]),
        ({"kind": "range", "column": "v", "min": "2026-01-01"}, ["2026-01-01", "2025-12-31", "2026-13-01"], [2, 3]),
        ({"kind": "distribution", "column": "v", "mean": {"max": 2}}, ["1", "many", "3"], [2]),
    ],
)
def test_quarantine_holds_back_the_rows_that_the_report_names(kind, check, values, offenders):
    rows = [{"row": number, "v": value} for number, value in enumerate(values, 1)]
    found = ports(kind(rows), check)
    [entry] = found["report"]["checks"]
    assert [row["row"] for row in found["fail"]] == [example["row"] for example in entry["examples"]] == offenders
    assert [row["row"] for row in found["pass"]] == [row["row"] for row in rows if row["row"] not in offenders]
    assert entry["failed_rows"] == len(offenders)


@pytest.mark.parametrize(
    ("check", "observed", "passed"),
    [
        ({"kind": "row_count", "max": 3}, {"rows": 4}, False),
        ({"kind": "null_rate", "column": "v", "max": 0.5}, {"rate": 0.5}, True),
        ({"kind": "null_rate", "column": "v", "max": 0.4}, {"rate": 0.5}, False),
        ({"kind": "distribution", "column": "v", "mean": {"max": 0.15}}, {"mean": 0.15}, True),
        ({"kind": "distribution", "column": "v", "stddev": {"min": 1}}, {"stddev": 0.05}, False),
        ({"kind": "distribution", "column": "v", "shares": {"0.1": {"max": 0.4}}}, {"shares": {"0.1": 0.5}}, False),
    ],
)
def test_a_fault_of_the_whole_input_holds_back_every_row(kind, check, observed, passed):
    found = ports(kind([{"v": 0.1}, {"v": 0.2}, {"v": None}, {}]), check)
    assert found["report"]["checks"][0]["observed"] == observed
    assert ("pass" in found, len(found["fail"])) == (passed, 0 if passed else 4)


@pytest.mark.parametrize(("max_age", "passed"), [("3h", True), ("1h", False)])
def test_freshness_goes_by_the_newest_time(kind, max_age, passed):
    rows = [{"at": datetime.now(UTC) - timedelta(hours=hours)} for hours in (90, 2)]
    assert ports(kind(rows), {"kind": "freshness", "column": "at", "max_age": max_age})["report"]["passed"] is passed


@pytest.mark.parametrize(("ids", "live"), [([1, 2], {"out", "pass", "report"}), ([1, None], {"fail", "report"})])
def test_route_sends_all_rows_one_way(kind, ids, live):
    rows = [{"id": each} for each in ids]
    found = ports(kind(rows), NO_NULL_ID, on_failure="route")
    assert set(found) == live
    assert all(found[port] == rows for port in live - {"report"})


@pytest.mark.parametrize(("own", "default"), [({"severity": "warning"}, "error"), ({}, "warning")])
def test_a_warning_is_reported_and_holds_nothing_back(kind, own, default):
    found = ports(kind([{"id": None}]), NO_NULL_ID | own, on_failure="error", severity=default)
    assert (found["report"]["passed"], found["report"]["checks"][0]["passed"], len(found["out"])) == (True, False, 1)


def test_a_misspelt_column_does_not_pass(error_of, kind):
    checks = [{"kind": "regex", "column": "emial", "pattern": ".+@.+"}, {"kind": "unique", "columns": "emial"}]
    assert error_of("data_quality", {"checks": checks}, kind([{"email": "a"}])).count('did you mean "email"') == 2


@pytest.mark.parametrize(
    ("bounds", "said"), [({"min": 0}, "at least 0"), ({"min": 0, "max": 1.5}, "at least 0 and at most 1.5")]
)
def test_a_value_out_of_range_is_told_with_the_bounds(error_of, kind, bounds, said):
    checks = [{"kind": "range", "column": "a", **bounds}]
    assert f"a value that is not {said} in 1 of 1" in error_of("data_quality", {"checks": checks}, kind([{"a": -1}]))


def test_the_failure_carries_the_report(run_flow):
    run = run_flow(
        """
        steps:
          dq: {type: data_quality, from: trigger, config: {checks: [{kind: unique, columns: id}]}}
          told: {type: noop, from: dq.error}
        output: "{{ told.output.checks[0].examples }}"
        """,
        [{"id": 4}, {"id": 4}],
    )
    assert run.output == [{"row": 2, "value": 4}]


def test_the_rows_that_leave_are_those_that_were_checked(run_flow, tmp_path):
    (tmp_path / "n.jsonl").write_text('{"n": 1}\n' * 300)
    run = run_flow(
        """
        steps:
          read: {type: file_reader, config: {path: n.jsonl}}
          drawn: {type: column_mapper, from: read, config: {mappings: [{target: r, expression: random()}]}}
          dq:
            type: data_quality
            from: drawn
            config: {on_failure: quarantine, checks: [{kind: range, column: r, max: 0.5}]}
        output: "{{ [max(row.r for row in dq) <= 0.5, len(dq) + ports.dq.report.checks[0].failed_rows] }}"
        """
    )
    assert run.output == [True, 300]


def test_a_long_table_is_split_in_order_and_examples_are_few():
    found = ports(
        Table.from_records([{"n": n, "k": n % 40_000} for n in range(70_000)]), {"kind": "unique", "columns": "k"}
    )
    assert [row["n"] for row in found["pass"]] == list(range(40_000))
    assert found["report"]["checks"][0]["examples"] == [{"row": 40_001 + k, "value": k} for k in range(5)]


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("kind: regex, column: a, pattern: '('", "RE2"),
        ("kind: range, column: a", '"min" or "max"'),
        ("kind: range, column: a, min: soon", "ISO times"),
        ("kind: range, column: a, min: 1, max: 2026-01-01", "same kind"),
        ("kind: row_count, min: 2, max: 1", "no greater"),
        ("kind: distribution, column: a", '"shares"'),
    ],
)
def test_a_check_that_makes_no_sense_is_found_before_the_run(write_flow, check, said):
    with pytest.raises(Invalid, match=said):
        levada.load(
            write_flow(f"steps: {{q: {{type: data_quality, from: trigger, config: {{checks: [{{{check}}}]}}}}}}")
        )
