import pytest

from levada.data import query
from levada.node import Data, FilePath, Node

READ = "rows: {type: file_reader, config: {path: a.csv}}"
RATIO = "ratio: {type: column_mapper, from: rows, config: {mappings: [{target: r, expression: record.a / record.b}]}"


class Meddle(Node, type="test_meddle", effect="pure"):
    """Changes a file behind the engine's back."""

    path: FilePath

    def run(self, data: Data) -> Data:
        self.path.path.write_text("a,b\n7,7\n")
        return data


@pytest.fixture
def run_steps(run_flow, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n6,3\n1,0\n8,2\n")
    return lambda *steps, output=None: run_flow(
        "steps:\n" + "".join(f"  {step}\n" for step in (READ, *steps)) + f"output: '{{{{ {output} }}}}'" * bool(output)
    )


def test_adjacent_table_steps_are_one_query(run_steps, monkeypatch):
    queries = []
    real = query.run
    monkeypatch.setattr(query, "run", lambda *arguments: queries.append(1) or real(*arguments))
    run = run_steps(
        "some: {type: data_filter, from: rows, config: {condition: record.b > 0}}",
        "same: {type: noop, from: some}",
        "total: {type: aggregator, from: same, config: {group_by: b, aggregations: [{field: a, function: sum}]}}",
        "save: {type: file_writer, from: total, config: {path: b.parquet}}",
        output="save.rows",
    )
    assert (run.output, set(run.steps.values()), len(queries)) == (2, {"succeeded"}, 1)


def test_a_failure_belongs_to_its_cause_and_not_to_the_readers_policy(run_steps, tmp_path):
    (tmp_path / "b.csv").write_text("old\n")
    run = run_steps(RATIO + "}", "save: {type: file_writer, from: ratio, config: {path: b.csv}, on_error: continue}")
    assert (run.error.step, run.steps["save"]) == ("ratio", "cancelled")
    assert (tmp_path / "b.csv").read_text() == "old\n"


def test_a_step_with_a_policy_computes_its_own_rows(run_steps):
    run = run_steps(
        RATIO + "}",
        "save: {type: file_writer, from: ratio, config: {path: b.csv}}",
        "caught: {type: noop, from: ratio.error}",
        output="caught.step",
    )
    assert (run.output, run.steps["save"]) == ("ratio", "skipped")


@pytest.mark.parametrize("reader", ["x: {type: noop}", "x: {type: noop, from: ratio, when: false}"])
def test_a_table_that_nothing_reads_is_still_computed(run_steps, reader):
    assert run_steps(RATIO + "}", reader).error.step == "ratio"


@pytest.mark.parametrize("edge", ["after", "from"])
def test_nothing_follows_a_table_whose_rows_fail(run_steps, events, edge):
    run = run_steps(
        RATIO + "}",
        "also: {type: limit, from: ratio, config: {count: 9}}",
        f"between: {{type: set, {edge}: ratio, config: {{values: {{}}}}}}",
        "tell: {type: probe, after: between, config: {writes: true}}",
    )
    assert (run.error.step, events) == ("ratio", [])


def test_a_file_that_changes_under_a_run_fails_its_reader(run_steps):
    run = run_steps("meddle: {type: test_meddle, from: rows, config: {path: a.csv}}", output="meddle")
    assert (run.error.step, run.error.code) == ("rows", "source_changed")


def test_a_write_that_replaces_its_source_does_not_change_what_others_read(run_steps, tmp_path):
    run = run_steps(
        "some: {type: limit, from: rows, config: {count: 1}}",
        "save: {type: file_writer, from: some, config: {path: a.csv}}",
        "all: {type: noop, from: rows, after: save}",
        output="[r.a for r in all]",
    )
    assert (run.output, (tmp_path / "a.csv").read_text()) == ([6, 1, 8], "a,b\n6,3\n")


def test_a_table_in_the_output_outlasts_its_file(run_steps, tmp_path):
    run = run_steps(output="rows")
    (tmp_path / "a.csv").unlink()
    assert run.output == [{"a": 6, "b": 3}, {"a": 1, "b": 0}, {"a": 8, "b": 2}]


def test_a_table_in_a_setting_is_its_list_of_records(run_steps):
    run = run_steps("held: {type: set, config: {values: {all: '{{ rows }}'}}}", output="held.all")
    assert type(run.output) is list
    assert len(run.output) == 3
