"""Where Chroma and Qdrant keep a collection: in a folder, or on a server that their clients reach with httpx."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast
from urllib.parse import urlsplit

import httpx

from levada.node import Context, Failure, FilePath
from levada.node.hosts import is_loopback
from levada.nodes.connectors._http.response import Response

_POLL_SECONDS = 0.02


@contextmanager
def turn_at(folder: FilePath, mark: str, may_create: bool, context: Context) -> Iterator[str]:
    """Sole use of an embedded store, among threads and processes. `mark` is a file that every such store has.

    A client keeps its index in memory and never sees another's writes, so it must be opened and closed in the block.
    """
    if not may_create and not (folder.path / mark).exists():
        raise Failure(f'"{folder}" holds no such store; write to it first', "not_found", retryable=False)
    with ExitStack() as stack:
        try:
            folder.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder.path, os.O_RDONLY)
        except OSError as error:
            raise Failure(f'cannot use "{folder}" as a store\'s folder: {error.strerror}', "invalid_config") from None
        stack.callback(os.close, descriptor)
        if not _is_taken(descriptor):
            context.log(f'waiting for another step to finish with "{folder}"')
            while not _is_taken(descriptor):
                context.checkpoint()
                time.sleep(_POLL_SECONDS)
        # Closing is not enough while a forked process has a copy of the descriptor.
        stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield os.fspath(folder.path)


def _is_taken(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def server_url(written: str, setting: str, has_key: bool) -> str:
    """Without a scheme, TLS is on for port 443, and for a key that leaves this machine."""
    try:
        parts = urlsplit(written if "://" in written else f"//{written}")
        is_secure = parts.port == 443 or (has_key and not is_loopback(parts.hostname or ""))
        if parts.hostname and parts.scheme in ("", "http", "https") and not {"@", "?", "#", " "} & set(written):
            return f"{parts.scheme or ('https' if is_secure else 'http')}://{parts.netloc}{parts.path.rstrip('/')}"
    except ValueError:
        pass
    raise Failure(f'"{setting}" must be name:port or an http(s) URL, with no login or query', "invalid_config")


def raise_for_status(reply: httpx.Response) -> None:
    """A hook for httpx. The clients' own errors lose the status, or `Retry-After`."""
    if reply.is_error:
        Response(cast(Any, "the server"), reply.status_code, dict(reply.headers), reply.read()).raise_for_status()


def failure_of(error: BaseException, name: str) -> Failure:
    """For what a client raised while it worked on the store of that name."""
    if isinstance(error, Failure):
        reason = f"cannot use {name}: {error.message}"
        return Failure(reason, error.code, retryable=error.retryable, retry_after=error.retry_after)
    if isinstance(error, httpx.TimeoutException):
        return Failure(f'{name} gave no answer in time; "timeout" sets how long to wait', "timeout")
    if isinstance(error, httpx.TransportError):
        return Failure(f"cannot reach {name}: {error}", "upstream_error")
    return Failure(f"cannot use {name}: {str(error)[:500] or type(error).__name__}", "upstream_error")
