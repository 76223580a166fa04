from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from levada.node import Context, Effect, Example, Failure, Node, Outputs, Record
from levada.nodes.ai._mcp.results import McpResult, McpTool
from levada.nodes.ai._mcp.server import McpServer, require_client
from levada.nodes.connectors._idle import Idle
from levada.problems import suggest

if TYPE_CHECKING:
    from levada.nodes.ai._mcp.connection import Connection

MOST_CONNECTIONS = 16


class McpCall(Node, McpServer, type="mcp_call"):
    """Call one tool of a Model Context Protocol server, over streamable HTTP or as a child process."""

    tool: str
    """The tool's name."""
    arguments: Record | None = None
    """By default the input. They are checked against the tool's schema before it is called."""
    read_only: bool = False
    """The tool changes nothing, so the step is no write."""

    ports = {
        "out": "The structured result; without one, the text; or the blocks, if some are not text.",
        "content": "The result's blocks, as the protocol has them.",
    }

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require_client()

    def step_effect(self) -> Effect:
        return "read" if self.read_only else "write"

    async def run(self, context: Context, data: Any = None) -> Outputs:
        arguments = data if self.arguments is None else self.arguments
        if not isinstance(arguments, dict | None):
            raise Failure('the input must be a record of arguments; or set "arguments", or use a loop for many calls')
        result = await self._call(context, arguments or {})
        if result.is_error:
            message = f'the tool "{self.tool}" failed: {result.text}'
            raise Failure(message, "tool_failed", output=result.value, retryable=False)
        return Outputs(out=result.value, content=result.content)

    async def _call(self, context: Context, arguments: Record) -> McpResult:
        place = self.url, self.token, self.headers, self.ca_file and self.ca_file.path, self.command, self.env
        idle: Idle[Connection] = await context.resource(
            ("mcp", repr(place), self.timeout, context.folder),
            lambda: Idle(MOST_CONNECTIONS, lambda connection: connection.start_closing()),
        )
        async with idle.turns:
            connection, tools = await self._connection(context, idle)
            try:
                if self.tool not in tools:
                    message = f'{connection.name} has no tool "{self.tool}"; {suggest(self.tool, tools, "tools")}'
                    raise Failure(message, "not_found", retryable=False)
                return await connection.call(self.tool, tools[self.tool].admit(arguments), context.key)
            finally:
                if not connection.is_closing:
                    idle.keep(connection)

    async def _connection(self, context: Context, idle: "Idle[Connection]") -> "tuple[Connection, dict[str, McpTool]]":
        """Listing the tools also shows, before anything is called, whether a kept connection is still good."""
        if connection := idle.take():
            with suppress(Failure):
                return connection, await connection.tools()
        connection = await self.connect(context)
        return connection, await connection.tools()

    examples = [
        Example(
            {"url": "https://tools.example.com/mcp", "token": "secret:tools_token", "tool": "find_order"},
            given={"id": 7},
            out={"id": 7, "status": "shipped"},
        ),
        Example(
            {
                "command": ["python", "stock.py"],
                "tool": "count",
                "arguments": {"sku": "{{ data.sku }}"},
                "read_only": True,
            },
            given={"sku": "A-1"},
            out={"left": 4},
        ),
    ]
