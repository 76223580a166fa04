"""`Sftp`: the server, how to know it, and how to log in."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from msgspec import Meta

from levada.node import Context, Duration, FilePath, Node, require
from levada.node.hosts import Host, Port
from levada.nodes.connectors._objects import Key

if TYPE_CHECKING:
    from levada.nodes.connectors._sftp.backend import SftpBackend

SSH_PORT = 22
FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{43}")
PUBLIC_KEY = re.compile(r"(?:ssh|ecdsa)-\S+ AAAA[A-Za-z0-9+/=]+")
Text = Annotated[str, Meta(min_length=1)]


class Server(NamedTuple):
    """What connections must have in common to be shared."""

    host: str
    port: int
    user: str
    password: str | None
    private_key: str | Path | None
    passphrase: str | None
    host_keys: tuple[str, ...]
    known_hosts: Path | None
    timeout: float

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == SSH_PORT else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"the SFTP server {self.address}"


class Sftp(Node, mixin=True):
    host: Host
    """The server's name, which cannot come from the run's data."""
    port: Port = SSH_PORT
    user: Text
    password_ref: Text | None = None
    """The password, as `secret:NAME`."""
    private_key_ref: Text | None = None
    """The text of a private key, as `secret:NAME`: Ed25519, ECDSA or RSA, in OpenSSH or PEM form."""
    private_key_file: FilePath | None = None
    """The same in a file."""
    passphrase_ref: Text | None = None
    """What the private key is encrypted with, as `secret:NAME`."""
    host_key: str | list[str] | None = None
    """The server's public key (`ssh-ed25519 AAAA…`) or its fingerprint (`SHA256:…`); or a list of them."""
    known_hosts: FilePath | None = None
    """In place of `host_key`: the file that has the server's key. By default `~/.ssh/known_hosts`."""
    timeout: Duration = 60
    """The longest that the server may be silent."""

    def __post_init__(self) -> None:
        if not self.timeout:
            raise ValueError('needs "timeout" to be above 0')
        if not (self.password_ref or self.private_key_ref or self.private_key_file):
            raise ValueError('needs "password_ref", "private_key_ref" or "private_key_file" to log in with')
        if self.private_key_ref and self.private_key_file:
            raise ValueError('takes only one of "private_key_ref", "private_key_file"')
        if self.host_key is not None and self.known_hosts:
            raise ValueError('takes only one of "host_key", "known_hosts"')
        if self.host_key is not None and not (self._host_keys() and all(self._host_keys())):
            raise ValueError('needs "host_key" to be a public key, "ssh-ed25519 AAAA…", or a fingerprint, "SHA256:…"')

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("sftp", "asyncssh")
        super().check_step(config, inputs, has_body)

    def _host_keys(self) -> tuple[str, ...]:
        """Each as it stands in a line that `ssh-keyscan` or `ssh-keygen -l` prints; empty if there is none in it."""
        lines = self.host_key.strip().splitlines() if isinstance(self.host_key, str) else self.host_key or []
        found = (PUBLIC_KEY.search(line) or FINGERPRINT.search(line) for line in lines if not line.startswith("#"))
        return tuple(key[0] if key else "" for key in found)

    @asynccontextmanager
    async def backend(self, context: Context, path: Key, settle: float | None = None) -> "AsyncIterator[SftpBackend]":
        """For files at or under `path`."""
        from levada.nodes.connectors._sftp.backend import SftpBackend
        from levada.nodes.connectors._sftp.session import Pool

        server = Server(
            str(self.host),
            self.port,
            self.user,
            self.password_ref,
            self.private_key_file.path if self.private_key_file else self.private_key_ref,
            self.passphrase_ref,
            self._host_keys(),
            self.known_hosts.path if self.known_hosts else None,
            self.timeout,
        )
        root = f"sftp://{self.user}@{server.address}" + ("" if path.text.startswith("/") else "/~/")
        pool = await context.resource(("sftp", server), partial(Pool, server))
        async with pool.session() as session:
            yield SftpBackend(session, root, context.key, settle)


def check_path(path: Key) -> None:
    if path.text.startswith("~/"):
        raise ValueError('needs a path without "~/": one that does not start with "/" starts at the login\'s folder')
