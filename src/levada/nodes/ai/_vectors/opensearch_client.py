"""Reaching OpenSearch through a client that runs share, and what its errors mean."""

import ssl
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import urlsplit

from opensearchpy import AsyncOpenSearch, exceptions

from levada.node import Context, Failure
from levada.node.hosts import is_loopback
from levada.nodes.ai._vectors.remote import Remote
from levada.nodes.connectors._tls import trusting

if TYPE_CHECKING:
    from levada.nodes.ai._vectors.search import SearchSettings
    from levada.nodes.ai.opensearch_write import OpensearchWrite

Step: TypeAlias = "OpensearchWrite | SearchSettings"

_PORTS = {"": 9200, "http": 80, "https": 443}
_CODES = {
    400: "invalid_data",
    401: "auth",
    403: "auth",
    404: "not_found",
    408: "timeout",
    413: "limit_exceeded",
    429: "rate_limited",
}
_MOST_DETAIL = 300


class Cluster:
    def __init__(self, step: Step, context: Context) -> None:
        hosts = [_host(text.strip(), step.use_ssl) for text in str(step.hosts).split(",")]
        headers, ca_file = _login(step, context), step.ca_file.path if step.ca_file else None

        @asynccontextmanager
        async def opened() -> AsyncIterator[AsyncOpenSearch]:
            tls = trusting(ca_file) if ca_file else None
            if not tls and any(host["use_ssl"] for host in hosts):
                tls = ssl.create_default_context()
            # The client tries each host once. Any more is the step's `retry`.
            options: Any = {"max_retries": len(hosts) - 1, "timeout": None, "ssl_context": tls, "headers": headers}
            async with AsyncOpenSearch(hosts, **options) as client:
                try:
                    yield client
                finally:
                    # It would leave open those to hosts that it takes for dead.
                    for connection in client.transport.seed_connections:
                        await connection.close()

        key = ("opensearch", step.hosts, step.use_ssl, ca_file, *headers.values())
        self._client = context.block_on(context.resource(key, opened))
        self._remote = Remote(context, "OpenSearch", step.timeout, _failure)

    def ask(self, request: Callable[[AsyncOpenSearch], Awaitable[Any]], allowing: str | None = None) -> Any:
        """Gives None for an error of the type `allowing`."""

        async def asking() -> Any:
            try:
                reply = await request(self._client)
            except exceptions.TransportError as error:
                if allowing and error.error == allowing:
                    return None
                raise
            if not isinstance(reply, dict):
                raise exceptions.SerializationError
            return reply

        return self._remote.call(asking())


def refusal(status: int, error: Any, what: str) -> Failure:
    """From the `error` of a reply, or of one item of it."""
    reasons: list[Any] = [] if isinstance(error, dict) else [str(error)]
    while isinstance(error, dict):
        reasons += [cause.get("reason") for cause in (error, *error.get("root_cause", [])[:1])]
        error = error.get("caused_by")
    said = "; ".join(dict.fromkeys(" ".join(reason[:_MOST_DETAIL].split()) for reason in reasons if reason))
    code = _CODES.get(status, "upstream_error")
    if status == 401:
        said = 'check "username" and "password_ref"'
    elif ("knn_vector]" in said and "No handler" in said) or "unknown setting [index.knn]" in said:
        said, code = "the server has no k-NN plug-in; install opensearch-knn on it", "invalid_config"
    is_passing = status >= 500 or status in (408, 429)
    return Failure(f"OpenSearch refused {what} (HTTP {status}): {said}", code, retryable=is_passing)


def _failure(error: Exception, name: str) -> Failure | None:
    if isinstance(error, exceptions.SerializationError):
        return Failure(f'what answers at "hosts" is not {name}; check the port and the path', "upstream_error")
    if not isinstance(error, exceptions.TransportError):
        return None
    if isinstance(error.info, ssl.SSLCertVerificationError):
        message = f'the certificate of {name} is not trusted ({error.error}); name its authority in "ca_file"'
        return Failure(message, "auth", retryable=False)
    if isinstance(error, exceptions.ConnectionError):
        # The client's own text may describe the request, with its login.
        said = str(error.info) if isinstance(error.info, OSError) else type(error.info).__name__
        return Failure(f"cannot reach {name}: {said}", "upstream_error")
    detail = error.info.get("error", error.error) if isinstance(error.info, dict) else error.error
    return refusal(int(error.status_code), detail, "a request")


def _host(text: str, use_ssl: bool | None) -> dict[str, Any]:
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        port = url.port or _PORTS.get(url.scheme)
    except ValueError:
        port = None
    if not port or url.scheme not in _PORTS or not url.hostname or "@" in text or url.query or url.fragment:
        advice = 'such as https://search.example.com:9200; a login goes in "username" and "password_ref"'
        raise Failure(f'each of "hosts" must be an address {advice}', "invalid_config")
    if url.scheme and use_ssl not in (None, url.scheme == "https"):
        raise Failure(f'"use_ssl" contradicts {url.scheme}:// in "hosts"; change one', "invalid_config")
    if use_ssl is None:
        use_ssl = url.scheme == "https" if url.scheme else not is_loopback(url.hostname)
    return {"host": url.hostname, "port": port, "use_ssl": use_ssl, "url_prefix": url.path.rstrip("/")}


def _login(step: Step, context: Context) -> dict[str, str]:
    if step.username is None and step.password_ref is None:
        return {}
    if not (step.username and step.password_ref):
        raise Failure('a login needs both "username" and "password_ref", and neither may be empty', "invalid_config")
    token = b64encode(f"{step.username}:{step.password_ref}".encode()).decode()
    context.conceal(token)
    return {"authorization": f"Basic {token}"}
