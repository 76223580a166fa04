"""`Mail`: what is to be sent."""

from collections.abc import Sequence
from typing import NamedTuple

from levada.nodes.connectors._email.addresses import Mailbox


class Attached(NamedTuple):
    filename: str
    content_type: str
    content: bytes


class Mail(NamedTuple):
    key: str
    """Mails with the same key have the same Message-ID."""
    to: Sequence[Mailbox]
    subject: str
    text: str | None = None
    html: str | None = None
    """Sent as it is, so data in it must have been escaped."""
    cc: Sequence[Mailbox] = ()
    bcc: Sequence[Mailbox] = ()
    reply_to: Sequence[Mailbox] = ()
    attachments: Sequence[Attached] = ()
