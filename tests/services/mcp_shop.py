"""A real MCP server, made with the official library. As a program it serves on stdio, or on a port that it is given."""

import os
import subprocess
import sys
import time
from pathlib import Path

TOKEN = "the-shop-token"


def shop():
    from mcp import MCPError
    from mcp.server.mcpserver import Context, Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    server = MCPServer("shop", log_level="ERROR")

    @server.tool()
    def stock(sku: str, reserved: int = 0) -> dict[str, int | str]:
        """How many of an article are left."""
        if sku == "gone":
            raise ToolError("that article is discontinued")
        if sku == "locked":
            raise MCPError(-32000, "the stock is being counted")
        return {"sku": sku, "left": 5 - reserved}

    @server.tool(name="text.repeat", structured_output=False)
    def repeat(text: str, times: int = 1):
        return text * times

    @server.tool()
    def photo():
        return ["the front", Image(data=b"pixels", format="png")]

    @server.tool()
    def process() -> dict[str, object]:
        return {"pid": os.getpid(), "env": dict(os.environ), "folder": os.getcwd()}

    @server.tool()
    def ship(log: str, context: Context, gate: str = "") -> str:
        """Adds a line to the file `log`, and answers once the file `gate` exists."""
        helper = subprocess.Popen(["sleep", "20"]) if gate else None
        with open(log, "a") as file:
            key = context.request_context.meta["levada/idempotency-key"]
            print(key, os.getpid(), helper.pid if helper else 0, file=file)
        while gate and not Path(gate).exists():
            time.sleep(0.02)
        return "shipped"

    @server.tool()
    def crash():
        print("out of luck", file=sys.stderr, flush=True)
        os._exit(3)

    return server


def guarded(app):
    """Wants the token. The header `x-status` asks for a status."""

    async def call(scope, receive, send):
        from starlette.responses import Response

        headers = dict(scope.get("headers", ()))
        if scope["type"] == "http" and headers.get(b"authorization") != f"Bearer {TOKEN}".encode():
            return await Response("who are you?", 401)(scope, receive, send)
        if status := headers.get(b"x-status"):
            return await Response("not now", int(status), {"retry-after": "7"})(scope, receive, send)
        return await app(scope, receive, send)

    return call


COMMAND = [sys.executable, __file__]


if __name__ == "__main__":
    # This folder has modules that are named as libraries are.
    del sys.path[0]
    if len(sys.argv) == 1:
        print("a greeting that is no message", flush=True)
        shop().run()
    else:
        import uvicorn

        uvicorn.run(guarded(shop().streamable_http_app()), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
