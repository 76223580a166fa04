from processes import eventually


def test_flows_are_listed_with_their_triggers_and_the_broken_files(server):
    listed = server.call("GET", "/flows").json
    assert [flow["name"] for flow in listed["flows"]] == ["ask", "double", "echo", "keyed"]
    assert '"nop"' in listed["problems"]["broken.yaml"][0]["message"]
    double = server.call("GET", "/flows/double").json
    schedule, webhook = double["triggers"]
    assert (schedule["cron"], schedule["timezone"], webhook["auth"]) == ("0 7 29 2 *", "Europe/Lisbon", "hmac")
    assert [instant[4:16] for instant in double["next_instants"]] == ["-02-29T07:00"] * 3
    assert (double["steps"], double["input"]["required"]) == ({"say": "log"}, ["n"])


def test_a_broken_edit_shows_on_the_flow_that_is_still_served(server):
    (server.folder / "echo.new").write_text("steps: {same: {type: nope}}")
    (server.folder / "echo.new").replace(server.folder / "echo.yaml")
    eventually(lambda: server.call("GET", "/flows/echo").json["problems"])
    flow = server.call("GET", "/flows/echo").json
    assert (flow["steps"], flow["problems"][0]["line"]) == ({"same": "noop"}, 1)


def test_a_paused_flow_says_why_and_still_runs_by_hand(server, start):
    assert server.call("POST", "/flows/echo/pause", json={"reason": "audit"}).status == 204
    assert server.call("GET", "/flows/echo").json["paused"] == "audit"
    server.wait_for(start(server, "echo"))
    assert server.call("POST", "/flows/echo/unpause").status == 204
    assert server.call("GET", "/flows/echo").json["paused"] is None


def test_numbers_keep_their_digits(server):
    numbers = b"[123456789012345678901234567890,0.12345678901234567890123]"
    run_id = server.call("POST", "/flows/echo/runs", body=numbers).json["run_id"]
    server.wait_for(run_id)
    assert numbers in server.call("GET", f"/runs/{run_id}").body


def test_a_repeated_idempotency_key_gets_the_first_run(server):
    ids = [server.call("POST", "/flows/echo/runs", headers={"Idempotency-Key": key}).json["run_id"] for key in "aab"]
    assert ids[0] == ids[1] != ids[2]


def test_bad_requests_are_refused_in_one_shape_and_start_no_run(server):
    for method, path, body, status, words in [
        ("POST", "/flows/duble/runs", None, 404, 'did you mean "double"'),
        ("POST", "/flows/double/runs", '{"n": "two"}', 422, 'does not fit at "n"'),
        ("POST", "/flows/echo/runs", "{", 400, "not valid JSON"),
        ("POST", "/flows/echo/pause", '{"why": 1}', 422, "why"),
        ("GET", "/runs?limit=0", None, 422, "limit"),
        ("GET", "/runs?staus=failed", None, 422, 'did you mean "status"'),
        ("GET", "/runs?status=null", None, 422, "status"),
        ("GET", "/runs?status=failed&status=queued", None, 422, "more than once"),
        ("GET", "/runs/none", None, 404, "no run"),
        ("GET", "/runs/%00", None, 422, "null character"),
        ("GET", "/nowhere", None, 404, "/openapi.json"),
        ("GET", "/secrets/key", None, 405, "PUT"),
    ]:
        reply = server.call(method, path, body=body)
        assert (reply.status, set(reply.json["error"])) == (status, {"code", "message"}), path
        assert words in reply.json["error"]["message"]
    assert server.call("GET", "/runs").json == {"runs": [], "next": None}


def test_the_registry_has_each_nodes_settings(server):
    nodes = {node["type"]: node for node in server.call("GET", "/nodes/registry").json}
    assert "message" in nodes["log"]["settings"]["properties"]
