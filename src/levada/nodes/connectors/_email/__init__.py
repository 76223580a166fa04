"""Mail for any node: `send` a `Mail` with `Smtp` settings. aiosmtplib is loaded by the first message."""

from levada.nodes.connectors._email.addresses import Mailbox, Mailboxes, Recipients, mailboxes_of
from levada.nodes.connectors._email.mail import Attached, Mail
from levada.nodes.connectors._email.smtp import Smtp, require_client, send

__all__ = ["Attached", "Mail", "Mailbox", "Mailboxes", "Recipients", "Smtp", "mailboxes_of", "require_client", "send"]
