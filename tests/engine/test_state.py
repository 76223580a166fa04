import asyncio
import json

import pytest

import levada
from levada.node import Context, Node, Rows
from levada.sdk.engines import current_store

pytestmark = pytest.mark.usefixtures("either_store")

POLL = """
    state:
      since: {initial: 0, next: "{{ max([row.id for row in new]) }}"}
    steps:
      new: {type: data_filter, from: "{{ trigger.rows }}", config: {condition: record.id > state.since}}
      send: {type: probe, from: new, config: {seconds: 0.01, fail_times: "{{ default(trigger.fails, 0) }}"}, %s}
    output: "{{ [row.id for row in new] }}"
"""
ROWS = {"rows": [{"id": 1}, {"id": 2}]}


def test_state_moves_on_with_success_and_null_keeps_it(run_flow):
    outputs = [run_flow(POLL % "", given).output for given in (ROWS, ROWS, {"rows": [{"id": 2}, {"id": 3}]})]
    assert outputs == [[1, 2], [], [3]]


def test_state_stays_if_the_run_fails_and_moves_when_it_is_resumed(run_flow, events):
    run = run_flow(POLL % "", ROWS | {"fails": 1})
    assert levada.resume(run.id).output == [1, 2]
    assert run_flow(POLL % "", ROWS).output == []


def test_state_stays_if_a_step_that_took_the_rows_failed_though_the_run_did_not(run_flow, events):
    assert run_flow(POLL % "on_error: continue", ROWS | {"fails": 1}).status == "succeeded"
    assert run_flow(POLL % "on_error: continue", ROWS).output == [1, 2]


def test_an_old_run_that_is_resumed_does_not_turn_the_state_back(run_flow, events):
    old = run_flow(POLL % "", ROWS | {"fails": 1})
    run_flow(POLL % "", {"rows": [{"id": 9}]})
    assert levada.resume(old.id).status == "succeeded"
    assert run_flow(POLL % "", {"rows": [{"id": 9}]}).output == []


def test_runs_of_a_flow_with_state_take_turns(write_flow):
    flow = levada.load(write_flow(POLL % ""))

    async def together():
        return await asyncio.gather(*(flow.arun(ROWS) for _ in range(4)))

    assert [run.output for run in asyncio.run(together())] == [[1, 2], [], [], []]


def test_two_files_of_one_name_keep_their_state_apart(write_flow, tmp_path):
    (tmp_path / "other").mkdir()
    paths = [write_flow(POLL % ""), write_flow(POLL % "", "other/flow.yaml")]
    assert [levada.load(path).run(ROWS).output for path in paths] == [[1, 2], [1, 2]]


def test_the_commands_show_set_and_reset(cli, write_flow):
    path = write_flow("state: {n: {initial: 0, next: '{{ state.n + 1 }}'}}\nsteps: {}")
    cli("state", "set", path, "n", "-5")
    cli("run", path)
    assert json.loads(cli("state", "show", "flow").stdout) == {"n": -4}
    assert cli("state", "set", path, "m", "1").returncode == 2
    cli("state", "reset", path)
    assert json.loads(cli("state", "show", path).stdout) == {"n": 0}


def test_on_failure_gets_the_error_and_the_run_stays_failed(run_flow, events):
    run = run_flow("""
        steps:
          bad: {type: probe, config: {name: bad, fail_times: 1}}
        on_failure:
          steps:
            tell: {type: probe, config: {name: "{{ trigger.step }}: {{ trigger.message }}", fail_times: 1}}
    """)
    assert (run.error.step, events[-1]) == ("bad", "start bad: bad broke")


class Seen(Node, type="test_seen", effect="pure"):
    """Keeps all the rows that it was ever given, as a table."""

    @classmethod
    def keeps_state(cls, config):
        return True

    def run(self, rows: Rows, context: Context):
        table = levada.Table.from_records([*(context.kept or ()), *rows])
        table.spool()
        context.keep(table)
        return len(table)


def test_a_table_that_a_step_keeps_outlasts_its_run(run_flow, cli, home, events):
    flow = """
        steps:
          seen: {type: test_seen, from: "{{ trigger.rows }}"}
          send: {type: probe, from: seen, config: {fail_times: "{{ default(trigger.fails, 0) }}"}, on_error: continue}
        output: "{{ seen }}"
    """
    assert [run_flow(flow, given).output for given in (ROWS, ROWS | {"fails": 9}, ROWS)] == [2, 4, 4]
    cli("runs", "prune", "--older-than", "0")
    assert run_flow(flow, ROWS).output == 6
    assert len(list(current_store().files.glob("state/*/*"))) == 2


@pytest.mark.parametrize(
    "step",
    [
        "{type: loop, from: new, config: {continue_on_error: true, body_expression: item.id / 0}}",
        "{type: loop, from: new, config: {continue_on_error: true}, steps: {x: {type: noop, when: 1 / 0}}}",
        "{type: loop, from: new, steps: {x: {type: noop, when: 1 / 0, on_error: continue}}}",
        "{type: subflow, from: new, config: {flow_id: child}}",
    ],
)
def test_state_stays_if_a_failure_deep_within_was_passed_over(run_flow, write_flow, step):
    write_flow("steps: {x: {type: noop, when: 1 / 0, on_error: continue}}", "child.yaml")
    flow = (POLL % "").replace("    output:", f"      more: {step}\n    output:")
    assert [run_flow(flow, ROWS).output for _ in range(2)] == [[1, 2], [1, 2]]
