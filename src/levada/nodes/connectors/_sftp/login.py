"""Opening an SSH connection. The server is known by its key before any credential is sent."""

import asyncio
import os
from pathlib import Path
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection, SSHKey

from levada.node import Failure
from levada.nodes.connectors._sftp.settings import FINGERPRINT, Server

_KNOWN_HOSTS = "~/.ssh/known_hosts"
_CIPHERS = "^aes128-gcm@openssh.com,aes256-gcm@openssh.com"
"""Put first, since processors have instructions for them."""
_KEY_ALGORITHMS = ("ssh-ed25519", *(f"ecdsa-sha2-nistp{n}" for n in (256, 384, 521)), "rsa-sha2-512", "rsa-sha2-256")


class _Verifier(asyncssh.SSHClient):
    """Asked about a key that is not among the known ones."""

    def __init__(self, fingerprints: list[str]) -> None:
        self.fingerprints = fingerprints
        self.refused: list[SSHKey] = []

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        if key.get_fingerprint() in self.fingerprints:
            return True
        self.refused.append(key)
        return False

    @property
    def untried(self) -> list[str]:
        tried = {algorithm.decode() for key in self.refused for algorithm in key.sig_algorithms}
        return [algorithm for algorithm in _KEY_ALGORITHMS if algorithm not in tried]


async def log_in(server: Server) -> SSHClientConnection:
    options = await asyncio.to_thread(_options, server)
    verifier = _Verifier(list(filter(FINGERPRINT.fullmatch, server.host_keys)))
    while True:
        refused = len(verifier.refused)
        try:
            return await asyncssh.connect(server.host, server.port, client_factory=lambda: verifier, **options)
        except asyncssh.HostKeyNotVerifiable as error:
            # A server shows one of its keys at a time, and a fingerprint does not say which kind to ask for.
            if not (verifier.fingerprints and len(verifier.refused) > refused and verifier.untried):
                raise _untrusted(server, verifier, error) from None
            options["server_host_key_algs"] = verifier.untried
        except asyncssh.PermissionDenied:
            raise Failure(f'{server} refused the login of "{server.user}"', "auth", retryable=False) from None
        except (asyncssh.Error, OSError) as error:
            raise (_untrusted(server, verifier, error) if verifier.refused else _unreached(server, error)) from None


def _options(server: Server) -> dict[str, Any]:
    """Nothing is taken from the machine's SSH settings, keys or agent: a flow logs in alike wherever it runs."""
    return {
        "username": server.user,
        "password": server.password,
        "client_keys": [_private_key(server.private_key, server.passphrase)] if server.private_key else None,
        "known_hosts": _known_keys(server),
        "config": None,
        "agent_path": None,
        "gss_host": None,
        "x509_trusted_certs": None,
        "encryption_algs": _CIPHERS,
    }


def _private_key(source: str | Path, passphrase: str | None) -> SSHKey:
    try:
        return asyncssh.import_private_key(source.read_bytes() if isinstance(source, Path) else source, passphrase)
    except OSError as error:
        raise Failure(f'cannot read "{source}", the "private_key_file": {error.strerror}', "invalid_config") from None
    except ValueError as error:
        advice = 'it must be whole, in OpenSSH or PEM form, with "passphrase_ref" if it is encrypted'
        raise Failure(f"cannot use the private key ({error}); {advice}", "invalid_config") from None


def _known_keys(server: Server) -> Any:
    """In one of the forms that asyncssh takes. Never None, which would turn the check off."""
    file = os.path.expanduser(server.known_hosts or _KNOWN_HOSTS)
    try:
        if server.known_hosts or (not server.host_keys and os.path.exists(file)):
            return asyncssh.read_known_hosts(file)
        return [asyncssh.import_public_key(key) for key in server.host_keys if not FINGERPRINT.fullmatch(key)], [], []
    except (OSError, ValueError) as error:
        what = '"host_key"' if server.host_keys else f'"{file}" as "known_hosts"'
        raise Failure(f"cannot use {what}: {getattr(error, 'strerror', error)}", "invalid_config") from None


def _untrusted(server: Server, verifier: _Verifier, error: Exception) -> Failure:
    where = '"host_key"' if server.host_keys else server.known_hosts or _KNOWN_HOSTS
    if not verifier.refused:
        return Failure(f"{server} cannot be trusted by {where}: {error}", "auth", retryable=False)
    key = verifier.refused[0]
    return Failure(
        f"{server} has the {key.get_algorithm()} key {key.get_fingerprint()}, which is not in {where}, so no login "
        'was sent; if its operator confirms that fingerprint, set it as "host_key"',
        "auth",
        retryable=False,
    )


def _unreached(server: Server, error: Exception) -> Failure:
    if isinstance(error, asyncssh.KeyExchangeFailed):
        return Failure(f"cannot agree on keys with {server}: {error}", "upstream_error", retryable=False)
    number = getattr(error, "errno", None) or 0
    reason = os.strerror(number) if number > 0 else getattr(error, "strerror", None) or error
    return Failure(f"cannot connect to {server}: {reason}", "upstream_error")
