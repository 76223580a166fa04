"""Types for the settings of warehouse readers."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from levada.node import Filled
from levada.nodes.connectors._sql.settings import Address

_ENDPOINT = re.compile(r"(https://[\w.-]+|http://(localhost|127\.0\.0\.1))(:\d{1,5})?/?", re.ASCII)
_ACCOUNT = re.compile(r"\w[\w.-]*", re.ASCII)


class Endpoint(Address):
    """A service's origin. A login is sent there, so only on this machine may it be without TLS."""

    __slots__ = ()

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        text = super().assemble(pieces, folder).text
        if not (found := _ENDPOINT.fullmatch(text)) or int((found[3] or ":0")[1:]) > 65535:
            raise ValueError("must be https://HOST or https://HOST:PORT; only localhost and 127.0.0.1 may have http://")
        return cls(text.removesuffix("/"))


class Account(Address):
    """Snowflake's identifier of an account, from which its client makes the host's name."""

    __slots__ = ()

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        account = super().assemble(pieces, folder)
        if not _ACCOUNT.fullmatch(account.text) or "snowflakecomputing" in account.text.lower():
            raise ValueError("must be an identifier such as myorg-myaccount: what precedes .snowflakecomputing.com")
        return account


def text_of(address: Address | None) -> str | None:
    return address.text if address else None
