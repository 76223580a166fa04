"""Secrets: from the environment, or from the store, where they are encrypted."""

import os
import re
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from levada.data.disk import sync
from levada.problems import Failure, Invalid
from levada.store.database import Database

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_VARIABLE = "LEVADA_ENCRYPTION_KEY"
SHORTEST_KEY = 32
_NONCE_BYTES = 12
_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)


class Cipher:
    """AES-256-GCM, with the key from the environment or else from a file that is made on first use."""

    def __init__(self, key_file: Path) -> None:
        self._key_file = key_file

    def seal(self, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, data, None)

    def open(self, sealed: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            return self._aes.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except InvalidTag:
            message = f"this was encrypted with another key; restore {self._key_file} or {KEY_VARIABLE} as it was"
            raise Failure(message, "missing_secret") from None

    @cached_property
    def _aes(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        key = (os.environ.get(KEY_VARIABLE) or self._stored_key()).strip()
        if len(key) < SHORTEST_KEY:
            raise Failure(f"{KEY_VARIABLE} must be at least {SHORTEST_KEY} random characters", "invalid_config")
        return AESGCM(sha256(key.encode()).digest())

    def _stored_key(self) -> str:
        if not self._key_file.exists():
            draft = self._key_file.with_suffix(f".{os.urandom(4).hex()}")
            draft.touch(mode=0o600)
            draft.write_text(os.urandom(32).hex())
            sync(draft)
            # Of two processes that get here at once, the first to link wins, and both read its key.
            with suppress(FileExistsError):
                os.link(draft, self._key_file)
            draft.unlink()
            sync(draft.parent)
        return self._key_file.read_text()


class Secrets:
    """Names ignore case, and `-` is `_`, as they must for the environment's."""

    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    def get(self, name: str) -> str:
        variable = f"LEVADA_SECRET_{_key(name).upper()}"
        # An empty variable is what CI systems give for a secret that they do not have.
        if value := os.environ.get(variable):
            return value
        if rows := self._database.read("SELECT value FROM secrets WHERE name = ?", _key(name)):
            return self._cipher.open(rows[0][0]).decode()
        message = f'there is no secret "{name}"; run `levada secrets set {name}`, or set {variable}'
        raise Failure(message, "missing_secret")

    def set(self, name: str, value: str) -> None:
        if not _NAME.fullmatch(name):
            raise Invalid(f'"{name}" cannot name a secret; use letters, digits, _ and -')
        if not value:
            raise Invalid("a secret cannot be empty")
        sql = "INSERT INTO secrets VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        sealed = self._cipher.seal(value.encode())
        self._database.write(lambda connection: connection.execute(sql, (_key(name), sealed)))

    def delete(self, name: str) -> bool:
        sql = "DELETE FROM secrets WHERE name = ?"
        return self._database.write(lambda connection: connection.execute(sql, (_key(name),)).rowcount > 0)

    def names(self) -> list[str]:
        return [name for (name,) in self._database.read("SELECT name FROM secrets ORDER BY name")]


def _key(name: str) -> str:
    return name.lower().replace("-", "_")
