"""The secrets that a run has met: hidden in what is shown, and encrypted in what is stored."""

import json
import os
import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

from levada.data import codec
from levada.data.lazy import Lazy
from levada.store.secrets import Cipher

HIDDEN = "***"
_SHORTEST_PART = 8
_CUT_OFF = re.compile(r"\.\.\.|…")
_SEALED = b"\xc1"
"""No MessagePack value starts with this byte."""


class Mask:
    """Secrets may be added from any thread."""

    is_in_data = False
    """A secret has been given to a step that may put it in its output, or has been seen in one."""

    def __init__(self, cipher: Cipher) -> None:
        self.secrets: dict[str, list[str]] = {}
        """Each with its forms."""
        self._cipher = cipher

    def add(self, secret: str) -> None:
        if secret and secret not in self.secrets:
            # A key that cannot be had must fail the step that needs the secret, not a commit later on.
            self._cipher.seal(b"")
            self.secrets = self.secrets | {secret: list(dict.fromkeys(_forms(secret)))}

    @cached_property
    def spool_key(self) -> str:
        """A secret like the others, so the entry that names a spool and its key is itself encrypted."""
        key = os.urandom(32).hex()
        self.add(key)
        return key

    def hide(self, text: str) -> str:
        forms = sorted((form for forms in self.secrets.values() for form in forms), key=len, reverse=True)
        for form in forms:
            text = text.replace(form, HIDDEN)
        for form in forms:
            text = _hide_start(text, form)
        return text

    def hide_within(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.hide(value)
        if isinstance(value, dict):
            return {self.hide_within(key): self.hide_within(part) for key, part in value.items()}
        if isinstance(value, Lazy):
            return _Hidden(value, self)
        if isinstance(value, list):
            return [self.hide_within(part) for part in value]
        return HIDDEN if isinstance(value, bytes) and self.found_in(value) else value

    def found_in(self, data: bytes) -> list[str]:
        return [
            secret
            for secret, forms in self.secrets.items()
            if any(form.encode(errors="surrogatepass") in data for form in forms)
        ]

    def seal(self, data: bytes) -> bytes:
        """Encrypt encoded values if they hold a secret. Whoever opens them learns what to hide."""
        if not (found := self.found_in(data)):
            return data
        self.is_in_data = True
        return _SEALED + self._cipher.seal(codec.encode([found, data]))

    def open(self, stored: bytes) -> bytes:
        if not stored.startswith(_SEALED):
            return stored
        found, data = codec.decode(self._cipher.open(stored[len(_SEALED) :]))
        self.is_in_data = True
        for secret in found:
            self.add(secret)
        return bytes(data)


class _Hidden(Lazy):
    def __init__(self, rows: Lazy, mask: Mask) -> None:
        self._rows = rows
        self._hide = mask.hide_within

    def load(self) -> list[Any]:
        return [self._hide(row) for row in self._rows.load()]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._hide(self._rows[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._hide, self._rows)


def _forms(secret: str) -> Iterator[str]:
    data = secret.encode(errors="surrogatepass")
    yield from filter(None, (secret, secret.strip(), quote(data), quote(data, safe=""), quote_plus(data)))
    yield from (json.dumps(secret, ensure_ascii=ascii)[1:-1] for ascii in (True, False))
    yield repr(secret)[1:-1]
    for encode in (b64encode, urlsafe_b64encode):
        yield encode(data).decode()
        # Within longer text it can start at any of three offsets, and its end characters mix with its neighbours.
        for offset in range(3):
            part = encode(bytes(offset) + data).decode()[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
            if len(part) >= _SHORTEST_PART:
                yield part


def _hide_start(text: str, form: str) -> str:
    """Messages cut long values short, which may leave the start of a secret."""
    start = text.find(form[:_SHORTEST_PART])
    while start >= 0:
        cut = _CUT_OFF.search(text, start, start + len(form) + 3)
        if cut and form.startswith(text[start : cut.start()]):
            text = text[:start] + HIDDEN + text[cut.start() :]
        start = text.find(form[:_SHORTEST_PART], start + 1)
    return text
