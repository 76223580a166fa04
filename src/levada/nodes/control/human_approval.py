from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta

from levada.node import Context, Data, Example, Node, Outputs
from levada.nodes.connectors._email import require_client
from levada.nodes.control._notices import EmailNotice, SlackNotice

_NEEDED = {"slack": "webhook_ref", "email": "to, smtp_host, smtp_credential_ref"}


def _lacking(channel: str) -> ValueError:
    return ValueError(f'needs "{channel}: {{{_NEEDED[channel]}}}" to say where its notice goes')


class HumanApproval(Node, type="human_approval", effect="pure", waits=True, decides=True):
    """Wait, durably, until a person approves or rejects.

    `levada run` asks on its terminal. Without one it exits with code 3; `levada approve` then records the decision,
    and `levada resume` goes on.
    """

    approval_message: str = "Approve?"
    """What the person is asked. A bare name in a template is a field of the input."""
    timeout_hours: Annotated[float, Meta(gt=0, le=1_000_000)] | None = None
    """By default it waits for ever."""
    notification_channel: Literal["none", "slack", "email"] = "none"
    """Where to send a notice, with a link to a page of `levada serve` that asks. It needs `LEVADA_PUBLIC_URL`."""
    slack: SlackNotice | None = None
    """The webhook, for a notice by `slack`."""
    email: EmailNotice | None = None
    """The recipients and the mail server, for a notice by `email`."""

    ports = {
        "out": "`{decision, by, at, comment}`, whatever the decision.",
        "approved": "The input, if approved.",
        "rejected": "The input, if rejected.",
        "timed_out": "The input, if nobody decided in time.",
    }

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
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

    async def run(self, context: Context, data: Data = None) -> Outputs:
        until = context.now() + timedelta(hours=self.timeout_hours) if self.timeout_hours else None
        notify = partial(self._channel.notify, context) if self._channel else None
        answer = await context.ask(self.approval_message, until, notify)
        answer = answer or {"decision": "timed_out", "by": None, "at": until, "comment": None}
        return Outputs({"out": answer, answer["decision"]: data})

    examples = [
        Example(
            {"approval_message": "Refund order {{order_id}}?", "timeout_hours": 48},
            given={"order_id": 7},
            ports={"timed_out": {"order_id": 7}},
        ),
        Example(
            {"timeout_hours": 4, "notification_channel": "slack", "slack": {"webhook_ref": "secret:slack_webhook"}},
            given={"order_id": 7},
            ports={"timed_out": {"order_id": 7}},
        ),
    ]
