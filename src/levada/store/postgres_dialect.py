"""The store's SQL and text, as PostgreSQL wants them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import psycopg

from levada.store.database import Statement

_TYPES = {"TEXT": 'text COLLATE "C"', "INTEGER": "bigint", "REAL": "float8", "BLOB": "bytea", "WITHOUT ROWID": ""}
_TYPE = re.compile(rf"\b(?:{'|'.join(_TYPES)})\b")


def translate_migration(statement: str) -> str:
    return _TYPE.sub(lambda found: _TYPES[found[0]], statement)


class Result:
    def __init__(self, cursor: psycopg.Cursor[Any]) -> None:
        self._cursor = cursor

    @property
    def rowcount(self) -> int:
        return self._cursor.rowcount

    def fetchall(self) -> list[Any]:
        return [tuple(map(_unescape, row)) for row in self._cursor.fetchall()]


class Translator:
    """The store's `Connection`, over one of psycopg's."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Result:
        return Result(self._connection.execute(_placeholders(sql), list(map(_escape, parameters)), binary=True))

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> None:
        self.batch((sql, row) for row in rows)

    def batch(self, statements: Iterable[Statement]) -> list[int]:
        statements = list(statements)
        if len(statements) < 2:
            return [self.execute(*statement).rowcount for statement in statements]
        with self._connection.pipeline():
            results = [self.execute(*statement) for statement in statements]
        return [result.rowcount for result in results]


@lru_cache(256)
def _placeholders(sql: str) -> bytes:
    return sql.replace("?", "%s").encode()


def _escape(value: Any) -> Any:
    """PostgreSQL's text cannot hold NUL. The pairs that stand for it and for their own mark keep the order of texts."""
    return value.replace("\1", "\1\2").replace("\0", "\1\1") if isinstance(value, str) else value


def _unescape(value: Any) -> Any:
    return value.replace("\1\1", "\0").replace("\1\2", "\1") if isinstance(value, str) else value
