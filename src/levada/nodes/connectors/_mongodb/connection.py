"""Reaching a collection through a client that runs share, and what the client's errors mean."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeAlias
from urllib.parse import parse_qsl, unquote_plus

from bson.errors import BSONError
from pymongo import AsyncMongoClient, errors
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.uri_parser import parse_uri, split_hosts

from levada.node import Context, Failure
from levada.node.hosts import is_loopback
from levada.nodes.connectors._mongodb.documents import EXACT
from levada.nodes.connectors._mongodb.step import MongoStep

Collection: TypeAlias = AsyncCollection[Any]

CONNECT_SECONDS = 10
_URI = re.compile(
    r"mongodb(?:\+srv)?://(?:[^:]*:(?P<password>[^?]*)@|[^?]*@)?"
    r"(?P<hosts>[^/?]*)/?(?P<database>[^?]*)\??(?P<options>.*)"
)
_SECRET_OPTIONS = ("tlscertificatekeyfilepassword", "authmechanismproperties")
_CODES = {
    **dict.fromkeys((13, 18, 334, 8000), "auth"),  # The last is Atlas's.
    **dict.fromkeys((50, 262), "timeout"),
    **dict.fromkeys((462, 16500), "rate_limited"),  # The last is Cosmos DB's.
    **dict.fromkeys((2, 9, 14, 73, 166, 168, 40323, 40324), "invalid_config"),
    **dict.fromkeys((121, 11000), "invalid_data"),
    26: "not_found",
}


@asynccontextmanager
async def collection_of(step: MongoStep, context: Context) -> AsyncIterator[Collection]:
    """The client's errors in the block become failures."""
    uri = step.connection_ref.strip()
    if not (parts := _URI.match(uri)):
        raise Failure('"connection_ref" must start with mongodb:// or mongodb+srv://', "invalid_config")
    options = {name.lower(): value for name, value in parse_qsl(parts["options"].replace(";", "&"))}
    for secret in filter(None, [parts["password"], *map(options.get, _SECRET_OPTIONS)]):
        context.conceal(secret)
        context.conceal(unquote_plus(secret))
    try:
        client = await context.resource(("mongodb", uri, step.timeout), lambda: _client(step, parts, options))
        if not (step.database or parts["database"]):
            raise Failure('the step needs a "database", as its connection string names none', "invalid_config")
        yield client.get_database(step.database, codec_options=EXACT)[step.collection]
    except (errors.PyMongoError, BSONError) as error:
        raise failure_of(error) from None


def _client(step: MongoStep, parts: re.Match[str], given: dict[str, str]) -> AsyncMongoClient[Any]:
    uri = parts.string
    defaults: dict[str, Any] = {
        "appname": "levada",
        "connecttimeoutms": CONNECT_SECONDS * 1000,
        "serverselectiontimeoutms": CONNECT_SECONDS * 1000,
        "sockettimeoutms": step.timeout * 1000,
        "w": "majority",
    }
    try:
        _check_options(uri)
        if "ssl" not in given and not all(_is_local(host) for host, _ in split_hosts(parts["hosts"])):
            defaults["tls"] = True
        return AsyncMongoClient(uri, **{name: value for name, value in defaults.items() if name not in given})
    except (errors.ConfigurationError, ValueError, OSError) as error:
        raise Failure(f'"connection_ref" cannot be used: {error}', "invalid_config") from None


def _check_options(uri: str) -> None:
    """The client would only warn of a misspelt option. Less what is particular to SRV, the parse looks up no name."""
    parse_uri(re.sub(r"(?i)(?<=[?&])srv\w+=[^&]*&?", "", uri.replace("+srv://", "://", 1)).rstrip("?&"))


def _is_local(host: str) -> bool:
    return is_loopback(host) or host.endswith(".sock")


def failure_of(error: Exception) -> Failure:
    # What follows these is the client's view of every server, at length.
    said = re.split(r", Timeout: | \(configured timeouts|, full error: ", str(error))[0]
    if isinstance(error, errors.OperationFailure):
        code = _CODES.get(error.code or 0, "upstream_error")
        is_lasting = code in ("auth", "not_found")
        return Failure(f"MongoDB refused: {said}", code, retryable=False if is_lasting else None)
    if isinstance(error, errors.NetworkTimeout):
        return Failure(f'MongoDB did not answer in time ({said}); raise "timeout", or add an index', "timeout")
    if "CERTIFICATE_VERIFY_FAILED" in said:
        message = f"MongoDB's certificate is not trusted ({said}); name its authority with tlsCAFile"
        return Failure(message, "auth", retryable=False)
    if "SSL handshake failed" in said:
        return Failure(f"cannot reach MongoDB ({said}); if it has no TLS, say tls=false", "upstream_error")
    if isinstance(error, errors.ConnectionFailure):
        return Failure(f"cannot reach MongoDB: {said}", "upstream_error")
    if isinstance(error, errors.InvalidName):
        return Failure(said, "invalid_config")
    return Failure(f"MongoDB: {said}", "invalid_data" if isinstance(error, BSONError) else "upstream_error")
