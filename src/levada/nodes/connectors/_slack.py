"""Slack's incoming webhooks, and its markup, in which data stays text."""

import html
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self
from urllib.parse import quote

from levada.data.values import as_text
from levada.node import Assembled, Context, Duration, Failure, FilePath, Filled, Rate, Settings
from levada.nodes.connectors._http import Client, Request, Response, Url, encode_body

LONGEST_TEXT = 40_000
"""Slack takes a longer message, and drops the rest of it without a word."""

_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)
_ADDRESS_PUNCTUATION = "%/:?#@!$&'()*+,;=[]"
_TARGET = re.compile(r"([@#!]|[a-z]+:)[^\s>|]*", re.IGNORECASE)
"""What stands between `<` and the label of a mention or a link."""

_NEW_WEBHOOK = 'make a new incoming webhook in Slack, and give its URL as "webhook_ref"'
_ADVICE = {
    **dict.fromkeys(("invalid_token", "no_service", "no_service_id", "no_active_hooks", "no_team"), _NEW_WEBHOOK),
    **dict.fromkeys(("channel_not_found", "user_not_found"), 'check "channel", or leave it out'),
    "channel_is_archived": f"unarchive the channel, or {_NEW_WEBHOOK}",
    "action_prohibited": "an administrator of the workspace has to allow this webhook to post",
    "posting_to_general_channel_denied": "the webhook's maker may not post in that channel",
}


def escaped(text: str) -> str:
    return html.escape(text, quote=False)


class SlackText(Assembled, str):
    """What is written is markup. What templates give cannot begin or end a mention or a link."""

    __slots__ = ()

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        text = ""
        for piece in pieces:
            if isinstance(piece, str):
                text += piece
            else:
                text = text + as_text(piece.value) if piece.trusted else _with_data(text, as_text(piece.value))
        return cls(text)


def _with_data(markup: str, data: str) -> str:
    before, bracket, within = markup.rpartition("<")
    if bracket and _TARGET.fullmatch(within):
        return markup + quote(data, safe="@")
    if bracket and data and not within.strip():
        if _ADDRESS.match(data):
            return markup + escaped(quote(data, safe=_ADDRESS_PUNCTUATION))
        # The first character after a bracket says what it opens, and `!channel` would ring everyone.
        markup = f"{before}&lt;{within}"
    return markup + escaped(data)


class SlackWebhook(Settings):
    webhook_ref: Url
    """The URL of an incoming webhook. It is a credential, so write it as `secret:NAME`."""
    channel: str | None = None
    """Only a legacy webhook heeds it: that of a Slack app posts to the channel that it was made for."""
    rate_limit: Rate = 1
    """Shared by all iterations and runs of this step. Slack allows about one message a second."""
    timeout: Duration = 30
    allow_private: bool = False
    """Let a host that came from the run's data be a loopback, private or link-local address."""
    ca_file: FilePath | None = None
    """A PEM file of the authorities to trust, in place of the system's."""

    async def post(self, context: Context, markup: str) -> None:
        if not markup.strip():
            raise Failure("the message is empty, which Slack refuses", "invalid_config")
        if len(markup) > LONGEST_TEXT:
            message = f"the message has {len(markup):,} characters, and Slack would cut it at {LONGEST_TEXT:,}"
            raise Failure(f"{message}; send less, or a link to the rest", "limit_exceeded")
        body = encode_body({"text": str(markup)} | ({"channel": self.channel} if self.channel else {}))
        request = Request("POST", replace(self.webhook_ref, is_secret=True), body=body)
        try:
            response = await self._client(context).send(request)
        except Failure as failure:
            if advice := _ADVICE.get(as_text((failure.output or {}).get("body")).strip()):
                raise Failure(
                    f"{failure.message}; {advice}", failure.code, output=failure.output, retryable=False
                ) from None
            raise
        _require_taken(response)

    def _client(self, context: Context) -> Client:
        return Client(
            context,
            timeout=self.timeout,
            rate_limit=self.rate_limit,
            allow_private=self.allow_private,
            follow_redirects=False,
            ca_file=self.ca_file.path if self.ca_file else None,
        )


def _require_taken(response: Response) -> None:
    """Slack redirects a URL that is no webhook's to its home page, and its Web API refuses with a 200."""
    if response.status >= 300:
        raise response.refusal(f", so the message was not posted; {_NEW_WEBHOOK}", "not_found")
    body = None
    with suppress(Failure):
        body = response.body()
    if isinstance(body, dict) and body.get("ok") is False:
        raise response.refusal(f' with the error "{body.get("error")}"; {_NEW_WEBHOOK}')
