"""Where a server is, for connectors that send it a login."""

import re
from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta

from levada.data.values import as_text
from levada.node import Assembled, Filled

Port = Annotated[int, Meta(ge=1, le=65535)]

_NAME = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*")


class Host(Assembled, str):
    """A name or an address. The run's data has no say in it, or whoever sends that could be sent the login."""

    __slots__ = ()

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        if any(isinstance(piece, Filled) and not piece.trusted for piece in pieces):
            raise ValueError("must not come from the run's data; write it in the flow, or keep it in a secret")
        text = "".join(piece if isinstance(piece, str) else as_text(piece.value) for piece in pieces).strip()
        if not _NAME.fullmatch(text):
            raise ValueError("must be a name or an address alone, with no scheme, login, port or path")
        return cls(text)

    @property
    def is_loopback(self) -> bool:
        try:
            return self.lower() == "localhost" or ip_address(self).is_loopback
        except ValueError:
            return False
