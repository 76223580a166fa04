"""The Model Context Protocol over HTTP, with no sessions: each POST is one JSON-RPC message, answered in JSON."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Literal

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from levada.data.values import to_json_bytes
from levada.flow.tools import tool_name
from levada.problems import suggest
from levada.server.api.routes import JSON, read_json
from levada.server.api.tools import call_tool, describe_tool
from levada.server.replies import Refusal
from levada.server.service import Service

CURRENT = "2026-07-28"
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18")
_META = "io.modelcontextprotocol/"
_CAPABILITIES: dict[str, Any] = {"tools": {}}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}

_UNREADABLE, _INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_HEADER_MISMATCH, _UNSUPPORTED_VERSION = -32020, -32022


class _Params(msgspec.Struct, rename="camel"):
    name: str = ""
    arguments: dict[str, Any] | None = None
    protocol_version: str = ""
    meta: dict[str, Any] = msgspec.field(name="_meta", default_factory=dict)


class _Message(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    method: str
    id: int | str | None = None
    params: _Params | None = None


class _Fault(Exception):
    def __init__(self, status: int, code: int, message: str, **data: Any) -> None:
        self.status = status
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


async def serve_mcp(request: Request) -> Response:
    try:
        message = await read_json(request, _Message)
    except Refusal as refusal:
        code = _UNREADABLE if refusal.status == 400 else _INVALID_REQUEST
        return _reply(400, None, error={"code": code, "message": refusal.message})
    if message.id is None:
        return Response(status_code=202)
    params = message.params or _Params()
    try:
        is_current = _is_current(message.method, params, request.headers)
        result = await _answer(request.app.state.service, message.method, params, is_current)
    except _Fault as fault:
        return _reply(fault.status, message.id, error=fault.error)
    envelope = {"resultType": "complete", "_meta": {f"{_META}serverInfo": _server()}} if is_current else {}
    return _reply(200, message.id, result=result | envelope)


def _is_current(method: str, params: _Params, headers: Mapping[str, str]) -> bool:
    """A request of the current revision names that revision itself, and its headers repeat what its body says."""
    in_header, in_body = headers.get("mcp-protocol-version"), params.meta.get(f"{_META}protocolVersion")
    if in_body is None and (in_header in (None, *WITH_HANDSHAKE) or method == "initialize"):
        return False
    if (asked := in_body or in_header) != CURRENT:
        supported = [CURRENT, *WITH_HANDSHAKE]
        raise _Fault(400, _UNSUPPORTED_VERSION, "this revision is not served", supported=supported, requested=asked)
    if in_body is None or f"{_META}clientCapabilities" not in params.meta:
        raise _Fault(400, _INVALID_PARAMS, f"_meta needs {_META}protocolVersion and {_META}clientCapabilities")
    named = {"Mcp-Name": params.name} if method == "tools/call" else {}
    for header, value in {"MCP-Protocol-Version": CURRENT, "Mcp-Method": method, **named}.items():
        if headers.get(header) != value:
            raise _Fault(400, _HEADER_MISMATCH, f'the header {header} must be "{value}", as in the body')
    return True


async def _answer(service: Service, method: str, params: _Params, is_current: bool) -> dict[str, Any]:
    tools = {tool_name(flow): flow for _, flow in sorted(service.library.flows.items())}
    match method, is_current:
        case "server/discover", True:
            return {"supportedVersions": [CURRENT, *WITH_HANDSHAKE], "capabilities": _CAPABILITIES, **_UNCACHED}
        case "initialize", False:
            agreed = params.protocol_version if params.protocol_version in WITH_HANDSHAKE else WITH_HANDSHAKE[0]
            return {"protocolVersion": agreed, "capabilities": _CAPABILITIES, "serverInfo": _server()}
        case "ping", False:
            return {}
        case "tools/list", _:
            return {"tools": [describe_tool(flow) for flow in tools.values()], **(_UNCACHED if is_current else {})}
        case "tools/call", _ if params.name in tools:
            return await call_tool(service, tools[params.name], params.arguments or {})
        case "tools/call", _:
            problem = f'there is no tool "{params.name}"; {suggest(params.name, tools, "tools")}'
            raise _Fault(400 if is_current else 200, _INVALID_PARAMS, problem)
    # To an older client, 404 would mean that its session has ended.
    raise _Fault(404 if is_current else 200, _NO_METHOD, f'there is no method "{method}"')


def _server() -> dict[str, str]:
    return {"name": "levada", "version": version("levada")}


def _reply(status: int, id: int | str | None, **outcome: dict[str, Any]) -> Response:
    return Response(to_json_bytes({"jsonrpc": "2.0", "id": id, **outcome}), status, media_type=JSON)
