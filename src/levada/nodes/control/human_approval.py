from datetime import timedelta
from typing import Annotated, Literal

from msgspec import Meta

from levada.node import Context, Data, Example, Node, Outputs


class HumanApproval(Node, type="human_approval", effect="pure", waits=True, decides=True):
    """Wait, durably, until a person approves or rejects.

    `levada run` asks on its terminal. Without one it exits with code 3; `levada approve` then records the decision,
    and `levada resume` goes on.
    """

    approval_message: str = "Approve?"
    """What the person is asked. A bare name in a template is a field of the input."""
    timeout_hours: Annotated[float, Meta(gt=0, le=1_000_000)] | None = None
    """By default it waits for ever."""
    notification_channel: Literal["none"] = "none"
    """Where to send word that a decision is wanted."""

    ports = {
        "out": "`{decision, by, at, comment}`, whatever the decision.",
        "approved": "The input, if approved.",
        "rejected": "The input, if rejected.",
        "timed_out": "The input, if nobody decided in time.",
    }

    async def run(self, context: Context, data: Data = None) -> Outputs:
        until = context.now() + timedelta(hours=self.timeout_hours) if self.timeout_hours else None
        answer = await context.ask(self.approval_message, until)
        answer = answer or {"decision": "timed_out", "by": None, "at": until, "comment": None}
        return Outputs({"out": answer, answer["decision"]: data})

    examples = [
        Example(
            {"approval_message": "Refund order {{order_id}}?", "timeout_hours": 48},
            given={"order_id": 7},
            ports={"timed_out": {"order_id": 7}},
        )
    ]
