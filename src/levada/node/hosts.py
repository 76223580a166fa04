"""Where a server is, for nodes that send it a login."""

import re
from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta

from levada.node.setting_types import Trusted

Port = Annotated[int, Meta(ge=1, le=65535)]

_NAME = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*")


def is_loopback(host: str) -> bool:
    """Whether it names this machine, to which a login may go without TLS."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Host(Trusted):
    """A name or an address."""

    __slots__ = ()

    @classmethod
    def checked(cls, text: str) -> str:
        if not _NAME.fullmatch(text.strip()):
            raise ValueError("must be a name or an address alone, with no scheme, login, port or path")
        return text.strip()
