"""`Client`: a vendor's own client, as a way to post JSON and to learn why that failed."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data.values import to_json_bytes
from levada.node import Failure, Record, require
from levada.nodes.ai._models.endpoint import Endpoint
from levada.nodes.connectors._http import Request, Response, Url

if TYPE_CHECKING:
    import httpx2

_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_ANTHROPIC_HEADERS = {"anthropic-version"}
_TOO_LONG = re.compile(
    rb"context[ _](length|size|window|limit)|(prompt|input) is too (long|large)|maximum (input length|context)"
    rb"|max_tokens_per_request|string_above_max_length",
    re.IGNORECASE,
)
_UNPAID = re.compile(rb"insufficient_quota|credit balance is too low")


class Client:
    """Making one blocks, as the vendors' libraries take a second to import."""

    def __init__(self, endpoint: Endpoint) -> None:
        require(endpoint.api, endpoint.api)
        self._endpoint = endpoint
        self._library = library = import_module(endpoint.api)
        hooks = [] if endpoint.is_usual and endpoint.key else [self._keep_own_headers]
        options = {
            "base_url": endpoint.url,
            # With no key at all, the libraries would search the environment and the disk for one.
            "api_key": endpoint.key or "none",
            "max_retries": 0,
            "timeout": None,
            "http_client": library.DefaultAioHttpClient(follow_redirects=False, event_hooks={"request": hooks}),
        }
        if endpoint.api == "anthropic":
            self._vendor = library.AsyncAnthropic(**options, open_telemetry=False)
        else:
            self._vendor = library.AsyncOpenAI(**options)

    async def _keep_own_headers(self, request: "httpx2.Request") -> None:
        """The libraries add an organisation and custom headers from the environment, which are not for this server."""
        for name in set(request.headers) - _PLAIN_HEADERS - _ANTHROPIC_HEADERS:
            del request.headers[name]
        if (key := self._endpoint.key) and self._endpoint.api == "anthropic":
            request.headers["x-api-key"] = key
        elif key:
            request.headers["authorization"] = f"Bearer {key}"

    async def post(self, path: str, body: Record) -> bytes:
        """The typed methods would rebuild each request and reply as pydantic models, at several times the cost."""
        try:
            reply: bytes = await self._vendor.post(path, cast_to=bytes, content=to_json_bytes(body))
        except self._library.APIStatusError as error:
            raise _refusal(self._endpoint.url + path, error.response) from None
        except self._library.APIConnectionError as error:
            raise _unreachable(self._endpoint.url, error) from None
        return reply

    async def close(self) -> None:
        await self._vendor.close()


@asynccontextmanager
async def connected(endpoint: Endpoint) -> AsyncIterator[Client]:
    client = await asyncio.to_thread(Client, endpoint)
    try:
        yield client
    finally:
        await client.close()


def _refusal(url: str, reply: Any) -> Failure:
    request = Request("POST", Url.assemble([url], Path()))
    response = Response(request, reply.status_code, dict(reply.headers), reply.content)
    try:
        response.raise_for_status()
    except Failure as failure:
        return _explained(failure, response)
    return response.refusal('; a redirect is not followed, so put its target in "base_url"', "LLM_FAILED")


def _explained(failure: Failure, response: Response) -> Failure:
    code, retryable, hint = failure.code, failure.retryable, ""
    if _UNPAID.search(response.content):
        code, retryable, hint = "LLM_FAILED", False, "; the account has no credit left"
    elif code == "auth":
        hint = '; check "api_key_ref"'
    elif code == "not_found":
        hint = '; check "model" and "base_url"'
    elif code == "timeout":
        code = "LLM_TIMEOUT"
    elif code == "upstream_error" and (response.status == 413 or _TOO_LONG.search(response.content)):
        code, retryable, hint = "limit_exceeded", False, "; the input is more than the model takes, so split it"
    elif code == "upstream_error":
        code = "LLM_FAILED"
    message = failure.message.rstrip() + hint
    return Failure(message, code, output=failure.output, retryable=retryable, retry_after=failure.retry_after)


def _unreachable(url: str, error: BaseException) -> Failure:
    while not isinstance(error, ssl.SSLCertVerificationError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        message = f"{url} has a certificate that cannot be trusted; SSL_CERT_FILE names an authority"
        return Failure(message, "LLM_FAILED", retryable=False)
    reason = "nothing listens there" if isinstance(error, ConnectionRefusedError) else str(error)
    return Failure(f"{url} gave no answer: {reason or 'the connection was lost'}", "LLM_FAILED")
