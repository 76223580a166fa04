"""Going through the pages of a result. Each page is noted, so a retry or a resume goes on from the one that failed."""

import re
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from itertools import count
from typing import Annotated, Any, Literal, NamedTuple

from levada.data.values import describe, to_json_bytes
from levada.expressions import Missing
from levada.node import Context, Expression, Failure, NonNegativeInt, Outputs, PositiveInt, Record, Sees, Settings
from levada.nodes.connectors._http.body import Body
from levada.nodes.connectors._http.client import Client
from levada.nodes.connectors._http.request import IDEMPOTENCY_KEY, READING_METHODS, Request
from levada.nodes.connectors._http.response import Response, ResponseFormat

ResponseExpression = Annotated[Expression, Sees(("response",))]

_LINK = re.compile(r'<([^<>]*)>((?:"[^"]*"|[^,"<])*)')
_LINK_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*("[^"]*"|[^;\s]*)')


class Pagination(Settings):
    one_of = ("next", "link_header", "cursor", "page_parameter")

    items: ResponseExpression | None = None
    """A page's list of items; by default its body."""
    next: ResponseExpression | None = None
    """The URL of the next page. Missing, null or empty, it ends the paging."""
    link_header: bool = False
    """Follow the link marked `rel="next"` in the Link header."""
    cursor: ResponseExpression | None = None
    """What to send as `cursor_parameter` for the next page. Missing, null or empty, it ends the paging."""
    cursor_parameter: str = "cursor"
    """The parameter that takes the cursor."""
    page_parameter: str | None = None
    """The parameter that takes the page number. Without `has_more`, an empty page ends the paging."""
    first_page: NonNegativeInt = 1
    """The number of the first page."""
    parameter_in: Literal["query", "body"] = "query"
    """Where the cursor or the page number is sent."""
    has_more: ResponseExpression | None = None
    """Ends the paging when it does not hold."""
    max_pages: PositiveInt | None = None
    """Stop after this many pages."""

    def __post_init__(self) -> None:
        if not (self.next or self.link_header or self.cursor or self.page_parameter):
            raise ValueError("has no way to find the next page")


class Pager(NamedTuple):
    """A *place* says which page to ask for: a URL, a cursor or a number."""

    settings: Pagination
    client: Client
    first: Request
    format: ResponseFormat
    body_with: Callable[[Record], Body]
    """The request's body, with these fields added."""

    async def collect(self, context: Context) -> Outputs:
        settings = self.settings
        place: Any = settings.first_page if settings.page_parameter else None
        items: list[Any] = []
        seen: dict[bytes, int] = {}
        if settings.next or settings.link_header:
            seen[_digest(str(self.first.url))] = 0
        for number in count(1):
            page = context.notes.get(f"page {number}") or await self._fetch(context, number, place)
            items += page["items"]
            place = page["next"]
            if place is None or number == settings.max_pages:
                break
            # Page numbers never repeat, but a server that ignores them repeats its items.
            if seen.setdefault(_digest(page["items"] if settings.page_parameter else place), number) != number:
                what = "has the items of" if settings.page_parameter else "leads back to"
                message = f"page {number} of {self.first} {what} an earlier page, so the paging would never end"
                raise Failure(f'{message}; check "pagination"', "upstream_error", retryable=False)
        return Outputs(out=items, response=page["response"])

    async def _fetch(self, context: Context, number: int, place: Any) -> Record:
        request = self._request_for(place)
        if number > 1 and IDEMPOTENCY_KEY in request.headers:
            request = request.with_header(IDEMPOTENCY_KEY, f"{request.headers[IDEMPOTENCY_KEY]}-{number}")
        if number > 1 and request.method not in READING_METHODS:
            await context.commit()
        response = await self.client.send(request)
        seen = response.head | {"body": response.body(self.format)}
        try:
            items = self._items_of(context, seen)
            following = self._place_after(context, response, seen, place, items)
        except Failure as failure:
            raise response.refusal(f", but on page {number}, {failure.message}", failure.code) from None
        is_last = following is None or number == self.settings.max_pages
        page = {"items": items, "next": following, "response": response.head if is_last else None}
        # The last page is journaled with the step's result.
        if not is_last:
            context.note(f"page {number}", page)
        return page

    def _request_for(self, place: Any) -> Request:
        settings, first = self.settings, self.first
        if place is None:
            return first
        if settings.next or settings.link_header:
            url = first.url.join(place)
            return first.to(url if url.origin == first.url.origin else replace(url, from_data=True))
        name = settings.page_parameter or settings.cursor_parameter
        if settings.parameter_in == "body":
            return first._replace(body=self.body_with({name: place}))
        return first.to(first.url.without_field(name).with_query({name: place}))

    def _items_of(self, context: Context, seen: Record) -> list[Any]:
        items = _evaluate(self.settings.items, context, seen) if self.settings.items else seen["body"]
        if not isinstance(items, list | None):
            raise Failure(f'the items are {describe(items)}, not a list; "pagination.items" must give the list')
        return items or []

    def _place_after(self, context: Context, response: Response, seen: Record, place: Any, items: list[Any]) -> Any:
        settings = self.settings
        if settings.has_more and not _evaluate(settings.has_more, context, seen):
            return None
        if settings.page_parameter:
            return place + 1 if items or settings.has_more else None
        expression = settings.next or settings.cursor
        try:
            found = _evaluate(expression, context, seen) if expression else _next_link(response)
        except Missing as missing:
            if place is None:
                context.log(f"there is only one page: {missing.message}")
            found = None
        if found is False or found in (None, "", [], {}):
            if settings.has_more:
                raise Failure('"has_more" holds and nothing leads to the next page')
            return None
        return found if settings.cursor else _resolved(found, response)


def _evaluate(expression: Expression, context: Context, seen: Record) -> Any:
    return expression.bind(context, "response")(seen)


def _digest(value: Any) -> bytes:
    return sha256(to_json_bytes(value)).digest()


def _next_link(response: Response) -> str | None:
    for link in _LINK.finditer(response.headers.get("link", "")):
        for name, value in _LINK_PARAMETER.findall(link[2].lower()):
            if name == "rel" and "next" in value.strip('"').split():
                return link[1]
    return None


def _resolved(link: Any, response: Response) -> str:
    if not isinstance(link, str):
        raise Failure(f'"next" gave {describe(link)}, not a URL; for a token or an offset, use "cursor"')
    try:
        return str(response.request.url.join(link))
    except ValueError as error:
        raise Failure(f"the link to the next page {error}") from None
