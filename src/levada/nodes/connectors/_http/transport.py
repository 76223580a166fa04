"""One request and its response, over pooled connections. Only this module knows aiohttp."""

import asyncio
import os
import ssl
import zlib
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Self
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from levada.node import Failure
from levada.nodes.connectors._http.guard import NotPublic, public_socket
from levada.nodes.connectors._http.request import Request
from levada.nodes.connectors._http.response import Response
from levada.nodes.connectors._tls import trusting

IDLE_SECONDS = 4
"""Below the 5 s after which common servers hang up: a write that meets a closing connection is not sent again."""
LONGEST_HEADER = 64 * 1024
_COMPRESSIONS = ("gzip", "x-gzip", "deflate")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Transport:
    """A guarded transport has connections of its own, and uses no proxy, which would hide the address from it."""

    def __init__(self, guarded: bool, ca_file: Path | None) -> None:
        self._guarded = guarded
        self._tls: ssl.SSLContext | bool = trusting(ca_file) if ca_file else True
        self._proxies = {} if guarded else getproxies_environment()

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                ssl=self._tls,
                keepalive_timeout=IDLE_SECONDS,
                socket_factory=public_socket if self._guarded else None,
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            headers={"User-Agent": "Levada", "Accept-Encoding": "gzip"},
            auto_decompress=False,
            max_field_size=LONGEST_HEADER,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def exchange(self, request: Request, timeout: float, most_bytes: int) -> Response:
        try:
            async with asyncio.timeout(timeout):
                return await self._exchange(request, most_bytes)
        except TimeoutError:
            raise Failure(f'{request} took longer than its "timeout" of {timeout:g} s', "timeout") from None
        except (aiohttp.ClientError, UnicodeError, zlib.error) as error:
            raise _failure(request, error) from None

    async def _exchange(self, request: Request, most_bytes: int) -> Response:
        url = URL(_encoded(request.url.origin) + request.url.target, encoded=True)
        headers = {name.title(): value for name, value in request.headers.items()}
        if request.body:
            headers["Content-Type"] = request.body.content_type
        async with self._session.request(
            request.method,
            url,
            headers=headers,
            data=request.body and BytesIO(request.body.content),
            skip_auto_headers=None if request.body else ("Content-Type",),
            allow_redirects=False,
            proxy=self._proxy_for(url),
        ) as reply:
            headers, content = _headers_of(reply), await _read(reply, most_bytes)
        if content and len(content) <= most_bytes and headers.get("content-encoding", "").lower() in _COMPRESSIONS:
            content = _decompress(content, most_bytes)
        if len(content) > most_bytes:
            message = f'{request} answered with more than {most_bytes:,} bytes; raise "max_response_bytes"'
            raise Failure(message, "limit_exceeded")
        return Response(request, reply.status, headers, content)

    def _proxy_for(self, url: URL) -> str | None:
        proxy = self._proxies.get(url.scheme)
        if not proxy or proxy_bypass_environment(f"{url.host}:{url.port}", self._proxies):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


@lru_cache
def _encoded(origin: str) -> str:
    try:
        return str(URL(origin))
    except ValueError:
        raise aiohttp.InvalidURL(origin) from None


async def _read(reply: aiohttp.ClientResponse, most_bytes: int) -> bytes:
    """The body, or enough of it to show that it is too long."""
    content = BytesIO()
    while content.tell() <= most_bytes and (chunk := await reply.content.readany()):
        content.write(chunk)
    return content.getvalue()


def _decompress(content: bytes, most_bytes: int) -> bytes:
    """aiohttp would do this, but takes a gzip stream that is cut short for a whole one."""
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    content = stream.decompress(content, most_bytes + 1)
    if len(content) <= most_bytes and (not stream.eof or stream.unused_data):
        raise zlib.error
    return content


def _headers_of(reply: aiohttp.ClientResponse) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in reply.raw_headers:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode(errors="backslashreplace").strip()
        # Cookies hold commas of their own.
        joint = "\n" if name == "set-cookie" else ", "
        headers[name] = headers[name] + joint + value if name in headers else value
    return headers


def _failure(request: Request, error: Exception) -> Failure:
    """aiohttp's own messages are not passed on, as they quote URLs whole."""
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            reason = getattr(cause, "verify_message", cause)
            message = f'{request} met a certificate that cannot be trusted ({reason}); "ca_file" names an authority'
            return Failure(message, "upstream_error", retryable=False)
        case aiohttp.ClientConnectorError(os_error=NotPublic()):
            return Failure(
                f"{request} was not sent: its host came from the run's data and has no public address; "
                'set "allow_private: true" if that data is trusted',
                "address_refused",
                retryable=False,
            )
        case aiohttp.InvalidURL() | UnicodeError():
            return Failure(f"{request} was not sent: its host, or the proxy's, is not valid", "invalid_config")
        case aiohttp.ClientConnectorError(os_error=cause):
            is_plain = cause.errno and cause.errno > 0 and not isinstance(cause, ssl.SSLError)
            detail = os.strerror(cause.errno) if cause.errno and is_plain else cause.strerror or cause
            reason = f"cannot connect to {error.host}:{error.port}: {detail}"
        case aiohttp.ClientHttpProxyError():
            reason = f"the proxy answered {error.status}"
        case aiohttp.ClientResponseError() | aiohttp.ClientPayloadError() | zlib.error():
            reason = "the response is cut short or malformed"
        case _:
            reason = "the connection was lost"
    return Failure(f"{request} failed: {reason}", "upstream_error")
