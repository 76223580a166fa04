from typing import Any

from levada.node import Context, Data, Effect, Example, Outputs, Record
from levada.nodes.connectors._http import Body, BodyFormat, BodyText, HttpNode, Method, encode_body
from levada.nodes.connectors._http.paging import Pager, Pagination
from levada.nodes.connectors._http.request import READING_METHODS


class HttpFetch(HttpNode, type="http_fetch", effect="read"):
    """Send an HTTP request, or one for each page of a result. A status of 400 or more fails the step."""

    method: Method = "GET"
    """Any but GET, HEAD and OPTIONS makes the step a write, which sends an Idempotency-Key."""
    body: BodyText | Any = None
    """An object or a list is sent as JSON. In text, templates are escaped to suit the content type."""
    body_format: BodyFormat | None = None
    """How to send the body, where its type and the Content-Type header do not say."""
    pagination: Pagination | None = None
    """With this, `out` is the items of all pages."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.body is not None and self.method in ("GET", "HEAD"):
            raise ValueError(f'has a "body", so it needs a "method" such as POST, not {self.method}')
        if self.pagination and self.pagination.parameter_in == "body" and not isinstance(self.body, dict):
            raise ValueError('needs "body" to be a mapping, to add the paging parameter to it')

    def step_effect(self) -> Effect:
        return "read" if self.method in READING_METHODS else "write"

    async def run(self, context: Context, data: Data = None) -> Outputs:
        body = None if self.body is None else self._encode(self.body)
        if not self.pagination:
            return await self.call(context, self.method, body)
        first = self.request(context, self.method, body)
        pager = Pager(self.pagination, self.client(context), first, self.response_format, self._body_with)
        return await pager.collect(context)

    def _encode(self, body: Any) -> Body:
        return encode_body(body, self.body_format, self.header("content-type"))

    def _body_with(self, fields: Record) -> Body:
        assert isinstance(self.body, dict)
        return self._encode(self.body | fields)

    examples = [
        Example(
            {"url": "https://api.example.com/orders/{{ data.id }}", "query": {"expand": "lines"}},
            given={"id": 7},
            out={"id": 7, "lines": []},
        ),
        Example(
            {
                "url": "https://api.example.com/orders",
                "pagination": {"items": "response.body.orders", "next": "response.body.next"},
                "rate_limit": "5/s",
            },
            out=[{"id": 7}, {"id": 8}],
        ),
    ]
