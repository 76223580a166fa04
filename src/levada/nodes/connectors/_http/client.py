"""`Client`: sends a step's requests, with its credentials, rate and guard, and follows redirects."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from urllib.parse import unquote

from levada.node import Context, Failure
from levada.nodes.connectors._http.auth import Auth, basic_header
from levada.nodes.connectors._http.request import READING_METHODS, Request
from levada.nodes.connectors._http.response import Response

if TYPE_CHECKING:
    from levada.nodes.connectors._http.transport import Transport

MOST_BYTES = 256 * 1024 * 1024
MOST_REDIRECTS = 20
_REDIRECTS = (301, 302, 303, 307, 308)


class Breaker(Protocol):
    """A server shares one among its runs, as the resource `breaker`."""

    def check(self, step: Context, host: str) -> None:
        """Raises `Failure` if the host is to be left alone."""

    def answered(self, step: Context, host: str) -> None: ...

    def failed(self, step: Context, host: str) -> None: ...


@dataclass(slots=True)
class Client:
    context: Context
    timeout: float = 30
    auth: Auth | None = None
    rate_limit: float | None = None
    allow_private: bool = False
    follow_redirects: bool = True
    ca_file: Path | None = None
    max_response_bytes: int = MOST_BYTES

    async def send(self, request: Request) -> Response:
        """The final response. A status of 400 or more raises `Failure`."""
        for _ in range(MOST_REDIRECTS + 1):
            response = await self._authorized(request)
            if not (self.follow_redirects and response.status in _REDIRECTS):
                response.raise_for_status()
                return response
            request = _redirected(request, response)
        raise response.refusal(f" after {MOST_REDIRECTS} redirects, so they seem to have no end")

    async def _authorized(self, request: Request) -> Response:
        if not (self.auth and request.with_auth):
            return await self._in_turn(request)
        header = await self.auth.header(self.context, self._exchange)
        response = await self._in_turn(request.with_header("authorization", header))
        if response.status == 401 and self.auth.oauth2:
            header = await self.auth.header(self.context, self._exchange, refused=header)
            response = await self._in_turn(request.with_header("authorization", header))
        return response

    async def _in_turn(self, request: Request) -> Response:
        if self.rate_limit:
            # Opening the transport takes time, in which turns would pile up and then leave together.
            await self._transport_for(request)
            await self.context.throttle(self.rate_limit)
        return await self._exchange(request)

    async def _exchange(self, request: Request) -> Response:
        if request.url.login and "authorization" not in request.headers:
            username, _, password = map(unquote, request.url.login.partition(":"))
            request = request.with_header("authorization", basic_header(self.context, username, password))
        transport = await self._transport_for(request)
        exchange = partial(transport.exchange, request, self.timeout, self.max_response_bytes)
        breaker = await self.context.resource("breaker", _no_breaker)
        return await (self._past(breaker, request.url.origin, exchange) if breaker else exchange())

    async def _past(self, breaker: Breaker, host: str, exchange: Callable[[], Awaitable[Response]]) -> Response:
        breaker.check(self.context, host)
        try:
            response = await exchange()
        except Failure as failure:
            if failure.retryable:
                breaker.failed(self.context, host)
            raise
        if response.status >= 500:
            breaker.failed(self.context, host)
        else:
            breaker.answered(self.context, host)
        return response

    async def _transport_for(self, request: Request) -> "Transport":
        guarded = request.url.from_data and not self.allow_private
        key = ("http", guarded, self.ca_file)
        return await self.context.resource(key, partial(_transport, guarded, self.ca_file))


def _no_breaker() -> "nullcontext[Breaker | None]":
    return nullcontext(None)


def _transport(guarded: bool, ca_file: Path | None) -> "Transport":
    from levada.nodes.connectors._http.transport import Transport

    return Transport(guarded, ca_file)


def _redirected(request: Request, response: Response) -> Request:
    if "location" not in response.headers:
        raise response.refusal(" without saying where to go")
    try:
        url = request.url.join(response.headers["location"])
    except ValueError as error:
        raise response.refusal(f" with a redirect that cannot be followed: it {error}") from None
    if response.status == 303 and request.method != "HEAD":
        return request.to(url)._replace(method="GET", body=None)
    if response.status in (301, 302) and request.method not in READING_METHODS:
        raise response.refusal(
            f" with a redirect to {url.shown}, which does not tell whether the data was taken; "
            'send it there, or set "follow_redirects: false" if this answer means success'
        )
    return request.to(url)
