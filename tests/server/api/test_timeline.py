from datetime import datetime

import pytest

FLOWS = {
    "retried.yaml": """
        steps:
          flaky: {type: shell_command, config: {command: "exit 1"}, retry: {attempts: 3, delay: 0.05}}
          never: {type: noop, after: flaky}
        on_failure:
          steps: {tell: {type: noop, from: trigger}}
    """,
    "long.yaml": """
        steps:
          each:
            type: loop
            from: trigger
            steps:
              same: {type: noop, from: item}
              rare: {type: noop, from: item, when: "item == 3"}
              late: {type: stop_and_error, when: "item == 900", on_error: continue}
              none: {type: noop, from: item, when: "item < 0"}
            output: "{{ same }}"
        output: "{{ each }}"
    """,
    "ask.yaml": """
        steps:
          each:
            type: loop
            from: "{{ ['a', 'b'] }}"
            steps: {ok: {type: human_approval, from: item, config: {approval_message: "Ship?"}}}
            output: "{{ ok }}"
    """,
    "keyed.yaml": """
        steps: {key: {type: set, config: {values: {key: "{{ secret('KEY') }}"}}}}
        on_failure:
          steps: {tell: {type: noop, from: trigger}}
    """,
}


@pytest.fixture
def server(serve):
    return serve(FLOWS)


def timeline_of(server, run_id, status):
    server.wait_for(run_id, status)
    timeline = server.call("GET", f"/runs/{run_id}/timeline").json
    return timeline | {"spans": {span["step"]: span for span in timeline["spans"]}}


def times_of(span):
    return [datetime.fromisoformat(each[key]) for each in span["attempts"] for key in ("started_at", "ended_at")]


def test_each_attempt_has_its_own_times_with_the_pauses_between_them(server, start):
    timeline = timeline_of(server, start(server, "retried"), "failed")
    flaky = timeline["spans"]["flaky"]
    assert (flaky["attempt_count"], [each["status"] for each in flaky["attempts"]]) == (3, ["failed"] * 3)
    times = times_of(flaky)
    assert times == sorted(set(times))
    assert (times[2] - times[1]).total_seconds() > 0.04
    assert timeline["statuses"] == {"flaky": "failed", "on_failure/tell": "succeeded"}


def test_a_long_loop_is_cut_short_but_keeps_its_failure_and_all_its_statuses(server, start):
    run_id = start(server, "long", list(range(1000)))
    timeline = timeline_of(server, run_id, "succeeded")
    assert (len(timeline["spans"]), timeline["left_out"]) == (1 + 500 + 1, 4000 - 501)
    assert timeline["spans"]["each/900/late"]["status"] == "failed"
    within = {"same": "succeeded", "rare": "succeeded", "late": "failed", "none": "skipped"}
    assert timeline["statuses"] == {"each": "succeeded"} | {f"each/{name}": how for name, how in within.items()}


def test_input_and_output_are_paged_and_the_run_can_be_had_without_its_output(server, start):
    run_id = server.wait_for(start(server, "long", [5, 6, 7]))["run_id"]
    assert server.call("GET", f"/runs/{run_id}?output=false").json["output"] is None
    for part in ("input", "output"):
        page = server.call("GET", f"/runs/{run_id}/{part}?offset=1&limit=1").json
        assert page == {"kind": "list", "value": [6], "total": 3}


def test_a_step_that_waits_has_no_end_until_the_run_is_cancelled(server, start):
    run_id = start(server, "ask")
    timeline = timeline_of(server, run_id, "waiting")
    assert timeline["statuses"] == {"each": "waiting", "each/ok": "waiting"}
    assert [each["ended_at"] for each in timeline["spans"]["each/0/ok"]["attempts"]] == [None]
    server.call("POST", f"/runs/{run_id}/cancel")
    timeline = timeline_of(server, run_id, "cancelled")
    assert timeline["statuses"] == {"each": "cancelled", "each/ok": "cancelled"}
    assert len(times_of(timeline["spans"]["each/0/ok"])) == 2


def test_a_resume_is_another_attempt_and_outdates_the_failure_steps(server, start):
    run_id = server.wait_for(start(server, "keyed"), "failed")["run_id"]
    server.call("PUT", "/secrets/KEY", json={"value": "open-sesame"})
    server.call("POST", f"/runs/{run_id}/resume")
    timeline = timeline_of(server, run_id, "succeeded")
    assert [each["status"] for each in timeline["spans"]["key"]["attempts"]] == ["failed", "succeeded"]
    times = times_of(timeline["spans"]["key"])
    assert times == sorted(times)
    assert timeline["statuses"] == {"key": "succeeded"}
