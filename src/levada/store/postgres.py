"""PostgreSQL, set up to behave as the store expects: durable commits, and one writer at a time."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ConnectionTimeout, DiskFull, LockNotAvailable

from levada.problems import Failure
from levada.store.database import PATIENCE_SECONDS, Busy, Connection, T
from levada.store.migrations import MIGRATIONS, pending
from levada.store.postgres_dialect import Translator, translate_migration
from levada.store.postgres_lease import HOLDS_LEASE, introduction, keep_renewing, lease_seconds, presence
from levada.store.postgres_link import Link, Session

LOOP_SECONDS = 2
"""The longest that an event loop waits for an answer, or for its turn to write."""
THREAD_SECONDS = 10
"""The longest that any other thread waits for an answer."""
STALL_SECONDS = 5
"""A writer that has said nothing for this long, while others wait for their turn, is cut off."""
_PROBE_SECONDS = 0.25

_DEFAULTS = {"connect_timeout": 2, "application_name": "levada"}
_WRITE_LOCK = int.from_bytes(b"levada")
_BEGIN = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
# With these TCP settings the server drops the locks of a machine that has vanished within half a minute.
_SET_UP = """
    SET search_path = levada; SET lock_timeout = '1s'; SET tcp_user_timeout = '25s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET idle_in_transaction_session_timeout = '30s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') != 'remote_apply';
"""
# The server's own timeout does not run in the midst of a pipeline, and would strike when nobody is waiting.
_CUT_OFF_STALLED = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::int8 << 32 | objid::int8) = {_WRITE_LOCK}
    AND datname = current_database() AND usename = current_user
    AND wait_event_type = 'Client' AND state_change < statement_timestamp() - make_interval(secs => %s)
"""


class Postgres:
    """Each of its connections holds a lock that stands for `owner`, so no one writes while it looks dead."""

    def __init__(self, url: str, owner: str) -> None:
        self._options = _options(url)
        self.lease_seconds: float | None = (lease := lease_seconds())
        self._stall_seconds = min(lease, STALL_SECONDS)
        self._set_up = (_SET_UP + introduction(owner, lease)).encode()
        self._reader, self._writer = Link(self._connect, THREAD_SECONDS), Link(self._connect, THREAD_SECONDS)
        self._loops = Link(self._connect, LOOP_SECONDS)
        """Event loops have a connection to themselves, so that they never queue behind a slow thread."""
        self._renewer = Link(self._connect, LOOP_SECONDS)
        self._silence: ConnectionTimeout | None = None
        self._closed = threading.Event()
        try:
            with closing(self._connect()) as session:
                _migrate(session, self._stall_seconds)
        except psycopg.Error as error:
            raise self._failure(error) from None
        threading.Thread(target=keep_renewing, args=(self._renewer, lease, self._closed), daemon=True).start()

    def read(self, sql: str, *parameters: Any) -> Sequence[Any]:
        with self._holding(self._loops if _is_on_loop() else self._reader) as link:
            return link.attempt(lambda session: Translator(session).execute(sql, parameters).fetchall())

    def write(self, work: Callable[[Connection], T], patient: bool = True) -> T:
        if not patient:
            raise Busy
        link, patience = (self._loops, LOOP_SECONDS) if _is_on_loop() else (self._writer, PATIENCE_SECONDS)
        with self._holding(link):
            # Only the beginning is ever repeated: a commit whose answer was lost may have happened.
            session = link.attempt(partial(_begin, patience=patience, stall_seconds=self._stall_seconds))
            try:
                result = work(Translator(session))
                session.commit()
            except BaseException:
                session.close()
                raise
            return result

    def holds_lease(self, owner: str) -> bool | None:
        holds: bool | None = self.read(HOLDS_LEASE, presence(owner))[0][0]
        return holds

    def close(self) -> None:
        self._closed.set()
        for link in (self._reader, self._writer, self._loops, self._renewer):
            with link.lock:
                link.close()

    @contextmanager
    def _holding(self, link: Link) -> Iterator[Link]:
        with link.lock:
            if self._silence:
                raise self._failure(self._silence)
            try:
                yield link
            except psycopg.Error as error:
                if isinstance(error, ConnectionTimeout) and not self._silence:
                    self._silence = error
                    threading.Thread(target=self._await_return, daemon=True).start()
                raise self._failure(error) from None

    def _await_return(self) -> None:
        """While the server is silent only this thread waits for it, and every call fails at once."""
        while self._silence and not self._closed.wait(_PROBE_SECONDS):
            with suppress(psycopg.Error):
                self._connect().close()
                self._silence = None

    def _connect(self) -> Session:
        if self._closed.is_set():
            raise psycopg.InterfaceError("it has been closed")
        session = Session.connect(autocommit=True, **self._options)
        try:
            session.silence_seconds = LOOP_SECONDS
            session.execute(self._set_up)
        except BaseException:
            session.close()
            raise
        return session

    def _failure(self, error: psycopg.Error) -> Failure:
        # Later lines can quote the values of a row.
        reason = " ".join(str(error).partition("\n")[0].split())
        if password := self._options.get("password"):
            reason = reason.replace(password, "***")
        full = isinstance(error, DiskFull)
        advice = "free some space on its server" if full else "check its server and LEVADA_DATABASE_URL"
        message = f"the PostgreSQL store cannot be used: {reason}; {advice}"
        return Failure(message, "disk_full" if full else "store_error")


def _options(url: str) -> dict[str, Any]:
    # The library's own complaints quote the URL, and a stray `@` or `/` moves part of the password into the host.
    with suppress(psycopg.Error, ValueError):
        given = conninfo_to_dict(url)
        if url.startswith(("postgresql://", "postgres://")) and "@" not in f"{given.get('host')}{given.get('dbname')}":
            return _DEFAULTS | given | {"client_encoding": "UTF8"}
    raise Failure(
        "LEVADA_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with special characters percent-encoded",
        "store_error",
    )


def _is_on_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _begin(session: Session, patience: float, stall_seconds: float) -> Session:
    """The wait for the write lock is made of short ones, so that it is never taken for silence."""
    deadline = time.monotonic() + patience
    while True:
        try:
            session.execute(_BEGIN.encode())
            return session
        except LockNotAvailable:
            session.rollback()
            session.execute(_CUT_OFF_STALLED, [stall_seconds])
            if time.monotonic() > deadline:
                raise
        except BaseException:
            session.close()
            raise


def _migrate(session: Session, stall_seconds: float) -> None:
    if (encoding := session.info.parameter_status("server_encoding")) != "UTF8":
        raise Failure(f"the database of LEVADA_DATABASE_URL must have the encoding UTF8, not {encoding}", "store_error")
    session.silence_seconds = THREAD_SECONDS
    if not _pending(session):
        return
    _begin(session, PATIENCE_SECONDS, stall_seconds)
    session.silence_seconds = float("inf")
    session.execute("SET LOCAL lock_timeout = 0")
    # IF NOT EXISTS would ask for the right to make a schema even when there is one.
    if not session.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'levada'").fetchall():
        session.execute("CREATE SCHEMA levada")
    session.execute("CREATE TABLE IF NOT EXISTS version AS SELECT 0 AS number")
    for statement in _pending(session):
        session.execute(translate_migration(statement).encode())
    session.execute("UPDATE version SET number = %s", [len(MIGRATIONS)])
    session.commit()


def _pending(session: Session) -> list[str]:
    exists = session.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'levada' AND tablename = 'version'").fetchall()
    [(version,)] = session.execute("SELECT number FROM version").fetchall() if exists else [(0,)]
    return pending(version, "the PostgreSQL store")
