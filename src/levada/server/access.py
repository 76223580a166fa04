"""Who may call: the token, the browser that has signed in, and no page of another origin."""

import hmac
import os
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from starlette.requests import cookie_parser
from starlette.types import Scope

from levada.data.disk import replacing, taking_turns
from levada.node import Reply
from levada.server.replies import Refusal

Headers = dict[str, str]
"""Names are in lower case."""

SIGN_IN_PATH = "/sign-in"
_COOKIE_SECONDS = 30 * 86400


def kept_token(file: Path) -> str:
    """The token in the file, which is made if it is not there."""
    with taking_turns(file):
        if not (file.exists() and file.read_text().strip()):
            with replacing(file) as draft:
                draft.touch()
                draft.chmod(0o600)
                draft.write_text(os.urandom(32).hex() + "\n")
    return file.read_text().strip()


def headers_of(scope: Scope) -> Headers:
    headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
    if len(headers) < len(scope["headers"]):
        repeated: dict[str, list[str]] = {}
        for name, value in scope["headers"]:
            repeated.setdefault(name.decode(), []).append(value.decode("latin-1"))
        return {name: ("; " if name == "cookie" else ", ").join(values) for name, values in repeated.items()}
    return headers


class Access:
    def __init__(self, token: str, is_loopback: bool = True) -> None:
        self._token = token.encode()
        self._is_loopback = is_loopback
        # The link is printed, and a cookie goes to every port of a host, so neither holds the token itself.
        self._key = hmac.digest(self._token, b"browser", "sha256").hex()
        self._cookie = f"levada_{hmac.digest(self._token, b'cookie', 'sha256').hex()[:8]}"
        self.sign_in_link = f"{SIGN_IN_PATH}?key={self._key}"

    def sign_in(self, scope: Scope) -> Reply:
        if not hmac.compare_digest(scope["query_string"], f"key={self._key}".encode()):
            raise Refusal(401, "this is not the link that `levada serve` printed", "auth")
        cookie = f"{self._cookie}={self._key}; Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Strict"
        return Reply(303, {"location": "/", "set-cookie": cookie, "cache-control": "no-store"}, b"")

    def require_token(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode("latin-1"), self._token)):
            message = "send `Authorization: Bearer TOKEN`, or open the link that `levada serve` printed"
            raise Refusal(401, message, "auth", {"www-authenticate": "Bearer"})

    def require_token_or_cookie(self, headers: Headers) -> None:
        given = cookie_parser(headers["cookie"]).get(self._cookie, "") if "cookie" in headers else ""
        if not hmac.compare_digest(given.encode(), self._key.encode()):
            self.require_token(headers)

    def refuse_other_hosts(self, headers: Headers) -> None:
        """A page whose own name has been pointed at this machine would pass for one of ours."""
        if self._is_loopback and not _names_this_machine(headers.get("host", "localhost")):
            message = "this server answers only as localhost or by its address; a proxy must send that as Host"
            raise Refusal(403, message, "forbidden")

    def refuse_rebinding(self, headers: Headers, scope: Scope) -> None:
        """Lets a proxy or tunnel through under its own name. A page that comes directly has our port, and no TLS."""
        host, port = headers.get("host", ""), scope["server"][1]
        if host.endswith(f":{port}") or headers.get("origin", "").startswith("http:"):
            self.refuse_other_hosts(headers)


def refuse_other_origins(headers: Headers) -> None:
    """Browsers send Sec-Fetch-Site over TLS and to loopback, and Origin with all that can have an effect."""
    if site := headers.get("sec-fetch-site"):
        is_foreign = site not in ("same-origin", "none")
    else:
        is_foreign = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
    if is_foreign:
        raise Refusal(403, "a web page of another origin may not call this server", "forbidden")


@lru_cache
def _names_this_machine(host: str) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].lower()
    try:
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
