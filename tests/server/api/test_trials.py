import json

import pytest

ROWS = {"type": "file_reader", "config": {"path": "rows.csv"}}
SAVE = {"type": "file_writer", "from": "rows", "config": {"path": "{{ trigger.name }}.csv"}}
STEPS = {"rows": ROWS, "save": SAVE}
FILES = {
    "flow.json": json.dumps({"steps": STEPS}),
    "child.yaml": "steps: {save: {type: file_writer, from: trigger, config: {path: child.csv}}}",
    "rows.csv": "n\n" + "\n".join(map(str, range(300))),
}


@pytest.fixture
def server(serve):
    return serve(FILES)


def tried(server, step, more=None, **keys):
    draft = {"file": "flow.json", "document": {"steps": STEPS | (more or {})} | keys.pop("flow", {})}
    keys = keys or {"input": {"name": "out"}}
    return server.call("POST", "/drafts/try", json=draft | {"step": step} | keys).json


def test_a_step_runs_with_what_is_upstream_whatever_is_wrong_elsewhere_and_leaves_no_run(server):
    big = {"type": "data_filter", "from": "rows", "config": {"condition": "record.n >= 100"}}
    reply = tried(server, "big", {"big": big, "unfinished": {"type": "nop"}})
    assert (reply["status"], reply["inputs"]["in"]["total"], reply["outputs"]["out"]["total"]) == (
        "succeeded",
        300,
        200,
    )
    assert reply["outputs"]["out"]["value"][0] == {"n": 100}
    assert b"run_id" not in server.call("GET", "/runs").body
    assert "nop" in tried(server, "unfinished", {"unfinished": {"type": "nop"}})["error"]["message"]
    assert 'did you mean "save"' in tried(server, "svae")["error"]["message"]


def test_no_write_fires_be_it_the_step_one_before_it_or_one_in_a_child_flow(server):
    reply = tried(server, "save")
    assert (reply["status"], reply["step"], reply["inputs"]["in"]["total"]) == ("held", "save", 300)
    assert reply["settings"]["path"].endswith("out.csv")
    more = {
        "save": SAVE | {"on_error": "continue"},
        "then": {"type": "noop", "from": "save"},
        "call": {"type": "subflow", "from": "rows", "config": {"flow_id": "child.yaml"}},
    }
    for step in ("then", "call"):
        reply = tried(server, step, more)
        assert (reply.get("status"), reply.get("step")) == ("held", "save"), reply
    assert sorted(file.name for file in server.folder.iterdir()) == sorted(FILES)


def test_the_settings_of_a_held_write_are_filled_and_masked(server):
    server.call("PUT", "/secrets/KEY", json={"value": "hunter2-hunter2"})
    config = {"url": f"{server.url}/{{{{ trigger.name }}}}", "headers": {"x-key": "{{ secret('KEY') }}"}}
    reply = tried(server, "post", {"post": {"type": "webhook_post", "from": "trigger", "config": config}})
    assert reply["settings"] == {"url": f"{server.url}/out", "headers": {"x-key": "***"}}


def test_a_run_gives_its_input_and_the_results_of_its_writes(server, start):
    run_id = server.wait_for(start(server, "flow", {"name": "real"}))["run_id"]
    (server.folder / "real.csv").unlink()
    note = {"type": "set", "config": {"values": {"text": "{{ trigger.name }} {{ save.rows }} {{ rows[2].n }}"}}}
    assert tried(server, "note", {"note": note}, run_id=run_id)["outputs"]["out"]["value"] == {"text": "real 300 2"}
    assert not (server.folder / "real.csv").exists()


def test_the_tables_that_a_run_kept_are_used_though_their_file_is_gone(server):
    started = server.call("POST", "/flows/flow/runs?keep_tables=true", json={"name": "real"})
    run_id = server.wait_for(started.json["run_id"])["run_id"]
    (server.folder / "rows.csv").unlink()
    assert tried(server, "save", run_id=run_id)["inputs"]["in"]["total"] == 300


def test_a_step_of_a_stream_gives_its_items_and_a_loader_is_held(server):
    more = {
        "items": {"type": "extractor", "config": {"code": "def extract():\n    yield from range(3)"}},
        "pairs": {"type": "bulker", "from": "items", "config": {"size": 2}},
        "load": {"type": "loader", "from": "pairs", "config": {"code": "def load(item):\n    print(item)"}},
    }
    assert tried(server, "pairs", more)["outputs"]["out"]["value"] == [[0, 1], [2]]
    assert tried(server, "load", more)["status"] == "held"


def test_a_step_in_a_loop_is_tried_on_the_first_item_that_reaches_it(server):
    body = {"same": {"type": "noop", "from": "item", "when": "item.n > 4"}}
    reply = tried(server, "each/same", {"each": {"type": "loop", "from": "rows", "steps": body}})
    assert (reply["step"], reply["outputs"]["out"]["value"]) == ("each/same", {"n": 5})


def test_a_trial_says_why_a_step_did_not_run(server):
    more = {
        "never": {"type": "noop", "when": "1 > 2"},
        "ok": {"type": "human_approval", "config": {"approval_message": "Go?"}},
        "asked": {"type": "noop", "after": "ok"},
        "stop": {"type": "stop_and_error", "config": {"error_message": "enough"}},
        "stopped": {"type": "noop", "after": "stop"},
    }
    replies = [tried(server, step, more) for step in ("never", "asked", "stopped", "stop")]
    expected = [("skipped", None), ("waiting", "ok"), ("failed", "stop"), ("failed", "stop")]
    assert [(reply["status"], reply["step"]) for reply in replies] == expected
    assert replies[2]["error"]["message"] == replies[3]["error"]["message"] == "enough"


def test_a_step_under_on_failure_takes_the_input_as_the_error(server):
    flow = {"on_failure": {"steps": {"tell": {"type": "noop", "from": "{{ trigger.message }}"}}}}
    reply = tried(server, "on_failure/tell", flow=flow, input={"message": "enough"})
    assert (reply["step"], reply["outputs"]["out"]["value"]) == ("on_failure/tell", "enough")
