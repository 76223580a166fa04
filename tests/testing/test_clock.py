from datetime import UTC, datetime, timedelta

import pytest
from http_server import Reply, Server

from levada.testing import run_flow

START = datetime(2027, 3, 1, tzinfo=UTC)
ASK = "steps: {ask: {type: human_approval, config: {%s}}}\noutput: '{{ ask }}'"


def test_waits_side_by_side_end_in_their_order(write_flow):
    flow = write_flow(
        """
        steps:
          each:
            type: loop
            from: trigger
            config: {concurrency: 3}
            steps:
              pause: {type: wait, config: {amount: "{{ item }}", unit: days}}
              read: {type: loop, from: "{{ [0] }}", after: pause, config: {body_expression: now()}}
            output: "{{ read[0] }}"
        output: "{{ each }}"
        """
    )

    assert run_flow(flow, [3, 1, 2, 1], now=START).output == [START + timedelta(days) for days in (3, 1, 2, 2)]


@pytest.mark.parametrize(
    ("run_timeout", "step_timeout", "culprit"),
    [("2d", "9d", None), ("9d", "2d", "pause"), ("9d", "3d", "pause")],
)
def test_the_earliest_deadline_ends_a_wait(run_timeout, step_timeout, culprit, write_flow):
    step = f"{{type: wait, timeout: {step_timeout}, config: {{delay_seconds: 3d}}}}"

    run = run_flow(write_flow(f"timeout: {run_timeout}\nsteps: {{pause: {step}}}"))

    assert (run.error.step, run.error.code) == (culprit, "timeout")


def test_retry_pauses_pass_on_the_clock(write_flow):
    flow = write_flow("steps: {flaky: {type: noop, retry: {delay: 1h}}}\noutput: '{{ now() }}'")

    run = run_flow(flow, now=START, turns={"flaky": [{"fail": {}}, {"fail": {}}, {"out": 1}]})

    assert run.output == START + timedelta(hours=2)


def test_real_work_is_still_stopped_by_its_timeout(write_flow):
    with Server() as server:
        server.on("/slow", Reply(delay=5))
        flow = write_flow(f"steps: {{get: {{type: http_fetch, timeout: 50ms, config: {{url: '{server.url}/slow'}}}}}}")

        assert run_flow(flow).error.code == "timeout"


def test_an_answer_comes_before_the_timeout(write_flow):
    run = run_flow(
        write_flow(ASK % "timeout_hours: 1"), now=START, answers={"ask": {"decision": "rejected", "by": "me"}}
    )

    assert run.output == {"decision": "rejected", "by": "me", "at": START, "comment": None}


def test_a_question_without_answer_or_timeout_leaves_the_run_waiting(judge):
    assert judge(ASK % "", "{expect: {status: waiting, steps: {ask: waiting}}}") == []
    assert '"answers"' in judge(ASK % "", "{}")[0]


@pytest.mark.parametrize(("is_awaited", "status"), [(True, "waiting"), (False, "succeeded")])
def test_a_child_that_asks_for_ever_does_not_hold_the_test(is_awaited, status, write_flow):
    write_flow(ASK % "", "child.yaml")
    flow = write_flow(
        f"""
        steps:
          call: {{type: subflow, config: {{flow_id: child, wait_for_completion: {is_awaited}}}}}
          pause: {{type: wait, after: call, config: {{delay_seconds: 1d}}}}
        """
    )

    assert run_flow(flow).status == status


def test_children_that_queue_behind_a_wait_take_no_real_time(write_flow):
    write_flow("concurrency: 1\nsteps: {pause: {type: wait, config: {delay_seconds: 1d}}}", "child.yaml")
    flow = write_flow(
        """
        steps:
          one: {type: subflow, config: {flow_id: child}}
          two: {type: subflow, config: {flow_id: child}}
        output: "{{ now() }}"
        """
    )

    assert run_flow(flow, now=START).output == START + timedelta(days=2)
