"""A scripted HTTP server on loopback.

with Server() as server:
    server.on("/pay", Reply(status=503), Reply(json={"paid": True}, delay=0.1))
    ...  # call server.url + "/pay"
    assert server.paths == ["/pay", "/pay"]
"""

import json
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs


@dataclass
class Reply:
    json: Any = None
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | bytes | None = None
    """Sent in place of `json`: text as text/plain, bytes with no content type."""
    delay: float = 0
    raw: bytes | None = None
    """Sent in place of the whole reply, after which the connection is closed."""

    def encode(self):
        if isinstance(self.body, bytes):
            return self.body, dict(self.headers)
        text, kind = (json.dumps(self.json), "application/json") if self.body is None else (self.body, "text/plain")
        return text.encode(), {"Content-Type": kind, **self.headers}


@dataclass
class Request:
    method: str
    target: str
    """The path and query, as they were sent."""
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qs(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


class Server(ThreadingHTTPServer):
    """Records every request as it arrives. A path with no script is answered `{"ok": true}`."""

    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        self._scripts = {}
        self._connections = []
        self._arrival = threading.Condition()
        self._closing = threading.Event()

    def on(self, path, *replies):
        """Give these replies in turn, and the last from then on. A reply may be a function of the request."""
        self._scripts[path] = list(replies)

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def wait_for(self, count, timeout=30):
        """Block until this many requests have arrived."""
        with self._arrival:
            assert self._arrival.wait_for(lambda: len(self.requests) >= count, timeout), f"got only {self.paths}"

    def answer(self, request):
        with self._arrival:
            self.requests.append(request)
            script = self._scripts.get(request.path) or [Reply({"ok": True})]
            reply = script.pop(0) if len(script) > 1 else script[0]
            self._arrival.notify_all()
        reply = reply(request) if callable(reply) else reply
        self._closing.wait(reply.delay)
        return reply

    def process_request(self, request, client_address):
        self._connections.append(request)
        super().process_request(request, client_address)

    def hang_up(self):
        """Close every open connection."""
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.shutdown()
        self.hang_up()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # clients are killed and timed out on purpose
            super().handle()

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(Request(self.command, self.path, self.headers, body))
        if reply.raw is not None:
            self.wfile.write(reply.raw)
            self.close_connection = True
            return
        body, headers = reply.encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
