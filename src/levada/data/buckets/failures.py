"""obstore's errors, which are mostly text, as failures. A request's URL is never shown: it may hold a signature."""

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager

from obstore.exceptions import BaseError

from levada.problems import Failure

_STATUS = re.compile(r"status code: (\d{3})")
_URL = re.compile(r"https?://\S+")
_BAD_LOGIN = {"ExpiredToken", "InvalidToken", "TokenRefreshRequired", "InvalidAuthenticationInfo"}
_WRONG_REGION = {"AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "PermanentRedirect"}
_THROTTLED = {"SlowDown", "ServerBusy"}


@contextmanager
def attempting(verb: str, url: str) -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError, ValueError) as error:
        reason, code, retryable = _diagnose(error)
        raise Failure(f"cannot {verb} {url}: {reason}", code, retryable=retryable) from None


def _diagnose(error: Exception) -> tuple[str, str, bool]:
    text, _, details = str(error).partition("\n\nDebug source:")
    if answered := _STATUS.search(text):
        return _refusal(int(answered[1]), _element("Code", text), _element("Message", text))
    if "incorrectly configured region" in text:
        return _refusal(301, "PermanentRedirect", "")
    if isinstance(error, FileNotFoundError):
        return _refusal(404, "", "")
    if re.search(r"empty path segment|illegal path segment|Error parsing Path", text):
        return 'a key must not hold "//", a control character, or a part that is "." or ".."', "invalid_config", False
    if re.search(r"kind: Timeout|TimedOut", details):
        return 'the service did not answer in time; if the link is slow, raise "timeout"', "timeout", True
    if certificate := re.search(r"InvalidCertificate\(\s*(\w+)", details):
        return f"the server's certificate is not trusted ({certificate[1]})", "upstream_error", False
    if "HTTP error" in text:
        causes = re.findall(r'(?:message|error): "([^"]+)"', details)
        return f"the connection failed ({causes[-1] if causes else 'it was dropped'})", "upstream_error", True
    is_ours = isinstance(error, ValueError)
    return _URL.sub("the service", text)[:300], "invalid_config" if is_ours else "upstream_error", not is_ours


def _refusal(status: int, name: str, message: str) -> tuple[str, str, bool]:
    said = f"the service answered {status} {name}".rstrip() + (f" ({message})" if message else "")
    if name in _WRONG_REGION:
        return f'{said}; set "aws_region" to the region of the bucket', "invalid_config", False
    if status in (401, 403) or name in _BAD_LOGIN:
        return f"{said}; check the credentials and what they permit", "auth", False
    if status == 404:
        return said, "not_found", name == "NoSuchUpload"
    if status == 412:
        return "it was replaced after it was listed; run the flow again", "source_changed", True
    if status == 429 or name in _THROTTLED:
        return said, "rate_limited", True
    if status == 408 or name in ("RequestTimeout", "OperationTimedOut"):
        return said, "timeout", True
    return said, "upstream_error", status >= 500 or status == 409


def _element(name: str, text: str) -> str:
    """Its first line: Azure goes on with the request's id and time."""
    found = re.search(f"<{name}>([^<\n]{{0,300}})", text)
    return html.unescape(found[1]).rstrip(".") if found else ""
