import json
import sys
from decimal import Decimal

import pytest
from http_server import Reply, Server
from processes import engine_to_kill, is_gone, written
from services.mcp_shop import COMMAND
from services.running import free_port

import levada
import levada.testing

OLD_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    page = {"tools": [{"name": params.get("cursor", "first"), "inputSchema": {"type": "object"}}]}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "", "version": ""}},
        "tools/list": page | ({} if "cursor" in params else {"nextCursor": "second"}),
        "tools/call": {"content": [{"type": "text", "text": "x" * params.get("arguments", {}).get("size", 1)}]},
    }
    known = results.get(request["method"])
    if "id" in request:
        answer = {"result": known} if known else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
        if request["method"] == "tools/call":
            break
"""
OLD = {"command": [sys.executable, "-c", OLD_SERVER], "tool": "second"}


def flow_of(*configs):
    steps = {
        f"call{at}": {"type": "mcp_call", "config": config} | ({"after": f"call{at - 1}"} if at else {})
        for at, config in enumerate(configs)
    }
    return json.dumps({"steps": steps, "output": [f"{{{{ {name} }}}}" for name in steps]})


def call(server, tool, arguments=None):
    return levada.run_node("mcp_call", server | {"tool": tool}, arguments)


def test_the_input_is_the_arguments_and_a_structured_result_is_the_output(shop):
    result = call(shop, "stock", {"sku": "A-1", "reserved": 2})

    assert result.outputs["out"] == {"sku": "A-1", "left": 3}


def test_a_long_text_comes_whole(shop):
    assert call(shop, "text.repeat", {"text": "é{{ x }}", "times": 300_000}).outputs["out"] == "é{{ x }}" * 300_000


def test_a_result_that_is_not_all_text_is_its_blocks(shop):
    assert call(shop, "photo").outputs["out"] == [
        {"type": "text", "text": "the front"},
        {"type": "image", "data": "cGl4ZWxz", "mimeType": "image/png"},
    ]


@pytest.mark.parametrize(
    ("changes", "arguments", "code", "says", "attempts"),
    [
        ({}, {"sku": "gone"}, "tool_failed", "discontinued", 1),
        ({}, {"sku": "locked"}, "tool_failed", "being counted", 1),
        ({}, {"sku": 4}, "invalid_data", 'sku: 4 is not of type "string"', 1),
        ({"tool": "stok"}, {}, "not_found", 'did you mean "stock"?', 1),
        ({"token": "another"}, {}, "auth", "401", 1),
        ({"headers": {"x-status": "404"}}, {}, "not_found", "404", 1),
        ({"headers": {"x-status": "429"}}, {}, "rate_limited", "429", 2),
        ({"headers": {"x-status": "503"}}, {}, "upstream_error", "503", 2),
    ],
)
def test_a_failure_has_its_code_and_is_retried_only_if_it_may_pass(
    shop, write_flow, changes, arguments, code, says, attempts
):
    config = shop | {"tool": "stock", "arguments": arguments} | changes
    step = {"type": "mcp_call", "config": config, "retry": {"attempts": 2}}
    flow = write_flow(json.dumps({"steps": {"call": step}, "output": "{{ ports.call.error }}"}))

    error = levada.testing.run_flow(levada.load(flow), allow_writes=True).output

    assert (error["code"], error["attempts"]) == (code, attempts)
    assert says in error["message"]


def test_a_number_that_would_be_rounded_is_refused(shop):
    assert "more digits" in call(shop, "stock", {"sku": "A", "price": Decimal("0.12345678901234567890123")}).error


def test_a_server_that_is_not_there_is_named():
    url = f"http://127.0.0.1:{free_port()}/mcp"

    result = call({"url": url}, "stock")

    assert result.error_type == "upstream_error"
    assert f"{url} did not connect" in result.error


@pytest.mark.parametrize("config", [{"url": "{{ trigger.where }}"}, {"command": ["{{ trigger.where }}"]}])
def test_data_cannot_choose_the_server(run_flow, config):
    run = run_flow(flow_of(config | {"tool": "stock"}), {"where": "true"})

    assert "must not come from the run's data" in run.error.message


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({}, '"url"'),
        ({"url": "ftp://127.0.0.1/mcp"}, "http"),
        ({"command": ["true"], "token": "t"}, 'used only with "url"'),
    ],
)
def test_settings_that_do_not_go_together_are_refused_before_the_run(write_flow, config, says):
    with pytest.raises(levada.Invalid, match=says):
        levada.load(write_flow(flow_of(config | {"tool": "stock"})))


def test_a_process_is_shared_by_steps_sees_no_secret_and_may_crash(write_flow, monkeypatch, tmp_path):
    monkeypatch.setenv("LEVADA_SECRET_BANK", "hidden")
    monkeypatch.setenv("OPENAI_API_KEY", "hidden")
    look = {"command": COMMAND, "env": {"SHOP": "Porto"}, "tool": "process"}
    flow = json.loads(flow_of(look, look, look | {"tool": "crash"}))
    flow["output"][2] = "{{ ports.call2.error.message }}"

    first, second, crash = levada.load(write_flow(json.dumps(flow))).run().raise_for_status().output

    assert first["pid"] == second["pid"]
    assert (first["env"]["SHOP"], first["folder"]) == ("Porto", str(tmp_path))
    assert "hidden" not in first["env"].values()
    assert "exited with code 3" in crash
    assert crash.endswith("out of luck")


def test_an_older_server_with_pages_of_tools_is_started_again_when_it_has_ended(run_flow):
    assert run_flow(flow_of(OLD, OLD)).raise_for_status().output == ["x", "x"]


def test_a_message_past_the_limit_is_refused():
    assert call(OLD, "second", {"size": 65 * 2**20}).error_type == "limit_exceeded"


def test_a_body_past_the_limit_is_refused():
    with Server() as server:
        server.on("/mcp", Reply(body=b" " * 65 * 2**20, headers={"content-type": "application/json"}))

        assert call({"url": f"{server.url}/mcp"}, "stock").error_type == "limit_exceeded"


def test_a_missing_program_is_named():
    result = call({"command": ["no-such-server"]}, "stock")

    assert result.error_type == "not_found"
    assert "no-such-server" in result.error


def test_a_timeout_ends_the_process(tmp_path):
    silent = {"command": ["sh", "-c", f"echo $$ > {tmp_path}/pid; sleep 60"], "timeout": 0.3}

    assert call(silent, "stock").error_type == "timeout"
    assert is_gone(*written(tmp_path / "pid"))


def test_a_process_and_its_children_die_with_a_killed_engine(write_flow, tmp_path):
    flow = write_flow(flow_of({"command": COMMAND, "tool": "ship", "arguments": {"log": "log", "gate": "never"}}))

    with engine_to_kill(flow):
        _, *pids = written(tmp_path / "log")

    assert all(map(is_gone, pids))


def test_a_flow_of_levada_serve_is_a_tool(serve):
    server = serve({"double.yaml": 'steps: {}\noutput: "{{ trigger.n * 2 }}"'})
    there = {"url": f"{server.url}/mcp", "token": server.token}

    assert call(there, "double", {"n": 21}).outputs["out"]["output"] == 42
    assert call(there, "double", {}).error_type == "tool_failed"
    assert call(there | {"token": "wrong"}, "double").error_type == "auth"
