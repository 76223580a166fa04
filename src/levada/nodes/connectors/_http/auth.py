"""Credentials, and the Authorization header that they give."""

import asyncio
import math
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Any, Literal
from urllib.parse import quote

from levada.data.values import as_text, parse_number
from levada.node import Context, Failure, NameList, Settings
from levada.nodes.connectors._http.body import encode_body
from levada.nodes.connectors._http.request import HeaderValue, Request
from levada.nodes.connectors._http.response import Response
from levada.nodes.connectors._http.url import Url

Send = Callable[[Request], Awaitable[Response]]

USED_SHARE_OF_LIFETIME = 0.9


def basic_header(context: Context, username: str, password: str) -> str:
    encoded = b64encode(f"{username}:{password}".encode()).decode()
    context.conceal(encoded)
    return f"Basic {encoded}"


class Basic(Settings):
    username: str
    password: str = ""

    def __post_init__(self) -> None:
        if ":" in self.username:
            raise ValueError('cannot have a colon in "username"')


class _Token:
    """The current token for one set of credentials, which all runs share."""

    def __init__(self) -> None:
        self.text = ""
        self.good_until = -math.inf
        self.renewal = asyncio.Lock()


class OAuth2(Settings):
    token_url: Url
    client_id: str
    client_secret: str
    scope: NameList = []
    parameters: dict[str, str] = {}
    """More fields for the token request, such as `audience`."""
    credentials_in: Literal["header", "body"] = "header"
    """Where the token request carries the id and the secret."""

    async def header(self, context: Context, send: Send, refused: str | None) -> str:
        request = self._token_request(context)
        key = ("oauth2", request.url, request.headers.get("authorization"), request.body)
        token = await context.resource(key, lambda: nullcontext(_Token()))
        async with token.renewal:
            if time.time() >= token.good_until or refused == f"Bearer {token.text}":
                token.text, lifetime = await _fetch_token(request, send)
                token.good_until = time.time() + lifetime * USED_SHARE_OF_LIFETIME
        context.conceal(token.text)
        return f"Bearer {token.text}"

    def _token_request(self, context: Context) -> Request:
        form = {"grant_type": "client_credentials", "scope": " ".join(self.scope) or None} | self.parameters
        headers = {"accept": "application/json"}
        if self.credentials_in == "body":
            form |= {"client_id": self.client_id, "client_secret": self.client_secret}
        else:
            headers["authorization"] = basic_header(context, quote(self.client_id, ""), quote(self.client_secret, ""))
        return Request("POST", self.token_url, headers, encode_body(form, "form"))


async def _fetch_token(request: Request, send: Send) -> tuple[str, float]:
    response = await send(request)
    try:
        response.raise_for_status()
    except Failure as failure:
        failure.code = failure.code if failure.retryable else "auth"
        raise
    # No failure from here on carries the body, which may hold a token that is not yet known as a secret.
    try:
        grant: Any = response.body("json")
        token = grant["access_token"]
    except (Failure, KeyError, TypeError):
        token = None
    if not (token and isinstance(token, str) and token.isprintable()):
        raise Failure(f'{response} without an "access_token"; check "token_url"', "auth", retryable=False)
    lifetime = parse_number(as_text(grant.get("expires_in")))
    return token, math.inf if lifetime is None else float(lifetime)


class Auth(Settings):
    one_of = ("bearer", "basic", "oauth2")

    bearer: HeaderValue | None = None
    """A token."""
    basic: Basic | None = None
    oauth2: OAuth2 | None = None
    """Client credentials, which are traded for a token."""

    def __post_init__(self) -> None:
        if not (self.bearer or self.basic or self.oauth2):
            raise ValueError("has empty credentials")

    async def header(self, context: Context, send: Send, refused: str | None = None) -> str:
        """`refused` is a header that has just met a 401."""
        if self.oauth2:
            return await self.oauth2.header(context, send, refused)
        if self.basic:
            return basic_header(context, self.basic.username, self.basic.password)
        return f"Bearer {self.bearer}"
