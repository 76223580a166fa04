"""Connections that outlast a step, and what becomes of a request when the server is silent or gone."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncssh
from asyncssh import SFTPClient, SSHClientConnection

from levada.node import Failure
from levada.nodes.connectors._idle import Idle
from levada.nodes.connectors._sftp.login import log_in
from levada.nodes.connectors._sftp.settings import Server

MOST_CONNECTIONS = 4
"""Servers limit an account's connections, and OpenSSH starts to drop them at ten that are logging in."""

_LOST = (asyncssh.SFTPConnectionLost, asyncssh.SFTPNoConnection, asyncssh.DisconnectError)
MISSING = (asyncssh.SFTPNoSuchFile, asyncssh.SFTPNoSuchPath)
_LIKELY_CAUSES = {
    "Failure": "; its disk or the account's quota may be full",
    "Bad message": "; the name may be too long, or not valid there",
}
"""OpenSSH has these two replies for most of what can go wrong."""


class Session:
    """A connection that is made when it is needed, and again after it was lost. One step has it at a time."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._open: tuple[SSHClientConnection, SFTPClient] | None = None
        self._opening = asyncio.Lock()
        self.has_connected = False
        self._users = 0
        self._alarm: asyncio.TimerHandle | None = None
        self._silent: SSHClientConnection | None = None

    @asynccontextmanager
    async def using(self, purpose: str) -> AsyncIterator[SFTPClient]:
        """`purpose` goes on from "cannot". A block that takes many requests calls `heard` after each."""
        connection, client = await self._connected()
        self._users += 1
        self.heard()
        try:
            yield client
        except asyncio.CancelledError:
            # Its requests are not to go out, nor the next ones to wait behind them.
            self._drop(connection)
            raise
        except (*_LOST, ConnectionError):
            self._drop(connection)
            if connection is self._silent:
                raise self._timed_out(f"cannot {purpose}: the server") from None
            raise Failure(f"cannot {purpose}: the connection was lost", "upstream_error") from None
        except asyncssh.SFTPError as error:
            raise _refusal(purpose, error) from None
        finally:
            self._users -= 1
            self.heard()

    def heard(self) -> None:
        """Silence is timed over the whole connection, since on a slow line a request waits long behind others."""
        if self._alarm:
            self._alarm.cancel()
        if self._users:
            self._alarm = asyncio.get_running_loop().call_later(self._server.timeout, self._give_up)

    def close(self) -> None:
        if self._open:
            self._open[0].close()
            self._drop(self._open[0])

    def _drop(self, connection: SSHClientConnection) -> None:
        connection.abort()
        if self._open and self._open[0] is connection:
            self._open = None

    def _give_up(self) -> None:
        if self._open:
            self._silent = self._open[0]
            self._drop(self._silent)

    async def _connected(self) -> tuple[SSHClientConnection, SFTPClient]:
        async with self._opening:
            if not self._open or self._open[0].is_closed():
                try:
                    async with asyncio.timeout(self._server.timeout):
                        self._open = await self._connect()
                except TimeoutError:
                    raise self._timed_out(str(self._server)) from None
            self.has_connected = True
            return self._open

    async def _connect(self) -> tuple[SSHClientConnection, SFTPClient]:
        connection = await log_in(self._server)
        try:
            return connection, await connection.start_sftp_client(path_errors="replace")
        except BaseException as error:
            connection.abort()
            if isinstance(error, asyncssh.Error | OSError):
                message = f"{self._server} took the login, but did not start SFTP: {error}"
                raise Failure(message, "upstream_error") from None
            raise

    def _timed_out(self, who: str) -> Failure:
        return Failure(f'{who} was silent for the "timeout" of {self._server.timeout:g} s', "timeout")


class Pool(Idle[Session]):
    def __init__(self, server: Server) -> None:
        super().__init__(MOST_CONNECTIONS, Session.close)
        self._server = server

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Session]:
        """One that fails or is cancelled is closed, which also closes its files and ends its requests."""
        async with self.turns:
            session = self.take() or Session(self._server)
            try:
                yield session
            except BaseException:
                session.close()
                raise
            self.keep(session)


def _refusal(purpose: str, error: asyncssh.SFTPError) -> Failure:
    if isinstance(error, MISSING):
        return Failure(f"cannot {purpose}: there is no such file or folder", "not_found")
    if isinstance(error, asyncssh.SFTPPermissionDenied):
        return Failure(f"cannot {purpose}: the server denies permission", "auth", retryable=False)
    advice = _LIKELY_CAUSES.get(error.reason, "")
    return Failure(f'cannot {purpose}: the server says "{error.reason}"{advice}', "upstream_error")
