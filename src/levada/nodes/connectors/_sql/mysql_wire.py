"""One session with a MySQL server, for blocking code.

The client is asynchronous, so each session has an event loop of its own, which turns only during a call.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import asyncmy
from asyncmy import MySQLError
from asyncmy.connection import MySQLResult
from asyncmy.constants.COMMAND import COM_STMT_EXECUTE
from asyncmy.protocol import pack_binary_params

from levada.data.work import Cancelled
from levada.nodes.connectors._sql.dialect import Connection

T = TypeVar("T")
Row = tuple[Any, ...]

_PART_ROWS, _PART_BYTES = 8192, 8 << 20
_PARTING_SECONDS = 2


class _Loop(asyncio.SelectorEventLoop):
    """Keeps hold of the socket, which the client lets go of before TLS has finished with it."""

    transport: Any = None

    async def create_connection(self, *arguments: Any, **options: Any) -> Any:
        self.transport, protocol = await super().create_connection(*arguments, **options)
        return self.transport, protocol


class Session:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._loop = _Loop()
        self._task: asyncio.Task[Any] | None = None
        self._client: Any = None
        self.is_busy = False
        """The server is at work on a statement, or has rows still to send."""

    def open(self, seconds: float) -> None:
        async def connect() -> None:
            self._client = asyncmy.Connection(**self._options)  # type: ignore[no-untyped-call]
            await asyncio.wait_for(self._client.connect(), seconds)

        try:
            self._run(connect())
        except BaseException:
            self.is_busy = False
            self.close()
            raise

    def another(self, seconds: float) -> "Session":
        """A second session, with the same login."""
        session = Session(self._options)
        session.open(seconds)
        return session

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self._client.get_server_info()

    def is_alive(self) -> bool:
        if self.is_busy or self._loop.is_closed():
            return False
        try:
            self._run(asyncio.wait_for(self._client.ping(reconnect=False), _PARTING_SECONDS))
        except (MySQLError, OSError):
            return False
        return True

    def execute(self, sql: str, *parameters: Any) -> Sequence[Row]:
        """A statement of our own, and its few rows."""

        async def execute() -> Sequence[Row]:
            if parameters:
                async with await self._client.prepare(sql) as statement:
                    return (await statement.execute(parameters)).rows or ()
            await self._client.query(sql)
            return self._client._result.rows or ()

        return self._run(execute())

    def prepare(self, sql: str) -> Any:
        return self._run(self._client.prepare(sql))

    def send(self, statement: Any, parameters: Sequence[Any]) -> int:
        """Run a prepared statement that gives no rows. Gives the number of its warnings."""
        return int(self._run(statement.execute(parameters)).warning_count)

    def forget(self, statement: Any) -> None:
        self._run(statement.close())

    def start(self, statement: Any, parameters: Sequence[Any]) -> Any:
        """Run a prepared query, as far as its first row. The client's own way would hold them all in memory."""

        async def start() -> Any:
            bound = pack_binary_params(tuple(parameters), "utf8") if parameters else b""
            await self._client._execute_command(COM_STMT_EXECUTE, statement._execute_header + bound)
            result: Any = MySQLResult(self._client)
            try:
                await result.init_unbuffered_query()
            finally:
                result.unbuffered_active = False
            return result

        result = self._run(start())
        self.is_busy = bool(result.field_count)
        return result

    def parts(self, result: Any, decode: Callable[[Any], Row], limit: int | None) -> Iterator[list[Row]]:
        """The rows of what was started. `decode` makes one of a packet."""
        count, has_ended = 0, False

        async def part(most: int) -> list[Row]:
            nonlocal has_ended
            rows: list[Row] = []
            size, read = 0, self._client.read_packet
            while len(rows) < most and size < _PART_BYTES:
                packet = await read()
                data = packet.get_all_data()
                if data[0] and (has_ended := result._check_packet_is_eof(packet)):
                    break
                size += len(data)
                rows.append(decode(packet))
            return rows

        while not has_ended and count != limit:
            rows = self._run(self._on_demand(part, min(_PART_ROWS, limit - count) if limit else _PART_ROWS))
            self.is_busy = not has_ended
            if has_ended:
                self._loop.transport.resume_reading()
            count += len(rows)
            if rows:
                yield rows

    async def _on_demand(self, work: Callable[[int], Coroutine[Any, Any, T]], size: int) -> T:
        """The client takes in all that a server sends, however fast. This lets it only once `work` has to wait."""
        transport = self._loop.transport
        wanted = self._loop.call_soon(transport.resume_reading)
        try:
            return await work(size)
        finally:
            wanted.cancel()
            transport.pause_reading()

    def interrupt(self) -> None:
        with suppress(RuntimeError):
            if task := self._task:
                self._loop.call_soon_threadsafe(task.cancel)

    def _stop(self) -> None:
        """End the statement in progress: the server might not notice for hours that we have left."""
        if not self.is_busy:
            return
        with suppress(MySQLError, OSError):
            other = self.another(_PARTING_SECONDS)
            try:
                other.execute(f"KILL {self._client.thread_id():d}")
            finally:
                other.close()

    def close(self) -> None:
        # The caller may be the engine's event loop, in whose thread no other can turn.
        closer = threading.Thread(target=self._close)
        closer.start()
        closer.join()

    def _close(self) -> None:
        if self._loop.is_closed():
            return
        self._stop()
        if self._loop.transport:
            self._loop.transport.resume_reading()
        if self._client and not self.is_busy:
            with suppress(MySQLError, OSError):
                self._run(asyncio.wait_for(self._client.ensure_closed(), _PARTING_SECONDS))
        if self._loop.transport:
            self._loop.transport.abort()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        self.is_busy = True
        self._task = task = self._loop.create_task(work)
        try:
            result = self._loop.run_until_complete(task)
        except asyncio.CancelledError:
            raise Cancelled from None
        except MySQLError as error:
            # Only the server's own errors have a state, and after one it has nothing more to send.
            self.is_busy = getattr(error, "sqlstate", None) is None
            raise
        self.is_busy = False
        return result


class InSession(Connection):
    def __init__(self, session: Session) -> None:
        self._session = session

    def interrupt(self) -> None:
        self._session.interrupt()

    def is_alive(self) -> bool:
        return self._session.is_alive()

    def close(self) -> None:
        self._session.close()
