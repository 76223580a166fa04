import json
import os
import pty
import subprocess
import sys
import time

import pytest

import levada

APPROVAL = """
    steps:
      ask:
        type: human_approval
        from: trigger
        config: {approval_message: "Ship {{order}}?", timeout_hours: "{{ data.hours }}"}
      ship: {type: noop, from: ask.approved}
      refuse: {type: noop, from: ask.rejected}
      chase: {type: noop, from: ask.timed_out}
    output: "{{ ask }}"
"""
ORDER = {"order": 9, "hours": 1}


def taken(run):
    return [name for name in ("ship", "refuse", "chase") if run.steps[name] == "succeeded"]


@pytest.mark.parametrize("config", [{}, {"amount": 2}, {"delay_seconds": 1, "unit": "days"}, {"delay_seconds": None}])
def test_a_wait_must_say_how_long(config):
    assert levada.run_node("wait", config).error_type == "invalid_config"


def test_a_table_that_crosses_a_wait_does_not_change_with_its_file(run_flow, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    run = run_flow("""
        steps:
          rows: {type: file_reader, config: {path: a.csv}}
          ask: {type: human_approval}
          later: {type: noop, from: rows, after: ask.approved}
        output: "{{ later }}"
    """)
    (tmp_path / "a.csv").unlink()
    levada.approve(run.id, "ask")
    assert levada.resume(run.id).output == [{"n": 1}]


@pytest.mark.parametrize(("reject", "step", "decision"), [(False, "ship", "approved"), (True, "refuse", "rejected")])
def test_a_decision_takes_its_port(run_flow, reject, step, decision):
    run = run_flow(APPROVAL, ORDER)
    assert (run.status, run.steps["ask"], run.questions) == ("waiting", "waiting", [(run.id, "ask", "Ship 9?")])
    assert levada.resume(run.id).status == "waiting"

    levada.approve(run.id, "ask", reject=reject, by="ops", comment="seen")
    with pytest.raises(levada.Invalid, match="answered already"):
        levada.approve(run.id, "ask")
    run = levada.resume(run.id)
    assert taken(run) == [step]
    assert run.output | {"at": None} == {"decision": decision, "by": "ops", "comment": "seen", "at": None}


def test_an_answer_that_comes_too_late_is_refused(run_flow):
    run = run_flow(APPROVAL, ORDER | {"hours": 0.0001})
    time.sleep(max(0, run.resumes_at.timestamp() - time.time()) + 0.01)
    with pytest.raises(levada.Invalid, match="run out"):
        levada.approve(run.id, "ask")
    assert taken(levada.resume(run.id)) == ["chase"]


def test_other_work_is_done_before_the_run_is_left_to_wait(run_flow, events):
    run = run_flow("""
        steps:
          ask: {type: human_approval}
          nap: {type: wait, config: {delay_seconds: 0.05}}
          work: {type: probe, after: nap, config: {seconds: 0.05}}
    """)
    assert run.steps == {"ask": "waiting", "nap": "succeeded", "work": "succeeded"}


def test_each_iteration_asks_for_itself(run_flow):
    flow = """
        steps:
          each:
            type: loop
            from: trigger
            config: {concurrency: 2}
            steps: {ask: {type: human_approval}}
            output: "{{ ask.decision }}"
        output: "{{ each }}"
    """
    run = run_flow(flow, [1, 2])
    assert (run.steps, sorted(q.step for q in run.questions)) == ({"each": "waiting"}, ["each/0/ask", "each/1/ask"])
    assert levada.get_run(run.id).steps == run.steps
    with pytest.raises(levada.Invalid, match="each/"):
        levada.approve(run.id, "ask")
    levada.approve(run.id, "each/1/ask", reject=True)
    assert levada.resume(run.id).status == "waiting"
    levada.approve(run.id, "ask")
    assert levada.resume(run.id).output == ["approved", "rejected"]


def test_without_a_terminal_the_command_exits_3_and_says_how_to_answer(cli, write_flow):
    done = cli("run", write_flow(APPROVAL), "--json", "--input", json.dumps(ORDER))
    run_id = json.loads(done.stdout)["run_id"]
    assert (done.returncode, f"levada approve {run_id} ask" in done.stderr) == (3, True)
    assert cli("approve", run_id, "aks").returncode == 2
    assert cli("approve", run_id, "ask").returncode == 0
    assert json.loads(cli("resume", run_id, "--json").stdout)["steps"]["ship"] == "succeeded"


def test_on_a_terminal_the_command_asks(write_flow):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "levada", "run", write_flow(APPROVAL), "--json", "--input", json.dumps(ORDER)]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        shown = b""
        while b"Ship 9? [yes, no, later]" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"n\n")
        result = json.loads(process.stdout.read())
    os.close(ours)
    assert result["output"]["decision"] == "rejected"
