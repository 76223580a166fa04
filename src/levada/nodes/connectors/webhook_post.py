from typing import Any

from msgspec import UNSET

from levada.node import Context, Example, Outputs
from levada.nodes.connectors._http import BodyText, HttpNode, encode_body
from levada.nodes.connectors._http.body import is_json


class WebhookPost(HttpNode, type="webhook_post"):
    """Post the input as JSON, with an Idempotency-Key. A status of 400 or more fails the step."""

    body_template: BodyText | Any = UNSET
    """What to post in place of the input: a mapping, or JSON text, in which templates are escaped."""

    async def run(self, context: Context, data: Any = None) -> Outputs:
        value = data if self.body_template is UNSET else self.body_template
        content_type = self.header("content-type")
        as_json = not isinstance(value, bytes) and (content_type is None or is_json(content_type))
        body = None if value is None else encode_body(value, "json" if as_json else None, content_type)
        return await self.call(context, "POST", body)

    examples = [
        Example({"url": "https://api.example.com/hooks/orders"}, given={"id": 7}, out={"ok": True}),
        Example(
            {"url": "https://api.example.com/hooks/chat", "body_template": {"text": "Exported {{ count }} orders"}},
            given={"count": 12},
            out={"ok": True},
        ),
    ]
