"""One caller's connection: uvicorn's, with a limit on headers and a single packet for a small reply."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from levada.server.app import LARGEST_HEAD


class Connection(HttpToolsProtocol):
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast("asyncio.Transport", _HeadWithBody(transport, self.loop))

    def data_received(self, data: bytes | memoryview) -> None:
        """uvicorn by itself would gather headers that never end, before the app could refuse them."""
        request = self.scope
        super().data_received(data)
        is_all_head = self.scope is request and not (self.cycle and self.cycle.scope is request)
        self._head_bytes = self._head_bytes + len(data) if is_all_head else 0
        if self._head_bytes > LARGEST_HEAD:
            self.send_400_response("The headers are too large.")


class _HeadWithBody:
    """uvicorn writes a reply's head and its body apart, and each write is a system call that wakes the caller.

    Here a head waits for the next write, but no longer than this turn of the event loop.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._loop = loop
        self._head = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if head := self._head:
            self._head = b""
            self._transport.writelines((head, data))
        elif data[:5] == b"HTTP/":
            self._head = data
            self._loop.call_soon(self._flush)
        else:
            self._transport.write(data)

    def _flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
