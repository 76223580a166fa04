from levada.node import Context, Data, Example, Node, Record
from levada.nodes.connectors._slack import SlackText, SlackWebhook


class SlackAlert(SlackWebhook, Node, type="slack_alert"):
    """Post a message to Slack, through an incoming webhook."""

    message_template: SlackText
    """In Slack's markup; data cannot become a mention or a link. A bare name in a template is a field of the input."""

    ports = {"out": "`{ok: true}`, once Slack has taken the message."}

    async def run(self, context: Context, data: Data = None) -> Record:
        await self.post(context, self.message_template)
        return {"ok": True}

    examples = [
        Example(
            {"webhook_ref": "secret:slack_webhook", "message_template": "<!here> *{{count}}* refunds are overdue"},
            given={"count": 4},
            out={"ok": True},
        )
    ]
