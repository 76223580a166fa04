import json
from urllib.request import ProxyHandler, Request, build_opener

from processes import eventually


def events_of(body):
    blocks = [dict(line.split(": ", 1) for line in block.splitlines()) for block in body.decode().split("\n\n")]
    return [(block["event"], json.loads(block["data"])) for block in blocks if "event" in block]


def test_a_run_is_the_command_lines_object_and_more(server, start, cli):
    run = server.wait_for(start(server, "double", {"n": 4}))
    assert json.loads(cli("runs", "show", run["run_id"], "--json").stdout).items() <= run.items()
    assert (run["output"], run["flow"]) == (8, "double")
    assert run["version"] == server.call("GET", "/flows/double").json["version"]
    assert run["started_at"] < run["ended_at"]


def test_runs_are_paged_and_filtered(server, start):
    ids = [server.wait_for(start(server, "echo"))["run_id"] for _ in range(3)]
    failed = server.wait_for(start(server, "keyed"), "failed")["run_id"]
    first = server.call("GET", "/runs?flow=echo&limit=2").json
    second = server.call("GET", f"/runs?flow=echo&limit=2&before={first['next']}").json
    assert ([run["run_id"] for run in first["runs"] + second["runs"]], second["next"]) == (ids[::-1], None)
    assert [run["run_id"] for run in server.call("GET", "/runs?status=failed").json["runs"]] == [failed]


def test_approvals_are_listed_and_answered_by_their_path(server, start):
    run_id = start(server, "ask")
    for path, message, approved in [("each/0/ok", "Ship a?", True), ("each/1/ok", "Ship b?", False)]:
        asked = [{"run_id": run_id, "step": path, "message": message}]
        eventually(lambda asked=asked: server.call("GET", "/approvals").json["approvals"] == asked)
        assert server.call("GET", f"/runs/{run_id}").json["questions"] == asked
        assert server.call("POST", f"/runs/{run_id}/approvals/{path}").status == 422
        assert server.call("POST", f"/runs/{run_id}/approvals/{path}", json={"approved": approved}).status == 202
        assert server.call("POST", f"/runs/{run_id}/approvals/{path}", json={"approved": approved}).status == 409
    assert server.wait_for(run_id)["output"] == ["approved", "rejected"]


def test_a_run_is_cancelled_once(server, start):
    run_id = server.wait_for(start(server, "ask"), "waiting")["run_id"]
    assert server.call("POST", f"/runs/{run_id}/cancel").status == 202
    server.wait_for(run_id, "cancelled")
    assert server.call("POST", f"/runs/{run_id}/cancel").json["error"]["code"] == "conflict"


def test_a_failed_run_is_resumed_with_a_secret_that_nothing_shows(server, start):
    run_id = server.wait_for(start(server, "keyed"), "failed")["run_id"]
    assert server.call("PUT", "/secrets/KEY", json={"value": "open-sesame"}).status == 204
    assert server.call("POST", f"/runs/{run_id}/resume").status == 202
    assert server.wait_for(run_id)["output"] == {"key": "***"}
    for part in ("logs", "events", "steps/say"):
        shown = server.call("GET", f"/runs/{run_id}/{part}").body
        assert (b"***" in shown, b"sesame" in shown) == (True, False), part
    assert ("the key is ***" in server.output, "sesame" in server.output) == (True, False)
    assert server.call("POST", f"/runs/{run_id}/resume").status == 409


def test_secrets_are_named_and_deleted(server):
    server.call("PUT", "/secrets/KEY", json={"value": "open-sesame"})
    assert server.call("GET", "/secrets").json == {"names": ["key"]}
    assert [server.call("DELETE", "/secrets/KEY").status for _ in range(2)] == [204, 404]
    assert server.call("PUT", "/secrets/1.2", json={"value": "x"}).status == 422


def test_events_go_on_from_the_last_id(server, start):
    run_id = server.wait_for(start(server, "double", {"n": 1}))["run_id"]
    whole = server.call("GET", f"/runs/{run_id}/events")
    assert whole.headers["content-type"].startswith("text/event-stream")
    assert [name for name, _ in events_of(whole.body)][-3:] == ["log", "step", "end"]
    last = whole.body.decode().rpartition("\nid: ")[2].split()[0]
    rest = server.call("GET", f"/runs/{run_id}/events", headers={"Last-Event-ID": last})
    assert [(name, data["status"]) for name, data in events_of(rest.body)] == [("end", "succeeded")]


def test_events_follow_a_run_that_another_process_has(serve, start):
    loop = "type: loop, config: {until: item == 1}, steps: {nap: {type: wait, config: {delay_seconds: 0.05}}}"
    watcher, owner = serve({}), serve({"busy.yaml": f"steps: {{ever: {{{loop}}}}}"})
    run_id = start(owner, "busy")
    request = Request(f"{watcher.url}/runs/{run_id}/events", headers={"Authorization": f"Bearer {watcher.token}"})
    with build_opener(ProxyHandler({})).open(request, timeout=20) as stream:
        next(line for line in stream if b"ever/8/nap" in line)
        watcher.call("POST", f"/runs/{run_id}/cancel")
        name, run = events_of(stream.read().lstrip())[-1]
    assert (name, run["status"]) == ("end", "cancelled")


def test_the_api_says_503_while_the_database_is_away(postgres_store, postgres, serve):
    server = serve({"one.yaml": "steps: {a: {type: noop}}"})
    postgres.stop()
    assert [server.call(*call).status for call in [("GET", "/runs"), ("POST", "/flows/one/runs")]] == [503, 503]
    postgres.start()
    eventually(lambda: server.call("POST", "/flows/one/runs").status == 202)
    run_id = server.wait_for(server.call("GET", "/runs").json["runs"][0]["run_id"])["run_id"]
    assert events_of(server.call("GET", f"/runs/{run_id}/events").body)[-1][0] == "end"
