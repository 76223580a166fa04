"""Connections that steps and runs share."""

import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from levada.data.work import current_work
from levada.node import Context, Failure
from levada.nodes.connectors._sql.dialect import Connection, Database

MOST_CONNECTIONS = 10
_TURN_SECONDS = 0.05


class Pool:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._idle: list[Connection] = []
        self._places = threading.Semaphore(MOST_CONNECTIONS)

    @contextmanager
    def lend(self) -> Iterator[Connection]:
        while not self._places.acquire(timeout=_TURN_SECONDS):
            current_work().checkpoint()
        try:
            connection = self._take()
            try:
                with current_work().interruptible(connection.interrupt):
                    yield connection
            except BaseException:
                connection.close()
                raise
            self._idle.append(connection)
        finally:
            self._places.release()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return self._database.connect()
            if connection.is_alive():
                return connection
            connection.close()


@contextmanager
def connected(database: Database, context: Context) -> Iterator[Any]:
    """A connection that cancelling interrupts. The client's errors leave the block as failures."""

    @asynccontextmanager
    async def opened() -> AsyncIterator[Pool]:
        pool = Pool(database)
        try:
            yield pool
        finally:
            pool.close()

    try:
        with context.block_on(context.resource(database, opened)).lend() as connection:
            yield connection
    except Failure:
        raise
    except Exception as error:
        raise database.failure(error) or error from None
