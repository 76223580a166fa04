"""`Connection`: one session with a server, for one request at a time."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, cast

from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import PARSE_ERROR, Implementation

from levada.node import Failure, Record
from levada.nodes.ai._mcp.over_http import OverHttp
from levada.nodes.ai._mcp.over_stdio import OverStdio
from levada.nodes.ai._mcp.results import McpResult, McpTool
from levada.nodes.ai._mcp.server import McpServer

KEY_IN_META = "levada/idempotency-key"
MOST_PAGES = 1000

# Without a handler, the library's tracebacks would be printed. What they tell of comes as an error too.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """After a failure it is closed. It lives in a task of its own, as the library must be left where it was entered."""

    def __init__(self, server: McpServer, folder: Path) -> None:
        self._way = OverHttp(server, folder) if server.url else OverStdio(server, folder)
        self._timeout = server.timeout
        self.is_closing = False
        us = Implementation(name="levada", version=version("levada"))
        self._client = Client(self._way.streams(), client_info=us, cache=None)
        self.name = self._way.name

    async def open(self) -> Self:
        opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._hold(opened))
        async with self._requesting("connect"):
            await opened
        return self

    async def _hold(self, opened: "asyncio.Future[None]") -> None:
        try:
            async with self._client:
                opened.set_result(None)
                await asyncio.Future()
        except Exception as error:
            # Any later fault also fails the request that it concerns.
            if not opened.done():
                opened.set_exception(error)

    def start_closing(self) -> None:
        if not self.is_closing:
            self.is_closing = True
            self._task.cancel()

    async def close(self) -> None:
        self.start_closing()
        await asyncio.wait([self._task])

    async def tools(self) -> dict[str, McpTool]:
        found: dict[str, McpTool] = {}
        cursor = None
        async with self._requesting("list its tools"):
            for _ in range(MOST_PAGES):
                page = await self._client.list_tools(cursor=cursor)
                found |= {
                    tool.name: McpTool(tool.name, tool.description or "", tool.input_schema) for tool in page.tools
                }
                if not (cursor := page.next_cursor):
                    return found
            raise Failure(f"{self.name} lists more than {MOST_PAGES:,} pages of tools", "limit_exceeded")

    async def call(self, tool: str, arguments: Record, key: str) -> McpResult:
        """What the server says against the call is a result. A failure leaves open whether the tool has run."""
        async with self._requesting(f'answer the call of "{tool}"'):
            try:
                with self._way.keyed(key):
                    result = await self._client.call_tool(tool, arguments, meta=cast(Any, {KEY_IN_META: key}))
            except MCPError as error:
                if _is_lost(error) or error.code == PARSE_ERROR or await self._way.failure(is_lost=False):
                    raise
                return McpResult([{"type": "text", "text": error.message}], is_error=True)
        blocks = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
        return McpResult(blocks, result.structured_content, result.is_error)

    @asynccontextmanager
    async def _requesting(self, what: str) -> AsyncIterator[None]:
        try:
            try:
                async with asyncio.timeout(self._timeout):
                    yield
            except TimeoutError:
                message = f'{self.name} did not {what} within {self._timeout:g} s; "timeout" allows more'
                raise Failure(message, "timeout") from None
            except Exception as error:
                raise await self._explain(error, what) from None
        except BaseException:
            self._way.abort()
            await self.close()
            raise

    async def _explain(self, error: BaseException, what: str) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, Failure):
            return error
        is_lost = _is_lost(error)
        if known := await self._way.failure(is_lost):
            known.retryable |= isinstance(error, SessionNotFoundError)
            return known
        reason = (is_lost and str(error.__cause__ or "")) or str(error).partition("\n")[0]
        return Failure(f"{self.name} did not {what}: {reason}", "upstream_error", retryable=is_lost)


def _is_lost(error: BaseException) -> bool:
    """By its class, since servers use the code of a closed connection for errors of their own."""
    return isinstance(error, ConnectionClosedError)
