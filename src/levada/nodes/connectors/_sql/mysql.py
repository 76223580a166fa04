"""MySQL and MariaDB: logging in, what their errors mean, and reading."""

import re
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asyncmy import MySQLError

from levada.data.work import current_work
from levada.node import Failure, Table
from levada.nodes._sql_text import Sql
from levada.nodes.connectors._sql.binding import quote
from levada.nodes.connectors._sql.dialect import CONNECT_SECONDS, Connection, Database, Source
from levada.nodes.connectors._sql.forms import Shape, Tuples
from levada.nodes.connectors._sql.mysql_columns import bound
from levada.nodes.connectors._sql.mysql_destination import MysqlDestination
from levada.nodes.connectors._sql.mysql_errors import failure_of
from levada.nodes.connectors._sql.mysql_results import decoder, forms_of
from levada.nodes.connectors._sql.mysql_wire import InSession, Session

SILENCE_SECONDS = 3600

_READING = (
    "SET time_zone = '+00:00', group_concat_max_len = 1073741824, sql_select_limit = 18446744073709551615; "
    "SET SESSION TRANSACTION READ ONLY"
)
_WRITING = (
    "SET time_zone = '+00:00', sql_notes = 1, max_error_count = 64, completion_type = 0, "
    "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"
)
_QUERY = re.compile(
    r"(?:[\s(]|(?:--|#)[^\n]*+|/\*(?!M?!)(?>.*?\*/))*+(?:SELECT|WITH|VALUES|TABLE|SHOW|DESC|DESCRIBE|EXPLAIN)\b",
    re.IGNORECASE | re.DOTALL,
)
"""A read-only session would still run statements such as SET GLOBAL and KILL."""
_CUT_SHORT = (1260, 1301)
"""The warnings that a value was too long for the server's limits, and came cut or as null."""


@dataclass(frozen=True)
class Mysql(Database):
    host: str
    port: int
    database: str
    user: str
    password: str = field(repr=False)
    uses_tls: bool
    authority: Path | None
    batch_size: int | None
    """The rows of one INSERT. None for a reader."""

    def connect(self) -> Connection:
        session = Session(
            {
                "host": self.host,
                "port": self.port,
                "database": self.database,
                "user": self.user,
                "password": self.password.encode(),
                "ssl": self._tls() if self.uses_tls else None,
                "allow_public_key_retrieval": True,
                "autocommit": True,
                "connect_timeout": CONNECT_SECONDS,
                "read_timeout": SILENCE_SECONDS,
                "init_command": _WRITING if self.batch_size else _READING,
                "program_name": "levada",
            }
        )
        with current_work().interruptible(session.interrupt):
            session.open(CONNECT_SECONDS)
        return MysqlDestination(session, self.database, self.batch_size) if self.batch_size else MysqlSource(session)

    def failure(self, error: Exception) -> Failure | None:
        place = f"MySQL at {self.host}:{self.port}"
        if isinstance(error, TimeoutError):
            return Failure(f"{place} did not answer in {CONNECT_SECONDS} s", "timeout")
        if isinstance(error, OSError):
            return Failure(f"the connection to {place} was lost: {error}", "upstream_error")
        return failure_of(error, place) if isinstance(error, MySQLError) else None

    def quote(self, name: str) -> str:
        return quote(name)

    def _tls(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.authority)
        except OSError as error:
            raise Failure(f'cannot read "ssl_ca", {self.authority}: {error.strerror}', "invalid_config") from None


class MysqlSource(InSession, Source):
    def read(self, query: Sql, limit: int | None) -> Table:
        sql, given = query.bind(lambda _: "?")
        if not _QUERY.match(sql):
            raise Failure('"query" must be one that only reads, such as a SELECT', "invalid_config")
        try:
            parameters = list(map(bound, given))
        except ValueError as error:
            raise Failure(f"a parameter of the query cannot be bound: {error}") from None
        fields, parts = self._start(sql, parameters, limit)
        shape = Shape([each.name for each in fields], map(forms_of, fields))
        return shape.table(parts, lambda: self._start(sql, parameters, limit)[1])

    def _start(self, sql: str, parameters: list[Any], limit: int | None) -> tuple[list[Any], Iterator[Tuples]]:
        if self._session.is_busy:
            self._session = self._session.another(CONNECT_SECONDS)
        statement = self._session.prepare(sql)
        if statement.parameter_count != len(parameters):
            counts = f"the query has {statement.parameter_count} parameters, but {len(parameters)} values for them"
            advice = "each ? needs the input \"params\"; in text, write '' and not \\'; start comments with --, not #"
            raise Failure(f"{counts}; {advice}", "invalid_config")
        result = self._session.start(statement, parameters)
        if not result.field_count:
            raise Failure('"query" must be one that gives rows; take out its INTO', "invalid_config")
        return result.fields, self._parts(statement, result, limit)

    def _parts(self, statement: Any, result: Any, limit: int | None) -> Iterator[Tuples]:
        yield from self._session.parts(result, decoder(result.fields), limit)
        if self._session.is_busy:
            self._session.close()
            return
        for _, number, text in self._session.execute("SHOW WARNINGS") if result.warning_count else ():
            if number in _CUT_SHORT:
                raise Failure(f"the server cut a value short: {text}", "limit_exceeded")
        self._session.forget(statement)
