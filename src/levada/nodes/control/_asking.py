"""`Asking`: how long a person has to decide, and how they hear of it."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta

from levada.node import Context, Record, Settings
from levada.nodes.connectors._email import require_client
from levada.nodes.control._notices import EmailNotice, SlackNotice

_NEEDED = {"slack": "webhook_ref", "email": "to, smtp_host, smtp_credential_ref"}


def _lacking(channel: str) -> ValueError:
    return ValueError(f'needs "{channel}: {{{_NEEDED[channel]}}}" to say where its notice goes')


class Asking(Settings, mixin=True):
    timeout_hours: Annotated[float, Meta(gt=0, le=1_000_000)] | None = None
    """By default it waits for ever."""
    notification_channel: Literal["none", "slack", "email"] = "none"
    """Where to send a notice, with a link to a page of `levada serve` that asks. It needs `LEVADA_PUBLIC_URL`."""
    slack: SlackNotice | None = None
    """The webhook, for a notice by `slack`."""
    email: EmailNotice | None = None
    """The recipients and the mail server, for a notice by `email`."""

    @staticmethod
    def check_channel(config: Mapping[str, Any]) -> None:
        chosen = config.get("notification_channel")
        for channel in _NEEDED:
            if chosen == channel and channel not in config:
                raise _lacking(channel)
            if chosen is None and channel in config:
                raise ValueError(f'has "{channel}", which is used only with "notification_channel: {channel}"')
        if "email" in config and chosen not in ("none", "slack"):
            require_client()

    def __post_init__(self) -> None:
        if self.notification_channel != "none" and self._channel is None:
            raise _lacking(self.notification_channel)

    @property
    def _channel(self) -> SlackNotice | EmailNotice | None:
        return {"none": None, "slack": self.slack, "email": self.email}[self.notification_channel]

    async def decision(self, context: Context, question: str, since: datetime, name: str = "") -> Record:
        """`{decision, by, at, comment}`, also if the time ran out."""
        until = since + timedelta(hours=self.timeout_hours) if self.timeout_hours else None
        notify = partial(self._channel.notify, context) if self._channel else None
        answer = await context.ask(question, until, notify, name)
        return answer or {"decision": "timed_out", "by": None, "at": until, "comment": None}
