"""Several processes on one store."""

import signal

import pytest
from http_server import Reply
from recovery.driver import eventually
from recovery.flows import first_run, post, stored_runs

import levada
from levada.sdk.engines import current_store

pytestmark = pytest.mark.usefixtures("either_store")

GATED = f"steps: {{a: {post('a')}, gate: {post('gate', 'after: a')}, z: {post('z', 'after: gate')}}}"
PAUSE = "steps: {pause: {type: wait, config: {delay_seconds: 1h}}}"
CALL = "steps: {call: {type: subflow, from: trigger, config: {flow_id: child}}}"
COUNTING = f"""
    state: {{n: {{initial: 0, next: "{{{{ state.n + 1 }}}}"}}}}
    steps: {{gate: {post("gate")}, z: {post("z{{ state.n }}", "after: gate")}}}
"""


def statuses():
    return [run.status for run in stored_runs()]


def test_of_processes_that_resume_one_run_at_once_one_has_it(start_flow, start, server, gate):
    start_flow(GATED, kill_at="after STARTED a").wait()
    rivals = [start("resume", first_run().id) for _ in range(3)]
    eventually(lambda: [rival.code for rival in rivals].count(2) == 2)
    gate.set()
    assert sorted(rival.wait().code for rival in rivals) == [0, 2, 2]
    assert server.paths == ["/a", "/gate", "/z"]


def test_a_frozen_owner_is_not_replaced(start_flow, start, server, gate):
    owner = start_flow(GATED)
    server.wait_for(2)
    owner.send(signal.SIGSTOP)
    assert "another process" in start("resume", first_run().id).wait().stderr
    assert start("resume", "--all", "--json").wait().json == []
    gate.set()
    assert (owner.send(signal.SIGCONT).wait().code, server.paths) == (0, ["/a", "/gate", "/z"])


def test_an_owner_that_was_replaced_writes_no_more(start_flow, start, server, gate, home, either_store):
    old = start_flow(GATED)
    server.wait_for(2)
    old.send(signal.SIGSTOP)
    for lock in (home / "owners").iterdir():
        lock.unlink()
    if either_store == "postgres":
        others = "pg_stat_activity WHERE application_name = 'levada' AND pid != pg_backend_pid()"
        current_store().database.read(f"SELECT pg_terminate_backend(pid, 5000) FROM {others}")
    gate.set()
    assert start("resume", first_run().id).wait().code == 0
    assert old.send(signal.SIGCONT).wait().json["error"]["code"] == "not_owner"
    assert (server.paths.count("/z"), statuses()) == (1, ["succeeded"])


@pytest.mark.parametrize(
    ("endings", "code"),
    [([], 0), (["succeeded"] * 2, 0), (["succeeded", "waiting"], 3), (["failed", "waiting", "succeeded"], 1)],
)
def test_resume_all_exits_with_the_worst_ending(start_flow, start, server, endings, code):
    server.on("/bad", Reply(status=400))
    last = {"succeeded": post("z", "after: a"), "failed": post("bad", "after: a")}
    for ending in endings:
        step = last.get(ending, "{type: human_approval, after: a}")
        start_flow(f"steps: {{a: {post('a')}, z: {step}}}", kill_at="after STARTED a").wait()
    resumed = start("resume", "--all", "--json").wait()
    assert (resumed.code, [run["status"] for run in resumed.json], statuses()) == (code, endings, endings)


def test_resume_all_takes_a_child_up_through_its_parent(start_flow, start, write_flow, server):
    write_flow(f"steps: {{a: {post('a')}}}", "child.yaml")
    start_flow(CALL, kill_at="after child: STARTED a").wait()
    assert len(start("resume", "--all", "--json").wait().json) == 1
    assert (statuses(), server.paths) == (["succeeded"] * 2, ["/a"])


@pytest.mark.parametrize("has_owner", [True, False])
def test_a_cancel_from_another_process_reaches_child_runs(start_flow, start, write_flow, has_owner):
    write_flow(CALL.replace("child", "grandchild"), "child.yaml")
    write_flow(PAUSE, "grandchild.yaml")
    owner = start_flow(CALL).reach("child: PARKED pause")
    if not has_owner:
        owner.send(signal.SIGKILL).wait()
    assert start("runs", "cancel", first_run().id).wait().code == 0
    assert (owner.wait().code, statuses()) == (1 if has_owner else -signal.SIGKILL, ["cancelled"] * 3)
    assert first_run().steps == {"call": "cancelled"}


def test_a_cancel_outlasts_an_owner_that_dies_before_it_notices(start_flow, start, server, gate):
    owner = start_flow(GATED)
    server.wait_for(2)
    owner.send(signal.SIGSTOP)
    levada.cancel(first_run().id)
    owner.send(signal.SIGKILL).wait()
    gate.set()
    start("resume", "--all").wait()
    assert (statuses(), server.paths) == (["cancelled"], ["/a", "/gate"])


