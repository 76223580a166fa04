"""`Url`: an address in which data stays data, and which knows whether data chose its host."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote, unquote_plus, urlencode, urljoin, urlsplit

from levada.data.values import as_text
from levada.node import Assembled, Filled

_DEFAULT_PORTS = {"http": 80, "https": 443}
_PUNCTUATION = "%/:?@!$&'()*+,;=[]"
_HOST = re.compile(r"[\w.:\[\]-]*")
_WITHIN_AUTHORITY = re.compile(r"[^/?#]*(//?[^/?#]*)?")
_LOGIN_GOES_ON = re.compile(r"[^/?#]*@")


@dataclass(frozen=True, slots=True, repr=False)
class Url(Assembled):
    """An http or https URL. Escapes are kept as they were given, since a signature may cover them."""

    origin: str
    path: str
    query: str
    login: str
    """`user:password`, percent-encoded, or empty."""
    from_data: bool
    """The run's data had a say in the host or port."""
    is_secret: bool
    """It starts with a secret, so messages do not show its path."""

    @classmethod
    def parse(cls, text: str, *, from_data: bool, is_secret: bool = False) -> Self:
        try:
            parts = urlsplit(text.strip())
            scheme, host, port = parts.scheme, parts.hostname, parts.port
        except ValueError:
            raise ValueError("has a host or port that is not valid") from None
        if scheme not in _DEFAULT_PORTS:
            raise ValueError("must start with http:// or https://")
        if not host or not _HOST.fullmatch(host):
            raise ValueError("has no valid host")
        host = f"[{host}]" if ":" in host else host
        origin = f"{scheme}://{host}" if port in (None, _DEFAULT_PORTS[scheme]) else f"{scheme}://{host}:{port}"
        path, query = quote(parts.path or "/", _PUNCTUATION), quote(parts.query, _PUNCTUATION)
        return cls(origin, path, query, parts.netloc.rpartition("@")[0], from_data, is_secret)

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        text = ""
        from_data = is_secret = False
        in_path = []
        for position, piece in enumerate(pieces):
            if isinstance(piece, str):
                text += piece
            elif position == 0:
                text, from_data, is_secret = as_text(piece.value), not piece.trusted, piece.trusted
            elif _WITHIN_AUTHORITY.fullmatch(text) and not _is_login(pieces[position:]):
                from_data |= not piece.trusted
                text += _part_of_host(piece.value)
            else:
                if "?" not in text:
                    in_path.append(text.rfind("/") + 1)
                text += quote(as_text(piece.value), safe="")
        # Servers resolve a segment of dots even when it is percent-encoded. An empty one names the whole collection.
        if any(unquote(re.split("[/?#]", text[start:])[0]).strip() in ("", ".", "..") for start in in_path):
            raise ValueError('must not get ".", ".." or nothing from a template as a part of its path')
        return cls.parse(text, from_data=from_data, is_secret=is_secret)

    def join(self, link: str) -> Self:
        """Where a link from here leads. It is trusted as far as this URL is."""
        try:
            text = urljoin(str(self), link)
        except ValueError:
            raise ValueError("has no valid host") from None
        url = self.parse(text, from_data=self.from_data, is_secret=self.is_secret)
        return replace(url, login=self.login) if url.origin == self.origin and not url.login else url

    def with_query(self, fields: Mapping[str, Any]) -> Self:
        """With these fields after its own."""
        added = encode_fields(fields)
        return replace(self, query=f"{self.query}&{added}".lstrip("&")) if added else self

    def without_field(self, name: str) -> Self:
        kept = [field for field in self.query.split("&") if unquote_plus(field.partition("=")[0]) != name]
        return replace(self, query="&".join(kept))

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path

    @property
    def shown(self) -> str:
        """For messages: without the parts where credentials live."""
        return f"{self.origin}/…" if self.is_secret else self.origin + self.path

    def __str__(self) -> str:
        return self.origin + self.target


def _is_login(rest: Sequence[str | Filled]) -> bool:
    return bool(_LOGIN_GOES_ON.match("".join(piece for piece in rest if isinstance(piece, str))))


def _part_of_host(value: Any) -> str:
    text = as_text(value)
    if not _HOST.fullmatch(text):
        raise ValueError('has a template in its host that gave more than a host; for a path, write "/" before it')
    return text


def pairs_of(fields: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """A list repeats its name, and null leaves it out."""
    return [
        (name, item)
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]


def encode_fields(fields: Mapping[str, Any]) -> str:
    """As in a query or a form."""
    return urlencode([(name, as_text(value)) for name, value in pairs_of(fields)], quote_via=quote)
