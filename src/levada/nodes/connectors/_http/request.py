"""`Request`: what is to be sent."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

from levada.data.values import as_text
from levada.node import Assembled, Filled
from levada.nodes.connectors._http.body import Body
from levada.nodes.connectors._http.url import Url

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
READING_METHODS = ("GET", "HEAD", "OPTIONS")
IDEMPOTENCY_KEY = "idempotency-key"

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_HOLD_NO_CREDENTIALS = {"accept", "accept-language", "range", "user-agent", IDEMPOTENCY_KEY}


class HeaderValue(Assembled, str):
    __slots__ = ()

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        text = "".join(piece if isinstance(piece, str) else as_text(piece.value) for piece in pieces)
        if _CONTROL.search(text):
            raise ValueError("must not hold a line break or another control character")
        return cls(text)


class Request(NamedTuple):
    method: Method
    url: Url
    headers: Mapping[str, str] = {}
    """Names are in lower case."""
    body: Body | None = None
    with_auth: bool = True

    def to(self, url: Url) -> "Request":
        """The same request to another URL. Credentials stay with their origin."""
        if url.origin == self.url.origin:
            return self._replace(url=url)
        headers = {name: value for name, value in self.headers.items() if name in _HOLD_NO_CREDENTIALS}
        return self._replace(url=url, headers=headers, with_auth=False)

    def with_header(self, name: str, value: str) -> "Request":
        return self._replace(headers={**self.headers, name: value})

    def __str__(self) -> str:
        return f"{self.method} {self.url.shown}"