def test_a_cancel_stops_a_childs_write_that_a_failure_had_let_go_on(start_flow, write_flow, server, gate):
    server.on("/bad", lambda _: server.wait_for(2) or Reply(status=400))
    write_flow(f"steps: {{gate: {post('gate')}}}", "child.yaml")
    owner = start_flow(f"{CALL[:-1]}, bad: {post('bad')}}}").reach("ENDED bad")
    owner.send(signal.SIGINT).process.join(5)
    assert (owner.code, statuses()) == (1, ["cancelled"] * 2)


def test_a_cancel_leaves_a_run_that_has_ended_as_it_is(run_flow):
    levada.cancel(run_flow("steps: {}").id)
    assert statuses() == ["succeeded"]


def test_sigint_cancels_the_run_and_its_write(start_flow, server, gate):
    owner = start_flow(GATED)
    server.wait_for(2)
    assert owner.send(signal.SIGINT).wait().code == 1
    assert owner.json["steps"] == first_run().steps == {"a": "succeeded", "gate": "cancelled", "z": "pending"}
    assert statuses() == ["cancelled"]


@pytest.mark.parametrize("flow", [GATED, CALL], ids=["alone", "in a child"])
def test_sigterm_leaves_the_run_to_be_resumed(start_flow, start, write_flow, server, gate, flow):
    write_flow(GATED, "child.yaml")
    owner = start_flow(flow)
    server.wait_for(2)
    owner.send(signal.SIGTERM).wait()
    assert set(statuses()) == {"running"}
    gate.set()
    assert (start("resume", "--all").wait().code, server.paths) == (0, ["/a", "/gate", "/gate", "/z"])


def test_concurrency_holds_over_processes(start_flow, write_flow, server, gate):
    write_flow(f"concurrency: 2\nsteps: {{gate: {post('gate')}}}")
    owners = [start_flow().reach("BEGUN") for _ in range(4)]
    eventually(lambda: sum("queued behind" in owner.stderr for owner in owners) == 2)
    server.wait_for(2)
    assert statuses() == ["running", "running", "queued", "queued"]
    gate.set()
    assert [owner.wait().code for owner in owners] == [0] * 4


def test_runs_that_keep_state_take_turns_over_processes(start_flow, write_flow, server, gate):
    write_flow(COUNTING)
    owners = [start_flow() for _ in range(3)]
    eventually(lambda: len(statuses()) == 3)
    gate.set()
    assert [owner.wait().code for owner in owners] == [0] * 3
    assert server.paths == ["/gate", "/z0", "/gate", "/z1", "/gate", "/z2"]


@pytest.mark.parametrize("point", ["after BEGUN", "after STARTED gate"])
def test_a_run_behind_a_dead_owner_finishes_that_run_first(start_flow, server, point):
    start_flow(COUNTING, kill_at=point).wait()
    assert start_flow().wait().code == 0
    assert (statuses(), server.paths) == (["succeeded"] * 2, ["/gate", "/z0", "/gate", "/z1"])


def test_a_run_behind_one_that_waits_for_people_takes_it_up_once_for_each_answer(start_flow, start, write_flow):
    write_flow("steps: {one: {type: human_approval}, two: {type: human_approval, after: one}}", "child.yaml")
    assert start_flow(f"concurrency: 1\n{CALL}").wait().code == 3
    child = stored_runs()[1]
    second = start_flow().reach("child: PARKED one")
    levada.approve(child.id, "one")
    second.reach("child: PARKED two")
    levada.approve(child.id, "two")
    assert (second.wait().code, statuses()[:2]) == (3, ["succeeded"] * 2)
    assert sum("PARKED two" in event for event in second.events) <= 2


def test_a_run_whose_wait_was_cut_short_is_shown_as_running(start_flow, server, gate):
    pause = "{type: wait, timeout: 50ms, on_error: continue, config: {delay_seconds: 1h}}"
    start_flow(f"steps: {{pause: {pause}, gate: {post('gate', 'after: pause')}}}")
    server.wait_for(1)
    assert (first_run().status, first_run().resumes_at) == ("running", None)


def test_a_child_that_was_cancelled_without_an_owner_stays_cancelled(start_flow, start, write_flow, server):
    write_flow(GATED, "child.yaml")
    start_flow(CALL, kill_at="after child: STARTED a").wait()
    levada.cancel(stored_runs()[1].id)
    assert start("resume", "--all").wait().code == 1
    assert (statuses(), server.paths) == (["failed", "cancelled"], [])
    assert start("resume", first_run().id).wait().code == 0


def test_a_commit_waits_for_another_writer(start_flow, server, gate):
    owner = start_flow(GATED)
    server.wait_for(2)

    def hold_the_store(_):
        gate.set()
        owner.process.join(0.3)

    current_store().database.write(hold_the_store)
    assert (owner.wait().code, server.paths) == (0, ["/a", "/gate", "/z"])
