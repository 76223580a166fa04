import os

import pytest
from recovery.flows import stored_runs

import levada
from levada.sdk.engines import current_store

pytestmark = pytest.mark.usefixtures("either_store")

READ = "steps: {rows: {type: file_reader, config: {path: a.csv}}}\noutput: '{{ rows }}'"
CALL = "call: {type: subflow, config: {flow_id: child}}"


@pytest.fixture(autouse=True)
def child(tmp_path, write_flow):
    (tmp_path / "a.csv").write_text("n\n1\n")
    write_flow(READ, "child.yaml")


@pytest.fixture
def prune(start):
    return lambda age="0s": start("runs", "prune", "--older-than", age).wait()


def test_pruning_removes_a_run_with_its_children_journals_and_files(run_flow, prune, home):
    run_flow(f"steps: {{{CALL}}}\noutput: '{{{{ call }}}}'")
    assert len(list(current_store().files.glob("runs/*/*.parquet"))) == 2
    prune()
    assert current_store().database.read("SELECT count(*) FROM journal") == [(0,)]
    assert (stored_runs(), list(current_store().files.glob("runs/*"))) == ([], [])


def test_pruning_keeps_a_young_run_and_its_files(run_flow, prune):
    run = run_flow(READ)
    prune("1h")
    assert levada.get_run(run.id).output == [{"n": 1}]


def test_pruning_keeps_a_waiting_run_and_its_ended_child(run_flow, prune):
    run = run_flow(f"steps: {{{CALL}, ask: {{type: human_approval, after: call}}}}\noutput: '{{{{ call }}}}'")
    prune()
    assert [each.status for each in stored_runs()] == ["waiting", "succeeded"]
    levada.approve(run.id, "ask")
    assert levada.resume(run.id).output == [{"n": 1}]


def test_pruning_removes_old_files_that_a_kill_left_without_a_run(prune, home):
    (current_store().files / "runs" / "0000000000001abcdef0123").mkdir(parents=True)
    (home / "owners").mkdir()
    (home / "owners" / "1-dead").touch()
    os.utime(home / "owners" / "1-dead", (0, 0))
    prune("30d")
    assert [*current_store().files.glob("runs/*"), *home.glob("owners/*")] == []
