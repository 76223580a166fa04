"""Weaviate's client: where it connects, and what its errors mean."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import grpc
import httpx
from weaviate import WeaviateAsyncClient, exceptions
from weaviate.classes.init import AdditionalConfig, Auth, Timeout
from weaviate.connect import ConnectionParams, ProtocolParams

from levada.node import Failure
from levada.nodes.ai._vectors.places import server_url
from levada.nodes.ai._vectors.remote import refusal

_STATUSES = {
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "DEADLINE_EXCEEDED": 408,
    "INVALID_ARGUMENT": 422,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
}

# It would print each refused object to the terminal.
logging.getLogger("weaviate-client").addHandler(logging.NullHandler())


def addresses(url: str, grpc_url: str | None, has_key: bool) -> ConnectionParams:
    rest = _address(url, "url", has_key)
    if grpc_url:
        other = _address(grpc_url, "grpc_url", has_key)
    elif rest.host.endswith(".weaviate.cloud"):
        other = ProtocolParams(host=f"grpc-{rest.host}", port=443, secure=True)
    elif rest.host.endswith(".weaviate.network"):
        other = ProtocolParams(host=rest.host.replace(".", ".grpc.", 1), port=443, secure=True)
    else:
        other = ProtocolParams(host=rest.host, port=50051, secure=rest.secure)
    if (rest.host, rest.port) == (other.host, other.port):
        raise Failure('"url" and "grpc_url" need different hosts or ports', "invalid_config")
    return ConnectionParams(http=rest, grpc=other)


def _address(written: str, setting: str, has_key: bool) -> ProtocolParams:
    parts = urlsplit(server_url(written, setting, has_key))
    if parts.path:
        raise Failure(f'"{setting}" takes no path: Weaviate is served at the root', "invalid_config")
    secure = parts.scheme == "https"
    return ProtocolParams(host=parts.hostname or "", port=parts.port or (443 if secure else 80), secure=secure)


@asynccontextmanager
async def connected(where: ConnectionParams, key: str | None, timeout: float) -> AsyncIterator[WeaviateAsyncClient]:
    client = WeaviateAsyncClient(
        where,
        auth_client_secret=Auth.api_key(key) if key else None,
        additional_config=AdditionalConfig(timeout=Timeout(init=timeout, query=timeout, insert=timeout)),
        # One of the checks asks a package index for the client's latest version.
        skip_init_checks=True,
    )
    try:
        await client.connect()
        yield client
    finally:
        await client.close()


def failure(error: Exception, name: str) -> Failure | None:
    if not isinstance(error, exceptions.WeaviateBaseError | httpx.HTTPError):
        return None
    cause: BaseException | None = error
    while cause and not isinstance(cause, grpc.aio.AioRpcError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, grpc.aio.AioRpcError):
        return refusal(name, _STATUSES.get(cause.code().name, 500), cause.details() or "")
    if isinstance(error, exceptions.UnexpectedStatusCodeError):
        return refusal(name, error.status_code, str(error.error or "no reason given"))
    if isinstance(error, exceptions.WeaviateInsertManyAllFailedError | exceptions.WeaviateInsertInvalidPropertyError):
        return rejection(name, "the records", str(error))
    if isinstance(error, exceptions.WeaviateTimeoutError | httpx.TimeoutException):
        return Failure(f"{name} did not answer in time", "timeout")
    return Failure(f"cannot reach {name}: {error}", "upstream_error")


def rejection(name: str, what: str, reason: str) -> Failure:
    """Weaviate gives no code with these, and a vectorizer's passing fault looks like a bad value."""
    is_final = any(sign in reason for sign in ("invalid", "vector with length", "forbidden"))
    return Failure(f"{name} refused {what}: {reason[:500]}", "invalid_data" if is_final else "upstream_error")
