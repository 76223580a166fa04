"""Types for the settings of warehouse readers."""

import re

from levada.node import Trusted

_ENDPOINT = re.compile(r"(https://[\w.-]+|http://(localhost|127\.0\.0\.1))(:\d{1,5})?/?", re.ASCII)
_ACCOUNT = re.compile(r"\w[\w.-]*", re.ASCII)


class Endpoint(Trusted):
    """A service's origin. A login is sent there, so only on this machine may it be without TLS."""

    __slots__ = ()

    @classmethod
    def checked(cls, text: str) -> str:
        if not (found := _ENDPOINT.fullmatch(text)) or int((found[3] or ":0")[1:]) > 65535:
            raise ValueError("must be https://HOST or https://HOST:PORT; only localhost and 127.0.0.1 may have http://")
        return text.removesuffix("/")


class Account(Trusted):
    """Snowflake's identifier of an account, from which its client makes the host's name."""

    __slots__ = ()

    @classmethod
    def checked(cls, text: str) -> str:
        if not _ACCOUNT.fullmatch(text) or "snowflakecomputing" in text.lower():
            raise ValueError("must be an identifier such as myorg-myaccount: what precedes .snowflakecomputing.com")
        return text
