from collections.abc import Mapping
from typing import Any

from levada.node import Context, Data, Example, Node, Outputs
from levada.nodes.control._asking import Asking


class HumanApproval(Node, Asking, type="human_approval", effect="pure", waits=True, decides=True):
    """Wait, durably, until a person approves or rejects.

    `levada run` asks on its terminal. Without one it exits with code 3; `levada approve` then records the decision,
    and `levada resume` goes on.
    """

    approval_message: str = "Approve?"
    """What the person is asked. A bare name in a template is a field of the input."""

    ports = {
        "out": "`{decision, by, at, comment}`, whatever the decision.",
        "approved": "The input, if approved.",
        "rejected": "The input, if rejected.",
        "timed_out": "The input, if nobody decided in time.",
    }

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        cls.check_channel(config)

    async def run(self, context: Context, data: Data = None) -> Outputs:
        answer = await self.decision(context, self.approval_message, context.now())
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
