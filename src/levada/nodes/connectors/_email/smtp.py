"""`Smtp`: the server that mail goes through, and `send`."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from levada.node import Context, Duration, Failure, FilePath, Record, Settings, require
from levada.node.hosts import Host, Port, is_loopback
from levada.nodes.connectors._email.addresses import Mailbox, Mailboxes, is_address
from levada.nodes.connectors._email.mail import Mail

IMPLICIT_TLS_PORT = 465
Security = Literal["starttls", "tls", "none"]


class Login(Settings):
    username: Annotated[str, msgspec.Meta(min_length=1)]
    """The account's name."""
    password: Annotated[str, msgspec.Meta(min_length=1)]
    """Its password, as `secret:NAME`."""


class Server(NamedTuple):
    """What connections must have in common to be shared."""

    host: str
    port: int
    security: Security | None
    """None: STARTTLS if it is offered."""
    ca_file: Path | None
    login: tuple[str, str] | None
    timeout: float

    def __str__(self) -> str:
        return f"the mail server {self.host}:{self.port}"


class Smtp(Settings):
    """The mail server, and who the mail is from."""

    smtp_host: Host
    """The server's name, which cannot come from the run's data."""
    smtp_port: Port = 587
    """587 for STARTTLS, or 465 for TLS from the start."""
    smtp_security: Security | None = None
    """By default `tls` on port 465, else `starttls`, which only a server on this machine may lack."""
    smtp_credential_ref: Login | str | None = None
    """A secret that holds JSON with `username` and `password`; or a mapping of those two."""
    sender: Mailboxes | None = None
    """The From address, perhaps with a name. By default the login."""
    ca_file: FilePath | None = None
    """A PEM file of the authorities to trust, in place of the system's."""
    timeout: Duration = 120
    """The longest that the server may be silent."""

    def __post_init__(self) -> None:
        if not self.timeout:
            raise ValueError('needs "timeout" to be above 0')
        if self.sender is None and self.smtp_credential_ref is None:
            raise ValueError('needs a "sender", as there is no login to send as')
        if self.sender and len(self.sender.all) != 1:
            raise ValueError('needs "sender" to be one address')


def require_client() -> None:
    """For the `check_step` of a node that sends mail."""
    require("email", "aiosmtplib")


async def send(
    smtp: Smtp, mail: Mail, context: Context, before_handover: Callable[[], Awaitable[None]] | None = None
) -> Record:
    """Send to all recipients or to none, and give `{message_id, recipients, reply}`.

    Nothing has been sent until `before_handover` returns. After that, a failure is `outcome_unknown` unless the
    server said that it refused the mail.
    """
    from levada.nodes.connectors._email.mime import seal
    from levada.nodes.connectors._email.transport import Transport

    if not (mail.to or mail.cc or mail.bcc):
        raise Failure("the mail has no recipient")
    login = _login(smtp.smtp_credential_ref)
    if login:
        context.conceal(login.password)
    server = _server(smtp, login)
    envelope = await context.in_thread(partial(seal, mail, _sender(smtp, login), context.now()))
    transport = await context.resource(("smtp", server), partial(Transport, server))
    reply = await transport.deliver(envelope, before_handover)
    return {"message_id": envelope.message_id, "recipients": envelope.recipients, "reply": reply}


def _server(smtp: Smtp, login: Login | None) -> Server:
    security = smtp.smtp_security
    if security is None and smtp.smtp_port == IMPLICIT_TLS_PORT:
        security = "tls"
    elif security is None and not is_loopback(smtp.smtp_host):
        security = "starttls"
    account = (login.username, login.password) if login else None
    ca_file = smtp.ca_file.path if smtp.ca_file else None
    return Server(str(smtp.smtp_host), smtp.smtp_port, security, ca_file, account, smtp.timeout)


def _login(credential: Login | str | None) -> Login | None:
    try:
        return msgspec.json.decode(credential, type=Login) if isinstance(credential, str) else credential
    except msgspec.DecodeError:
        message = '"smtp_credential_ref" must be a secret that holds JSON such as {"username": "…", "password": "…"}'
        raise Failure(message, "invalid_config") from None


def _sender(smtp: Smtp, login: Login | None) -> Mailbox:
    if smtp.sender:
        return smtp.sender.all[0]
    if login and is_address(login.username):
        return Mailbox("", login.username)
    raise Failure('the login is not an address, so set "sender" to the one that the mail is from', "invalid_config")
