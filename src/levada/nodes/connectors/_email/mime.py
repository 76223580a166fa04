"""A `Mail` as the bytes and addresses that go over the wire.

Headers that hold data are encoded here and stored raw. Given plain text, the standard library would decode whatever
looks like an encoded word in it, line breaks too.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from email.header import Header
from email.message import EmailMessage, MIMEPart
from email.policy import SMTPUTF8
from email.utils import format_datetime, quote
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote as percent_encoded

import idna

from levada.node import Failure
from levada.nodes.connectors._email.addresses import Mailbox
from levada.nodes.connectors._email.mail import Attached, Mail

_POLICY = SMTPUTF8.clone(cte_type="7bit", refold_source="none")
_PLAIN = re.compile(r"(?!.*=\?)[ -~]{0,900}")


class Envelope(NamedTuple):
    sender: str
    recipients: list[str]
    message_id: str
    content: bytes
    needs_utf8: bool
    """An address has a letter outside ASCII before its @, for which there is no encoding."""


def seal(mail: Mail, sender: Mailbox, now: datetime) -> Envelope:
    origin = _on_the_wire(sender)
    recipients = list(dict.fromkeys(map(_on_the_wire, [*mail.to, *mail.cc, *mail.bcc])))
    message_id = f"<{sha256(mail.key.encode()).hexdigest()[:32]}@{origin.rpartition('@')[2]}>"
    headers = {
        "From": _listed([sender]),
        "To": _listed(mail.to) or "undisclosed-recipients:;",
        "Cc": _listed(mail.cc),
        "Reply-To": _listed(mail.reply_to),
        "Subject": mail.subject if _PLAIN.fullmatch(mail.subject) else _encoded(mail.subject),
        "Date": format_datetime(now),
        "Message-ID": message_id,
        # So that no out-of-office reply comes back.
        "Auto-Submitted": "auto-generated",
    }
    message = _body(mail)
    for name, value in headers.items():
        if value:
            message.set_raw(name, value)
    needs_utf8 = not "".join([*headers.values(), *recipients]).isascii()
    return Envelope(origin, recipients, message_id, message.as_bytes(), needs_utf8)


def _body(mail: Mail) -> EmailMessage:
    message = EmailMessage(_POLICY)
    if mail.text is None and mail.html is not None:
        message.set_content(mail.html, subtype="html")
    else:
        message.set_content(mail.text or "")
        if mail.html is not None:
            message.add_alternative(mail.html, subtype="html")
    if mail.attachments:
        message.make_mixed()
        for attached in mail.attachments:
            message.attach(_part(attached))  # type: ignore[arg-type]
    return message


def _part(attached: Attached) -> MIMEPart:
    part, name = MIMEPart(_POLICY), attached.filename
    part.set_content(attached.content, "application", "octet-stream")
    del part["Content-Type"]
    part.set_raw("Content-Type", attached.content_type)
    named = f'filename="{quote(name)}"' if _PLAIN.fullmatch(name) else f"filename*=utf-8''{percent_encoded(name, '')}"
    part.set_raw("Content-Disposition", f"attachment;\n {named}")
    return part


def _listed(mailboxes: Sequence[Mailbox]) -> str:
    return ",\n ".join(map(_written, mailboxes))


def _written(mailbox: Mailbox) -> str:
    name, address = mailbox.name, _on_the_wire(mailbox)
    if not name:
        return address
    return f'"{quote(name)}" <{address}>' if _PLAIN.fullmatch(name) else f"{_encoded(name)} <{address}>"


def _encoded(text: str) -> str:
    return Header(text, "utf-8", header_name="Reply-To").encode()


def _on_the_wire(mailbox: Mailbox) -> str:
    user, _, domain = mailbox.address.rpartition("@")
    try:
        return f"{user}@{domain.lower() if domain.isascii() else idna.encode(domain, uts46=True).decode()}"
    except idna.IDNAError:
        raise Failure(f'the address "{mailbox.address}" has a domain that is not valid') from None
