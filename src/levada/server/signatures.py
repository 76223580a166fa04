"""Signed webhooks. The schemes differ in what HMAC-SHA256 signs and how it is written; `token` signs nothing."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import NamedTuple

from levada.flow.triggers import Signed
from levada.problems import Failure
from levada.server.access import Headers
from levada.server.replies import Refusal

TOLERANCE_SECONDS = 300


class _Claim(NamedTuple):
    expected: str
    offered: list[str]
    """There are several while a sender changes its secret."""
    timestamp: str | None = None


def verify(signed: Signed, secret: str, headers: Headers, body: bytes, now: float) -> None:
    """Also takes the signature out of the headers."""
    header, read_claim = signed.header, _SCHEMES[signed.scheme]
    written = headers.pop(header.lower(), None)
    if not written:
        raise Refusal(401, f"the header {header} is missing", "auth")
    expected, offered, timestamp = read_claim(secret, written, headers, body)
    if not any(hmac.compare_digest(expected.encode(), one.encode()) for one in offered):
        raise Refusal(401, f"the signature in {header} does not match the body", "auth")
    if timestamp is not None and not (timestamp.isdecimal() and abs(now - float(timestamp)) <= TOLERANCE_SECONDS):
        raise Refusal(401, f"the signature's timestamp is not within {TOLERANCE_SECONDS} seconds of now", "auth")


def _plain(secret: str, written: str, headers: Headers, body: bytes) -> _Claim:
    return _Claim(_digest(secret.encode(), "", body).hex(), [written.lower().removeprefix("sha256=")])


def _shopify(secret: str, written: str, headers: Headers, body: bytes) -> _Claim:
    return _Claim(b64encode(_digest(secret.encode(), "", body)).decode(), [written])


def _stripe(secret: str, written: str, headers: Headers, body: bytes) -> _Claim:
    parts = [part.strip() for part in written.split(",")]
    timestamp = next(iter(_tagged(parts, "t=")), "")
    return _Claim(_digest(secret.encode(), f"{timestamp}.", body).hex(), _tagged(parts, "v1="), timestamp)


def _standard(secret: str, written: str, headers: Headers, body: bytes) -> _Claim:
    try:
        key = b64decode(secret.removeprefix("whsec_") + "==")
    except ValueError:
        key = b""
    if not key:
        raise Failure('the secret of a Standard Webhooks signature must be base64, after "whsec_"', "missing_secret")
    timestamp = headers.get("webhook-timestamp", "")
    digest = _digest(key, f"{headers.get('webhook-id', '')}.{timestamp}.", body)
    return _Claim(b64encode(digest).decode(), _tagged(written.split(), "v1,"), timestamp)


def _digest(key: bytes, head: str, body: bytes) -> bytes:
    return hmac.digest(key, head.encode("latin-1") + body, "sha256")


def _tagged(parts: list[str], tag: str) -> list[str]:
    return [part.removeprefix(tag) for part in parts if part.startswith(tag)]


_SCHEMES: dict[str, Callable[[str, str, Headers, bytes], _Claim]] = {
    "hmac": _plain,
    "shopify": _shopify,
    "stripe": _stripe,
    "standard": _standard,
    "token": lambda secret, written, headers, body: _Claim(secret, [written]),
}
