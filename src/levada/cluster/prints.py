"""Printed lines on their way through the scheduler, which keeps them among its events long after their task is gone.

A line may hold a secret. To mask it a worker would need all the secrets of the run, so it is encrypted instead, with a
key that is forgotten with the task, and the coordinator masks it as it does any other.
"""

import os

from levada.workers import Log

_NONCE_BYTES = 12


def sealing(key: bytes, send: Log) -> Log:
    """For the worker."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    def seal(line: str) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        send((nonce + AESGCM(key).encrypt(nonce, line.encode(errors="surrogatepass"), None)).hex())

    return seal


def opening(key: bytes, log: Log) -> Log:
    """For the coordinator."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    def unseal(text: str) -> None:
        sealed = bytes.fromhex(text)
        log(AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None).decode(errors="surrogatepass"))

    return unseal
