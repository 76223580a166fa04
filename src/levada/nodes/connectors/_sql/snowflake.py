"""Snowflake, through its own connector."""

import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import snowflake.connector
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from snowflake.connector import errors
from snowflake.connector.cursor import SnowflakeCursor

from levada.data.work import current_work
from levada.node import Failure, Table
from levada.nodes._sql_text import Sql
from levada.nodes.connectors._sql.dialect import CONNECT_SECONDS, Database, Source
from levada.nodes.connectors._sql.snowflake_types import in_microseconds, parameter, placeholder, schema_of, too_fine
from levada.nodes.connectors._sql.warehouse import bound, whole

PAUSES = (0.25, 0.5, 1, 2, 4, 8)
"""Seconds between the tries of one request."""

_SESSION = {
    "ABORT_DETACHED_QUERY": True,
    "CLIENT_TELEMETRY_ENABLED": False,
    "CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False,
    "GEOGRAPHY_OUTPUT_FORMAT": "WKT",
    "GEOMETRY_OUTPUT_FORMAT": "WKT",
    "MULTI_STATEMENT_COUNT": 1,
    "PYTHON_CONNECTOR_QUERY_RESULT_FORMAT": "ARROW",
    "TIMEZONE": "UTC",
}
_SYNTAX_ERROR = 1003
_LOGIN_ERRORS = range(390_000, 395_000)
_EXPIRED_SESSION = (390_111, 390_112, 390_114)
_CODES = {
    606: "invalid_config",  # no warehouse is selected
    630: "timeout",
    2003: "not_found",
    2043: "not_found",
    3001: "auth",
    290_403: "auth",
    290_404: "not_found",
    290_429: "rate_limited",
}
_CODES_BY_STATE = {"22": "invalid_data", "28": "auth", "42": "invalid_config", "0A": "invalid_config"}


class _OutOfTries(Exception):
    pass


def _pauses() -> Iterator[float]:
    """The connector would try for ever, unless given a `network_timeout`, which also cancels every longer query."""
    for pause in PAUSES:
        current_work().checkpoint()
        yield pause
    raise _OutOfTries


@dataclass(frozen=True)
class Snowflake(Database):
    account: str
    user: str
    warehouse: str | None
    database: str | None
    schema: str | None
    role: str | None
    endpoint: str | None
    password: str | None = field(repr=False)
    private_key: str | None = field(repr=False)
    passphrase: str | None = field(repr=False)

    def connect(self) -> "Session":
        connection = snowflake.connector.connect(
            account=self.account,
            user=self.user,
            warehouse=self.warehouse,
            database=self.database,
            schema=self.schema,
            role=self.role,
            **self._place(),
            **self._proof(),
            session_parameters=dict(_SESSION),
            paramstyle="numeric",
            arrow_number_to_decimal=True,
            login_timeout=CONNECT_SECONDS,
            backoff_policy=_pauses,
            # Else it asks the metadata services of three clouds where it runs, and tells Snowflake.
            platform_detection_timeout_seconds=0.0,
            log_imported_packages_in_telemetry=False,
        )
        connection.telemetry_enabled = False
        return Session(connection)

    def _place(self) -> dict[str, Any]:
        if not self.endpoint:
            return {}
        url = urlsplit(self.endpoint)
        return {"protocol": url.scheme, "host": url.hostname, "port": url.port or (80 if url.scheme == "http" else 443)}

    def _proof(self) -> dict[str, Any]:
        if self.private_key is None:
            return {"password": self.password}
        passphrase = self.passphrase.encode() if self.passphrase else None
        try:
            return {"private_key": load_pem_private_key(self.private_key.encode(), passphrase)}
        except (ValueError, TypeError, UnsupportedAlgorithm):
            advice = 'give the text of a PEM file, and "passphrase_ref" only if it is encrypted'
            raise Failure(f'cannot open the key in "private_key_ref"; {advice}', "invalid_config") from None

    def failure(self, error: Exception) -> Failure | None:
        if isinstance(error, _OutOfTries):
            cause = error.__context__.args[0] if error.__context__ else None
            if isinstance(cause, errors.Error):
                return self.failure(cause)
        if isinstance(error, _OutOfTries | OSError):
            # Their own text has the address, which for a part of a result is signed.
            return Failure(f'the connection to Snowflake\'s account "{self.account}" failed', "upstream_error")
        if isinstance(error, OverflowError):
            return too_fine("outside the years 1677 to 2262")
        if not isinstance(error, errors.Error):
            return None
        code = _code(error)
        query = f" (query {error.sfqid})" if error.sfqid else ""
        retryable = False if code in ("auth", "not_found") else None
        return Failure(f"Snowflake: {error.raw_msg or error.msg}{query}", code, retryable=retryable)


def _code(error: errors.Error) -> str:
    if isinstance(error, errors.TooManyRequests):
        return "rate_limited"
    if isinstance(error, errors.ForbiddenError) or (
        error.errno in _LOGIN_ERRORS and error.errno not in _EXPIRED_SESSION
    ):
        return "auth"
    return _CODES.get(error.errno) or _CODES_BY_STATE.get(error.sqlstate[:2], "upstream_error")


class Session(Source):
    def __init__(self, connection: snowflake.connector.SnowflakeConnection) -> None:
        self._connection = connection
        self._cancelling: threading.Thread | None = None

    def read(self, query: Sql, limit: int | None) -> Table:
        text, values = bound(query, placeholder)
        parameters = [parameter(value) for value in values]
        with self._connection.cursor() as cursor:
            _check(cursor, text, parameters)
            current_work().checkpoint()
            cursor.execute(text, parameters)
            parts = (in_microseconds(part) for table in cursor.fetch_arrow_batches() for part in table.to_batches())
            with closing(parts):
                return whole(schema_of(cursor.description), parts, cursor.rowcount or 0, limit)

    def interrupt(self) -> None:
        if not (self._cancelling and self._cancelling.is_alive()):
            self._cancelling = threading.Thread(target=self._cancel, name="snowflake-cancel", daemon=True)
            self._cancelling.start()

    def _cancel(self) -> None:
        with suppress(Exception), self._connection.cursor() as cursor:
            cursor.execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({self._connection.session_id})")

    def is_alive(self) -> bool:
        return self._connection.is_valid()

    def close(self) -> None:
        self._connection.close(retry=False)


def _check(cursor: SnowflakeCursor, text: str, parameters: list[Any]) -> None:
    """Snowflake has no read-only session. But only a query compiles as a subquery, and compiling runs nothing."""
    try:
        schema_of(cursor.describe(f"SELECT * FROM ({text}\n)", parameters))
    except errors.ProgrammingError as error:
        if error.errno != _SYNTAX_ERROR:
            raise
        raise Failure(f"the query must be one valid SELECT. Snowflake: {error.raw_msg}", "invalid_config") from None
