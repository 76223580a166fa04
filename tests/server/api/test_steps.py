import pytest

FLOW = """
    steps:
      rows: {type: file_reader, config: {path: rows.csv}}
      big: {type: data_filter, from: rows, config: {condition: record.n >= 100}}
      each:
        type: loop
        from: "{{ trigger.names }}"
        steps:
          name: {type: set, config: {values: {name: "{{ item }}"}}}
          copy: {type: noop, from: name}
          outer: {type: noop, from: big}
          own: {type: noop, from: item}
      stop: {type: stop_and_error, after: each, config: {error_message: enough}}
      never: {type: noop, after: stop}
    on_failure:
      steps: {tell: {type: noop, from: "{{ trigger.message }}"}}
"""


@pytest.fixture
def step(serve, start):
    server = serve({"flow.yaml": FLOW, "rows.csv": "n\n" + "\n".join(map(str, range(300)))})
    run_id = server.wait_for(start(server, "flow", {"names": ["a", "b", "c"]}), "failed")["run_id"]
    return lambda path: server.call("GET", f"/runs/{run_id}/steps/{path}").json


def test_a_spooled_table_is_paged_and_one_that_was_not_says_so(step):
    big = step("big?offset=10&limit=2")
    page = {"value": [{"n": 110}, {"n": 111}], "total": 200, "columns": [{"name": "n", "type": "BIGINT"}]}
    assert big["outputs"]["out"] == {"kind": "table", **page}
    assert big["inputs"]["in"]["kind"] == "not_kept"
    assert "never spooled" in step("rows")["outputs"]["out"]["reason"]


def test_inputs_follow_from_the_steps_that_feed_it_in_finished_iterations_too(step):
    assert step("each?offset=2")["inputs"] == {"in": {"kind": "list", "value": ["c"], "total": 3}}
    assert step("each/1/copy")["inputs"] == {"in": {"kind": "value", "value": {"name": "b"}}}
    assert step("each/2/outer")["inputs"]["in"]["total"] == 200
    assert "item" in step("each/0/own")["inputs"]["in"]["reason"]
    assert step("on_failure.0.tell")["inputs"]["in"]["value"] == "enough"


def test_steps_that_failed_never_ran_or_do_not_exist(step):
    stop, never = step("stop"), step("never")
    assert (stop["status"], stop["attempts"], stop["error"]["message"]) == ("failed", 1, "enough")
    assert stop["started_at"] <= stop["ended_at"]
    assert (never["status"], never["started_at"], never["outputs"]) == ("pending", None, {})
    assert 'did you mean "stop"' in step("stpo")["error"]["message"]
