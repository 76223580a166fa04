"""The notice of an approval, as a Slack message and as a mail."""

from html import escape

from levada.node import Context, Failure
from levada.node.notices import Notice, shown_time
from levada.nodes.connectors._email import Mail, Recipients, Smtp, mailboxes_of, send
from levada.nodes.connectors._slack import SlackText, SlackWebhook, escaped

LONGEST_QUESTION = 3000
"""Slack breaks a message up at 4,000 characters, which could part a question from its link."""


class SlackNotice(SlackWebhook):
    heading: SlackText | None = None
    """The first line, in Slack's markup: the place for a mention. By default it names the flow."""

    async def notify(self, context: Context, notice: Notice) -> None:
        heading = self.heading or f"*{escaped(_title(notice))}*"
        quoted = "\n".join(f"> {escaped(line)}" for line in _question(notice).splitlines())
        link = f"<{escaped(notice.link)}|Approve or reject>, until {shown_time(notice.expires_at)}"
        await self.post(context, f"{heading}\n{quoted}\n{link}")


class EmailNotice(Smtp):
    to: Recipients
    """Who is asked. All get one link, and the first to decide settles it."""
    subject: str | None = None
    """By default it names the flow."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subject and not self.subject.isprintable():
            raise ValueError('must not have a line break or another control character in "subject"')

    async def notify(self, context: Context, notice: Notice) -> None:
        question, until = _question(notice), f"until {shown_time(notice.expires_at)}"
        text = f"{question}\n\nApprove or reject, {until}:\n{notice.link}\n"
        html = (
            f'<p style="white-space: pre-wrap">{escape(question)}</p>'
            f'<p><a href="{escape(notice.link)}">Approve or reject</a>, {until}.</p>'
        )
        # Mail programs drop a second mail with the same Message-ID, so one that is repeated is seen once.
        key = f"{context.key} {context.now()}"
        try:
            await send(self, Mail(key, mailboxes_of(self.to), self.subject or _title(notice), text, html), context)
        except Failure as failure:
            if failure.code != "outcome_unknown":
                raise
            # A second notice does no harm, whereas a lost one leaves the run waiting.
            raise Failure(failure.message, "upstream_error") from None


def _title(notice: Notice) -> str:
    return f"{notice.flow} waits for a decision"


def _question(notice: Notice) -> str:
    is_long = len(notice.question) > LONGEST_QUESTION
    return f"{notice.question[:LONGEST_QUESTION]}… (the page has the rest)" if is_long else notice.question
