"""A server in a process of its own, and a client that costs far less than any of them."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, takewhile

import httptools
import uvloop

CONNECTIONS = 16
LEVADA = [sys.executable, "-m", "levada", "serve", ".", "--port"]
_TOKEN = os.urandom(16).hex()
_REQUEST = (
    b"POST /hooks/orders HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nAuthorization: Bearer %b\r\n"
    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
)

Check = Callable[[int, int, bytes], bool]
"""Whether the order with this id got the right status and body."""


@contextmanager
def serving(command: Sequence[str]) -> Iterator[int]:
    """Its port, which is added to the command, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = {**os.environ, "LEVADA_TOKEN": _TOKEN}
    with subprocess.Popen([*command, str(port)], stdout=sys.stderr, env=variables) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.005)
            yield port
        finally:
            server.terminate()


class _Sender(asyncio.Protocol):
    """Sends the next order when the last has its reply."""

    def __init__(self, port: int, ids: Iterator[int], is_right: Check) -> None:
        self.answered = 0
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._port, self._ids, self._is_right = port, ids, is_right
        self._parser = httptools.HttpResponseParser(self)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        self._send()

    def _send(self) -> None:
        self._id, self._body = next(self._ids, -1), b""
        if self._id < 0:
            self._transport.close()
        else:
            order = b'{"id": %d, "amount": 250}' % self._id
            self._transport.write(_REQUEST % (self._port, _TOKEN.encode(), len(order), order))

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, piece: bytes) -> None:
        self._body += piece

    def on_message_complete(self) -> None:
        if not self._is_right(self._id, self._parser.get_status_code(), self._body):
            self._transport.close()
            return
        self.answered += 1
        self._send()

    def connection_lost(self, error: Exception | None) -> None:
        if self._id < 0:
            self.done.set_result(None)
        else:
            self.done.set_exception(ValueError(f"order {self._id} got {self._body!r}"))


def send(port: int, ids: Iterator[int], is_right: Check) -> int:
    """How many orders were sent."""

    async def go() -> int:
        connect, sender = asyncio.get_running_loop().create_connection, partial(_Sender, port, ids, is_right)
        senders = [(await connect(sender, "127.0.0.1", port))[1] for _ in range(CONNECTIONS)]
        await asyncio.gather(*(sender.done for sender in senders))
        return sum(sender.answered for sender in senders)

    return uvloop.run(go())


def seconds_a_request(port: int, seconds: float) -> float:
    started = time.perf_counter()
    sent = send(port, takewhile(lambda _: time.perf_counter() < started + seconds, count()), _is_labelled)
    return (time.perf_counter() - started) / sent


def _is_labelled(id: int, status: int, body: bytes) -> bool:
    return status == 200 and json.loads(body) == {"id": id, "tier": "large"}
