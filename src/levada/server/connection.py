"""One caller's connection: uvicorn's, with limits on headers and slowness, and a single packet for a small reply."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from levada.server.app import LARGEST_HEAD
from levada.server.replies import Refusal

PACE_SECONDS = 30.0
PACE_BYTES = 10_000
"""A request that is still arriving must bring so much in that time. So a large upload may take as long as it needs."""


class Connection(HttpToolsProtocol):
    _head_bytes = 0
    _recent_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast("asyncio.Transport", _HeadWithBody(transport, self.loop))
        self._watch_pace()

    def connection_lost(self, exc: Exception | None) -> None:
        self._pace_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        """uvicorn by itself would gather headers that never end, before the app could refuse them."""
        request = self.scope
        self._recent_bytes += len(data)
        super().data_received(data)
        is_all_head = self.scope is request and not (self.cycle and self.cycle.scope is request)
        self._head_bytes = self._head_bytes + len(data) if is_all_head else 0
        if self._head_bytes > LARGEST_HEAD:
            self.send_400_response("The headers are too large.")

    def _watch_pace(self) -> None:
        """One timer for the connection, so that a request costs none."""
        self._recent_bytes = 0
        self._pace_timer = self.loop.call_later(PACE_SECONDS, self._check_pace, self.scope, self._awaits_caller())

    def _awaits_caller(self) -> bool:
        """Not while the server works or holds the caller back, nor between requests, which uvicorn times itself."""
        is_working = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        return not (is_working or self.flow.read_paused or self.pipeline or self.timeout_keep_alive_task)

    def _check_pace(self, request: object, was_awaited: bool) -> None:
        if was_awaited and request is self.scope and self._awaits_caller() and self._recent_bytes < PACE_BYTES:
            self._turn_away()
        else:
            self._watch_pace()

    def _turn_away(self) -> None:
        is_answered = self.cycle and self.cycle.scope is self.scope and self.cycle.response_started
        if self.scope and not is_answered and not self.transport.is_closing():
            message = f"the request arrives too slowly: under {PACE_BYTES:,} bytes in {PACE_SECONDS:g} s; send it again"
            body = Refusal(408, message, "timeout").reply().body
            head = b"HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n"
            self.transport.write(head + b"content-length: %d\r\n\r\n%b" % (len(body), body))
        self.transport.close()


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
