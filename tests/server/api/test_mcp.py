import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

META = "io.modelcontextprotocol/"


def talk(server, mode, dialogue):
    async def connect():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.token}"}, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
        ):
            return await dialogue(client)

    return asyncio.run(connect())


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_lists_and_calls_flows(server, mode, revision):
    async def dialogue(client):
        calls = [("double", {"n": 21}), ("double", {}), ("keyed", {}), ("ask", {})]
        return client.protocol_version, await client.list_tools(), [await client.call_tool(*call) for call in calls]

    agreed, listed, (doubled, unfit, failed, waiting) = talk(server, mode, dialogue)
    tools = {tool.name: tool for tool in listed.tools}
    assert agreed == revision
    assert (tools["echo"].description, tools["double"].input_schema["required"]) == ("Gives back its input", ["n"])
    assert (doubled.is_error, doubled.structured_content["output"]) == (False, 42)
    assert (unfit.is_error, '"n"' in unfit.content[0].text) == (True, True)
    assert (failed.is_error, failed.structured_content["error"]["code"]) == (True, "missing_secret")
    assert (waiting.is_error, waiting.structured_content["questions"][0]["message"]) == (False, "Ship a?")


def test_any_name_and_any_input_make_a_tool_and_a_huge_output_stays_behind(serve):
    flow = "{name: 'x by n', input: {type: integer}, steps: {a: {type: noop}}, output: \"{{ 'x' * trigger }}\"}"

    async def dialogue(client):
        (tool,) = (await client.list_tools()).tools
        return tool, [await client.call_tool(tool.name, {"input": n}) for n in (3, 1_100_000)]

    tool, (small, huge) = talk(serve({"flow.yaml": flow}), "auto", dialogue)
    assert (tool.name[:7], tool.input_schema["properties"]["input"]["type"]) == ("x_by_n_", "integer")
    assert small.structured_content["output"] == "xxx"
    assert "succeeded, but its output is too large" in huge.content[0].text


def test_faulty_messages_get_the_protocols_errors(server):
    def fault(method, revision="2026-07-28", said_method=None, **params):
        meta = {f"{META}protocolVersion": revision, f"{META}clientCapabilities": {}}
        headers = {"MCP-Protocol-Version": revision, "Mcp-Method": said_method or method, "Mcp-Name": "none"}
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"_meta": meta, **params}}
        reply = server.call("POST", "/mcp", json=message, headers=headers)
        return reply.status, reply.json["error"]["code"]

    assert fault("tools/list", revision="1999-01-01") == (400, -32022)
    assert fault("tools/list", said_method="tools/call") == (400, -32020)
    assert fault("prompts/list") == (404, -32601)
    assert fault("tools/call", name="none") == (400, -32602)
    assert [server.call("POST", "/mcp", body=body).json["error"]["code"] for body in ("{", "[]")] == [-32700, -32600]
    assert (server.call("GET", "/mcp").status, server.call("POST", "/mcp", token=False).status) == (405, 401)
