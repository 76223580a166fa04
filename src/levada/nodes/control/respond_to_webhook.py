import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta

from levada.data.lazy import holds_lazy, loaded
from levada.node import Context, Data, Example, Node, Reply
from levada.nodes.connectors._http import BodyText, HeaderValue, encode_body

_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
_WITHOUT_BODY = (204, 205, 304)


class RespondToWebhook(Node, type="respond_to_webhook", effect="read", responds=True):
    """Answer the request that started the run, which then goes on.

    With no caller waiting (in a test, after a restart or a hang-up, on a second reply) `responded` is false.
    """

    mode: Literal["json", "text", "bytes", "no_body"] | None = None
    """By default it follows from the body: text and bytes go as they are, and anything else as JSON."""
    status_code: Annotated[int, Meta(ge=200, le=599)] = 200
    """204, 205 and 304 have no body."""
    headers: dict[str, HeaderValue] = {}
    """`Content-Type` follows from the mode unless it is set here."""
    body: BodyText | Any = UNSET
    """By default, the input. Data within JSON or HTML text is escaped."""

    ports = {"out": "`{responded, status_code}`."}

    def __post_init__(self) -> None:
        for name in self.headers:
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError(f'has {name!r} under "headers", which cannot be the name of a header')
            if name.lower() in _FRAMING_HEADERS:
                raise ValueError(f'cannot set the header "{name}", which follows from the body')

    async def run(self, context: Context, data: Data = None) -> Mapping[str, Any]:
        headers = {name.lower(): str(value) for name, value in self.headers.items()}
        content = b""
        if self.mode != "no_body" and self.status_code not in _WITHOUT_BODY:
            body = data if self.body is UNSET else self.body
            value = await context.in_thread(lambda: loaded(body)) if holds_lazy(body) else body
            content, headers["content-type"] = encode_body(value, self.mode, headers.get("content-type"))
        responded = await context.respond(Reply(self.status_code, headers, content))
        return {"responded": responded, "status_code": self.status_code}

    examples = [
        Example(
            {"status_code": 201, "headers": {"Location": "/orders/{{ data.id }}"}, "body": {"id": "{{ data.id }}"}},
            given={"id": 7},
            out={"responded": False, "status_code": 201},
        )
    ]
