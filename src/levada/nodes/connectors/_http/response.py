"""`Response`: what came back, as a value or as a failure."""

import re
import time
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from levada.data.values import from_json
from levada.node import Failure, Record
from levada.nodes.connectors._http.body import is_json, media_type
from levada.nodes.connectors._http.request import Request

ResponseFormat = Literal["auto", "json", "text", "bytes"]

_CODES = {401: "auth", 403: "auth", 404: "not_found", 408: "timeout", 410: "not_found", 429: "rate_limited"}
_TEXT_ENDINGS = ("xml", "yaml", "javascript", "ndjson", "jsonl", "/csv", "urlencoded")
_CHARSET = re.compile(r';\s*charset="?([\w.:-]+)', re.IGNORECASE)
_LONGEST_SHOWN = 500
_UP_TO_LAST_WORD = re.compile(r'.*[\s"<]', re.DOTALL)


class Response(NamedTuple):
    request: Request
    """The last one, if there were redirects."""
    status: int
    headers: dict[str, str]
    """Names are in lower case."""
    content: bytes

    @property
    def head(self) -> Record:
        return {"status": self.status, "headers": self.headers}

    def body(self, format: ResponseFormat = "auto") -> Any:
        """Parsed JSON, text or bytes; by the content type unless `format` says which."""
        try:
            return self._parse(format)
        except Failure as failure:
            message = f'{self} with a body that is {failure.message}; "response_format" can take it as text or bytes'
            raise Failure(message, failure.code, output=self._output()) from None

    def _parse(self, format: ResponseFormat) -> Any:
        content_type = self.headers.get("content-type", "")
        if not self.content and format in ("auto", "json"):
            return None
        format = _format_of(content_type) if format == "auto" else format
        if format == "bytes":
            return self.content
        charset = found[1] if (found := _CHARSET.search(content_type)) else "UTF-8"
        try:
            text = self.content.decode(charset).removeprefix("\ufeff")
        except (UnicodeError, LookupError):
            raise Failure(f"not {charset} text") from None
        return from_json(text) if format == "json" else text

    def _output(self) -> Record:
        for format in ("auto", "text"):
            with suppress(Failure):
                return self.head | {"body": self._parse(format)}
        return self.head | {"body": self.content}

    def refusal(self, reason: str, code: str = "upstream_error") -> Failure:
        """The failure for a response that cannot be used. `reason` goes on from "GET … answered 200"."""
        return Failure(f"{self}{reason}", code, output=self._output(), retryable=False)

    def raise_for_status(self) -> None:
        if self.status >= 400:
            failure = self.refusal(self._excerpt(), _CODES.get(self.status, "upstream_error"))
            failure.retryable = self.status >= 500 or self.status in (408, 429)
            failure.retry_after = _seconds_until(self.headers.get("retry-after", ""))
            raise failure

    def _excerpt(self) -> str:
        text = self.content[:_LONGEST_SHOWN].decode(errors="replace")
        if len(self.content) > _LONGEST_SHOWN:
            # The cut falls between words, to leave a secret whole for the mask to find.
            text = (found[0] if (found := _UP_TO_LAST_WORD.match(text)) else "") + "…"
        return f": {text}" if text else ""

    def __str__(self) -> str:
        return f"{self.request} answered {self.status}"


def _format_of(content_type: str) -> ResponseFormat:
    if is_json(content_type):
        return "json"
    kind = media_type(content_type)
    return "text" if kind.startswith("text/") or kind.endswith(_TEXT_ENDINGS) else "bytes"


def _seconds_until(retry_after: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        if moment := parsedate_tz(retry_after):
            return max(0, mktime_tz(moment) - time.time())
    return None
