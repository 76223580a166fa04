"""`HttpNode`: the settings that the general HTTP nodes share."""

import re
from typing import Any

from levada.node import Context, Duration, FilePath, Node, Outputs, PositiveInt, Rate
from levada.nodes.connectors._http.auth import Auth
from levada.nodes.connectors._http.body import Body
from levada.nodes.connectors._http.client import MOST_BYTES, Client
from levada.nodes.connectors._http.request import IDEMPOTENCY_KEY, READING_METHODS, HeaderValue, Method, Request
from levada.nodes.connectors._http.response import ResponseFormat
from levada.nodes.connectors._http.url import Url

_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")


class HttpNode(Node):
    url: Url
    """After its start, what a template gives is percent-encoded."""
    query: dict[str, Any] = {}
    """Added to the URL's own. A list repeats its name, and null leaves it out."""
    headers: dict[str, HeaderValue] = {}
    auth: Auth | None = None
    timeout: Duration = 30
    """For each request, to the last byte of its response."""
    rate_limit: Rate | None = None
    """Shared by all iterations and runs of this step."""
    response_format: ResponseFormat = "auto"
    """What to read the response as. `auto` goes by its content type."""
    follow_redirects: bool = True
    allow_private: bool = False
    """Let a host that came from the run's data be a loopback, private or link-local address."""
    ca_file: FilePath | None = None
    """A PEM file of the authorities to trust, in place of the system's."""
    max_response_bytes: PositiveInt = MOST_BYTES
    """A response that is larger, once decompressed, fails the step."""

    ports = {"out": "The body of the response: parsed JSON, text or bytes.", "response": "`{status, headers}`"}

    def __post_init__(self) -> None:
        if not self.timeout:
            raise ValueError('needs "timeout" to be above 0')
        for name in self.headers:
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError(f"has a header whose name is not valid: {name!r}")
            if name.lower() in ("accept-encoding", "content-length", "transfer-encoding"):
                raise ValueError(f'cannot set the header "{name}", which Levada sets itself')
        if self.auth and self.header("authorization") is not None:
            raise ValueError('takes "auth" or an Authorization header, not both')

    def header(self, name: str) -> str | None:
        return next((str(value) for key, value in self.headers.items() if key.lower() == name), None)

    def request(self, context: Context, method: Method, body: Body | None) -> Request:
        headers = {} if method in READING_METHODS else {IDEMPOTENCY_KEY: context.key}
        headers |= {name.lower(): str(value) for name, value in self.headers.items()}
        return Request(method, self.url.with_query(self.query) if self.query else self.url, headers, body)

    def client(self, context: Context) -> Client:
        return Client(
            context,
            timeout=self.timeout,
            auth=self.auth,
            rate_limit=self.rate_limit,
            allow_private=self.allow_private,
            follow_redirects=self.follow_redirects,
            ca_file=self.ca_file.path if self.ca_file else None,
            max_response_bytes=self.max_response_bytes,
        )

    async def call(self, context: Context, method: Method, body: Body | None) -> Outputs:
        response = await self.client(context).send(self.request(context, method, body))
        return Outputs(out=response.body(self.response_format), response=response.head)
