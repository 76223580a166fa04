"""What every route shares: reading a request's body, sending a reply, and the one shape of an error."""

from typing import Any

from starlette.types import Receive, Scope, Send

from levada.data.values import to_json_bytes
from levada.node import Reply

LARGEST_BODY = 25_000_000


class Refusal(Exception):
    """Why a request is not served. It is also the ASGI app that says so, as `{"error": {"code", "message"}}`."""

    def __init__(self, status: int, message: str, code: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.code = code
        self.headers = headers or {}

    def reply(self, **facts: Any) -> Reply:
        return json_reply(self.status, {"error": {"code": self.code, "message": self.message}, **facts}, self.headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send_reply(send, self.reply())


def json_reply(status: int, value: Any, headers: dict[str, str] | None = None) -> Reply:
    return Reply(status, {"content-type": "application/json", **(headers or {})}, to_json_bytes(value))


async def send_reply(send: Send, reply: Reply) -> None:
    status, named, body = reply
    headers = [(name.encode(), value.encode()) for name, value in named.items()]
    headers.append((b"x-content-type-options", b"nosniff"))
    if status not in (204, 304):
        headers.append((b"content-length", b"%d" % len(body)))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def read_body(receive: Receive, limit: int = LARGEST_BODY) -> bytes:
    pieces, size = [], 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Refusal(400, "the connection closed before the body ended", "invalid_request")
        pieces.append(message.get("body", b""))
        size += len(pieces[-1])
        if size > limit:
            raise too_large(limit)
        if not message.get("more_body"):
            return b"".join(pieces)


def too_large(limit: int) -> Refusal:
    return Refusal(413, f"the body is larger than {limit:,} bytes", "limit_exceeded")
