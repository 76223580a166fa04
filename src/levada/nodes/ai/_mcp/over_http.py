"""A server at a URL. The library tells no HTTP status from another, so the responses are watched."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import httpx2
from mcp.client.streamable_http import streamable_http_client

from levada.node import Failure
from levada.nodes.ai._mcp.results import LARGEST_MESSAGE, too_large
from levada.nodes.ai._mcp.server import McpServer
from levada.nodes.connectors._http import Request, Response, Url
from levada.nodes.connectors._http.request import IDEMPOTENCY_KEY
from levada.nodes.connectors._tls import trusting

FAREWELL_SECONDS = 2
_system_trust = cache(httpx2.create_ssl_context)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream, refuse: Callable[[], None]) -> None:
        self._body, self._refuse = body, refuse

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for part in self._body:
            if (size := size + len(part)) > LARGEST_MESSAGE:
                self._refuse()
            yield part

    async def aclose(self) -> None:
        await self._body.aclose()


class OverHttp:
    def __init__(self, server: McpServer, folder: Path) -> None:
        self._url = str(server.url)
        self._request = Request("POST", Url.assemble([self._url], folder))
        self._fault: Failure | None = None
        headers = server.headers | ({"authorization": f"Bearer {server.token}"} if server.token else {})
        self._client = httpx2.AsyncClient(
            headers={name.encode(): value.strip().encode() for name, value in headers.items()},
            timeout=None,
            verify=trusting(server.ca_file.path) if server.ca_file else _system_trust(),
            event_hooks={"response": [self._watch]},
        )
        # The bound on a body counts the bytes that arrive.
        self._client.headers["accept-encoding"] = "identity"
        self.name = f"the MCP server at {self._request.url.shown}"

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        transport = streamable_http_client(
            self._url, http_client=self._client, max_sse_event_size=LARGEST_MESSAGE, keep_open_on_network_error=True
        )
        async with self._client, transport as streams:
            try:
                yield streams
            finally:
                self._client.timeout = httpx2.Timeout(FAREWELL_SECONDS)

    @contextmanager
    def keyed(self, key: str) -> Iterator[None]:
        self._client.headers[IDEMPOTENCY_KEY] = key
        try:
            yield
        finally:
            del self._client.headers[IDEMPOTENCY_KEY]

    def abort(self) -> None:
        """Closing drops the request, and ends the session."""

    async def failure(self, is_lost: bool) -> Failure | None:
        """What it knows of why a request went wrong."""
        return self._fault

    def _refuse(self) -> None:
        self._fault = too_large(self.name)
        raise httpx2.ReadError(self._fault.message)

    async def _watch(self, response: httpx2.Response) -> None:
        if response.request.method != "POST":
            return
        self._fault = None
        # The library bounds the events of a stream, but no other body.
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            response.stream = _Bounded(cast(httpx2.AsyncByteStream, response.stream), self._refuse)
        # A 400 carries an error of the protocol's own, which the library reads.
        if response.status_code > 400:
            try:
                Response(
                    self._request, response.status_code, dict(response.headers), await response.aread()
                ).raise_for_status()
            except Failure as failure:
                self._fault = failure
