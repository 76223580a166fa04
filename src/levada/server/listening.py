"""The server's process: its socket, its start and its graceful stop."""

import asyncio
import errno
import gc
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import TYPE_CHECKING

import uvicorn

from levada.problems import Invalid
from levada.server import logs
from levada.server.app import make_app
from levada.server.callers import dismiss_callers
from levada.server.connection import Connection
from levada.server.library import Library
from levada.server.replicas import join_replicas
from levada.server.service import Service
from levada.server.watching import keep_triggers
from levada.store.store import Store

if TYPE_CHECKING:
    from levada.cluster import Cluster

REQUEST_GRACE_SECONDS = 3
"""How long requests in flight may take before they are answered with the ids of their runs."""
KEEP_ALIVE_SECONDS = 75
"""Longer than proxies keep a connection, so that none sends a request down one that is closing."""
YOUNG_OBJECTS = 10_000
"""With Python's default, the collector comes so often that it keeps meeting the runs in flight."""


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Invalid(f"port {port} is in use; stop what listens there, or choose another with --port") from None
        raise Invalid(f"cannot listen on {host}, port {port}: {str(error.strerror).partition(' (')[0]}") from None


class _Http(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own handlers would raise the signal again as it returns, before the runs are put away."""
        yield


async def serve(
    store: Store,
    library: Library,
    listener: socket.socket,
    token: str,
    ready: Callable[[], None],
    cluster: "Cluster | None" = None,
) -> None:
    """Until SIGTERM or SIGINT. A second one ends the process at once, which loses nothing."""
    service = Service(store, library)
    service.engine.cluster = cluster
    logs.set_up(service)
    if store.database.lease_seconds:
        await asyncio.to_thread(join_replicas, store, library.folder, token)
    stop = _stop_signal()
    http = _Http(_config(service, listener, token))
    async with service:
        answering = asyncio.create_task(http.serve([listener]))
        triggers = asyncio.create_task(keep_triggers(service))
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        ready()
        ended, _ = await asyncio.wait([stop, answering, triggers], return_when=asyncio.FIRST_COMPLETED)
        triggers.cancel()
        http.should_exit = True
        await asyncio.wait([answering, triggers], timeout=REQUEST_GRACE_SECONDS)
        dismiss_callers(service)
    # What stays open after this is a stream of events.
    await asyncio.wait([answering], timeout=1)
    for connection in list(http.server_state.connections):
        connection.transport.abort()
    await asyncio.gather(answering, *ended)


def _stop_signal() -> "asyncio.Future[None]":
    loop, numbers = asyncio.get_running_loop(), (signal.SIGTERM, signal.SIGINT)
    stop = loop.create_future()

    def on_signal() -> None:
        for number in numbers:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)
        stop.set_result(None)

    for number in numbers:
        loop.add_signal_handler(number, on_signal)
    return stop


def _config(service: Service, listener: socket.socket, token: str) -> uvicorn.Config:
    return uvicorn.Config(
        make_app(service, token, ip_address(listener.getsockname()[0]).is_loopback),
        http=Connection,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=60,
    )
