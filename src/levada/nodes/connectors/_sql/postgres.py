"""Connecting to PostgreSQL, and what its errors mean."""

import os
import re
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from levada.node import Context, Failure
from levada.node.hosts import is_loopback
from levada.nodes.connectors._sql.dialect import CONNECT_SECONDS, Connection, Database

TEXT_FORMS = (
    "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';"
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL standard_conforming_strings = on"
)
"""Values cross as text, in forms that lose nothing. Each transaction sets them, as a pooler may share the session."""

_DEFAULTS = {
    "application_name": "levada",
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 60,
    "keepalives_interval": 10,
    "keepalives_count": 6,
}
_CANCEL_SECONDS = 3
_STATES = (
    ("28|42501", "auth"),
    ("3D|3F|42P01", "not_found"),
    ("53300", "rate_limited"),
    ("57014|55P03", "timeout"),
    ("21|22|23|44|P0", "invalid_data"),
    ("54", "limit_exceeded"),
    ("0A|25006|2B|42", "invalid_config"),
)
_REFUSALS = (
    ("authentication failed|no password supplied|pg_hba.conf|role .* (does not exist|is not permitted)", "auth"),
    ("permission denied|certificate|does not support SSL", "auth"),
    ("database .* does not exist", "not_found"),
    ("too many|slots are reserved", "rate_limited"),
    ("timeout expired", "timeout"),
    ("invalid .*value", "invalid_config"),
)
"""A failure to connect has no SQLSTATE in libpq, only its text."""
_FINAL = frozenset({"auth", "not_found"})
_MOST_DETAIL = 300


@dataclass(frozen=True)
class Postgres(Database):
    conninfo: str = field(repr=False)
    opens: "type[Session]"

    # `?` and `%` are operators.
    placeholder: ClassVar[str] = "(?!)"

    @classmethod
    def at(cls, text: str, opens: "type[Session]", context: Context) -> Self:
        """From a URL or from `key=value` pairs."""
        try:
            given = conninfo_to_dict(text)
        except psycopg.Error:
            # The client's own message would quote a part of the text.
            example = "postgresql://user:password@host:5432/database, with the password percent-encoded"
            raise Failure(f'"connection_ref" is not a connection string such as {example}', "invalid_config") from None
        if "@" in str(given.get("host", ""))[1:]:
            raise Failure('"connection_ref" has "@" in its user or password; write that as %40', "invalid_config")
        if re.match(r"\w+://[^@/]*:[^@/]*/[^?]*@", text):
            # The start of the password would be taken for a port, and the rest for a database, and errors name both.
            advice = "write those as %2F and %40"
            raise Failure(
                f'"connection_ref" has "/" in its password or "@" in its database; {advice}', "invalid_config"
            )
        for name in ("password", "sslpassword"):
            if given.get(name):
                context.conceal(str(given[name]))
        return cls(conninfo(given), opens)

    def connect(self) -> "Session":
        options: Any = {"autocommit": True, "prepare_threshold": None, "cursor_factory": psycopg.RawCursor}
        return self.opens(psycopg.connect(self.conninfo, **options))

    def failure(self, error: Exception) -> Failure | None:
        if not isinstance(error, psycopg.Error):
            return None
        if error.sqlstate:
            return refusal(error, self.opens.name)
        text = " ".join(str(error).partition("\nMultiple connection attempts")[0].split())
        code = next((code for words, code in _REFUSALS if re.search(words, text)), "upstream_error")
        if isinstance(error, psycopg.DataError):
            code = "invalid_data"
        elif re.search("certificate|does not support SSL", text):
            text += "; a server must prove its name over TLS, so give the certificate of its authority"
        return Failure(f"{self.opens.name}: {text}", code, retryable=False if code in _FINAL else None)


def refusal(error: psycopg.Error, name: str, place: str | None = None) -> Failure:
    """An error that the server sent."""
    report = error.diag
    code = next((code for states, code in _STATES if re.match(states, error.sqlstate or "")), "upstream_error")
    parts = [report.message_primary, report.message_detail, place or report.context, report.message_hint]
    text = "; ".join(" ".join(part[:_MOST_DETAIL].split()).rstrip(".") for part in parts if part)
    return Failure(f"{name}: {text}", code, retryable=False if code in _FINAL else None)


def conninfo(given: dict[str, Any]) -> str:
    """With our defaults. Unless `sslmode` is given, a server on another machine must prove its name."""
    settings: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "utf8"}

    def chosen(name: str) -> str:
        return str(given.get(name) or os.environ.get(f"PG{name.upper()}", ""))

    is_local = not chosen("service") and all(map(_is_local, (chosen("hostaddr") or chosen("host")).split(",")))
    if not chosen("sslmode") and not is_local:
        settings["sslmode"] = "verify-full"
    has_authority = chosen("sslrootcert") not in ("", "system") or Path("~/.postgresql/root.crt").expanduser().exists()
    if (settings.get("sslmode") or chosen("sslmode")) == "verify-full" and not has_authority:
        # The OpenSSL inside the client's wheel does not know where this system keeps its authorities.
        settings["sslrootcert"] = ssl.get_default_verify_paths().cafile or "system"
    return make_conninfo(**settings)


def _is_local(host: str) -> bool:
    return not host or is_loopback(host) or host.startswith(("/", "@"))


class Session(Connection):
    name: ClassVar[str] = "PostgreSQL"

    def __init__(self, client: "psycopg.Connection[Any]") -> None:
        self.client = client
        self._socket = socket.socket(fileno=os.dup(client.fileno()))
        self._stopper = threading.Thread(target=self._stop, daemon=True)

    def interrupt(self) -> None:
        if not self._stopper.ident:
            self._stopper.start()

    def is_alive(self) -> bool:
        try:
            self.client.execute("SELECT 1")
        except psycopg.Error:
            return False
        return True

    def close(self) -> None:
        if self._stopper.ident:
            self._stopper.join()
        self.client.close()
        self._socket.close()

    def _stop(self) -> None:
        """The request stops the server's work. Shutting the socket ends ours, even if the server cannot be reached."""
        with suppress(psycopg.Error):
            self.client.cancel_safe(timeout=_CANCEL_SECONDS)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
