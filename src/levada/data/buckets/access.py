"""`Access`: where a bucket is, and with what to open it."""

import json
import re
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

import msgspec

from levada.problems import Failure

if TYPE_CHECKING:
    from obstore.store import ObjectStore

_NAME = re.compile(r"[\w$][\w.-]*", re.ASCII)
_ENDPOINT = re.compile(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", re.ASCII)
_RETRIES = 3
_LONGEST = timedelta(days=7)


class Access(msgspec.Struct, frozen=True, kw_only=True):
    """Settings that cannot be right raise `ValueError`, whose text goes on from "the step"."""

    bucket: str
    endpoint: str | None = None
    credentials: str | None = None
    """Without them, the provider's usual chain is asked."""
    anonymous: bool = False
    timeout: float = 60
    """The longest wait for the service to answer, or to send more."""

    noun: ClassVar[str] = "bucket"

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.bucket):
            raise ValueError(f'needs the name of a {self.noun} alone, such as "reports", not "{self.bucket}"')
        if self.endpoint is not None:
            check_endpoint(self.endpoint)
        if not 0 < self.timeout <= _LONGEST.total_seconds():
            raise ValueError('needs a "timeout" above 0, of at most 7d')
        if self.anonymous and self.credentials is not None:
            raise ValueError('cannot both have credentials and be "anonymous"')

    def __repr__(self) -> str:
        return f"<{type(self).__name__} to {self.bucket}>"

    @property
    def root(self) -> str:
        """What comes before a key in an object's URL."""
        raise NotImplementedError

    def secrets(self) -> list[str]:
        """The parts of the credentials that must never be shown."""
        raise NotImplementedError

    def open(self) -> "ObjectStore":
        """Finds credentials, which may block, and fails as `auth` if there are none. Asks nothing of the bucket."""
        raise NotImplementedError

    def drop_uploads(self, key: str) -> None:
        """Discard the parts of unfinished uploads to this key, where the service would keep them and can list them."""

    def client_settings(self, endpoint: str | None) -> dict[str, Any]:
        """A request has no deadline of its own, as a download may take hours."""
        wait = timedelta(seconds=self.timeout)
        return {
            "client_options": {
                "allow_http": bool(endpoint and urlsplit(endpoint).scheme == "http"),
                "connect_timeout": min(wait, timedelta(seconds=10)),
                "read_timeout": wait,
                "timeout": _LONGEST,
            },
            "retry_config": {"max_retries": _RETRIES, "retry_timeout": _LONGEST},
        }


def check_endpoint(url: str) -> None:
    if not _ENDPOINT.fullmatch(url):
        raise ValueError('needs an address such as "https://storage.example.com", with no login or query in it')


def json_object(text: str, setting: str, expected: str) -> dict[str, Any]:
    """The failure does not quote the text, which is a secret."""
    try:
        fields = json.loads(text)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise Failure(f'"{setting}" must hold {expected}', "invalid_config")
    return fields


def no_credentials(provider: str, reason: object, advice: str) -> Failure:
    told = " ".join(str(reason).split())[:400].rstrip(".")
    return Failure(f"found no usable credentials for {provider} ({told}); {advice}", "auth", retryable=False)
