from collections.abc import Mapping
from functools import partial
from typing import Any

from levada.data.lazy import loaded
from levada.data.values import as_text
from levada.node import Context, Data, Example, Failure, FilePath, Node, Rate, Record
from levada.nodes.connectors._email import Mail, Recipients, Smtp, mailboxes_of, require_client, send
from levada.nodes.connectors._email.attachments import Attachment, load_all
from levada.nodes.connectors._email.html import Html, RawHtml
from levada.nodes.connectors._http import HeaderValue

_HANDOVER = "handover"
"""A note: true while the server may or may not have the mail, and the step's result once it has."""


class EmailSend(Node, Smtp, type="email_send"):
    """Send one mail over SMTP, to all its recipients or to none, and never twice."""

    to: Recipients = None
    """Addresses, as a list or with commas between. Text from a template is one address."""
    cc: Recipients = None
    bcc: Recipients = None
    reply_to: Recipients = None
    subject: HeaderValue
    body_template: str | None = None
    """The text. With no text, HTML or attachment, the input is the text."""
    html_template: Html | None = None
    """The HTML, in which what templates give is escaped."""
    raw_html: RawHtml | None = None
    """One template that gives a whole HTML document, which is sent as it is."""
    attachments: list[FilePath | Attachment] = []
    """Paths; or `{filename, content}` for bytes, text or rows, with the settings of their format."""
    rate_limit: Rate | None = None
    """Shared by all iterations and runs of this step."""

    ports = {"out": "`{message_id, recipients, reply}`: `reply` is what the server said on taking the mail."}

    def __post_init__(self) -> None:
        Smtp.__post_init__(self)
        if self.html_template is not None and self.raw_html is not None:
            raise ValueError('takes only one of "html_template", "raw_html"')

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require_client()
        if not any(map(config.get, ("to", "cc", "bcc"))):
            raise ValueError('needs a recipient in "to", "cc" or "bcc"')

    async def run(self, context: Context, data: Data = None) -> Record:
        earlier = context.notes.get(_HANDOVER)
        if isinstance(earlier, dict):
            return earlier
        try:
            if earlier:
                raise Failure("the step was stopped while the server was taking the mail", "outcome_unknown")
            mail = await context.in_thread(partial(self._mail, context.key, data))
            if self.rate_limit:
                await context.throttle(self.rate_limit)
            result = await send(self, mail, context, partial(_note_handover, context))
        except Failure as failure:
            # Only a person can resume an unknown outcome, and one who says to repeat must not meet it again.
            context.note(_HANDOVER, None)
            if failure.code != "outcome_unknown":
                raise
            advice = "find out whether it arrived, then resume with --repeat or --assume-done"
            raise Failure(f"{failure.message}; {advice}", failure.code) from None
        context.note(_HANDOVER, result)
        return result

    def _mail(self, key: str, data: Data) -> Mail:
        text, html = self.body_template, self.raw_html or self.html_template
        if text is None and html is None and not self.attachments:
            text = as_text(loaded(data))
        to, cc, bcc, reply_to = map(mailboxes_of, (self.to, self.cc, self.bcc, self.reply_to))
        return Mail(key, to, str(self.subject), text, html, cc, bcc, reply_to, load_all(self.attachments, data))

    examples = [
        Example(
            {
                "to": "finance@example.com",
                "subject": "The export is ready",
                "body_template": "It has {{ rows }} rows.",
                "smtp_host": "smtp.example.com",
                "smtp_credential_ref": "secret:smtp_login",
            },
            given={"rows": 12},
            out={"message_id": "<5f1c@example.com>", "recipients": ["finance@example.com"], "reply": "Queued"},
        ),
        Example(
            {
                "to": ["Stock <stock@example.com>"],
                "sender": "Reports <reports@example.com>",
                "subject": "Low stock",
                "html_template": "<p><b>{{ len(data) }}</b> products are running out.</p>",
                "attachments": [{"filename": "low-stock.xlsx"}],
                "smtp_host": "localhost",
                "smtp_port": 25,
            },
            given=[{"sku": "A1", "count": 2}],
            out={"message_id": "<90ab@example.com>", "recipients": ["stock@example.com"], "reply": "Queued"},
        ),
    ]


async def _note_handover(context: Context) -> None:
    context.note(_HANDOVER, True)
    await context.commit()
