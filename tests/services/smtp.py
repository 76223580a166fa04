"""A real mail server on loopback, which keeps what it is given. It is aiosmtpd, in a thread of the test."""

import ssl
from contextlib import ExitStack
from email import message_from_bytes, policy
from typing import NamedTuple

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from services.running import free_port

USERNAME, PASSWORD = "reports@example.com", "w1ld-thyme"


class Received(NamedTuple):
    sender: str
    recipients: list[str]
    content: bytes
    is_encrypted: bool
    is_logged_in: bool
    peer: tuple

    @property
    def message(self):
        return message_from_bytes(self.content, policy=policy.default)


class MailServer:
    """`settings` are those of a step that sends through it."""

    def __init__(self, settings):
        self.settings, self.port = settings, settings["smtp_port"]
        self.received = []
        self.refusals = {}
        """The reply to a recipient, by address."""
        self.replies = []
        """Replies to the next mails, which are then not kept."""
        self.after_taking = None
        """An async function of the connection, called before the sender hears that its mail was taken."""

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.replies:
            return self.replies.pop(0)
        is_encrypted = bool(server.transport.get_extra_info("ssl_object"))
        connection = is_encrypted, bool(session.authenticated), session.peer
        self.received.append(Received(envelope.mail_from, envelope.rcpt_tos, envelope.content, *connection))
        if self.after_taking:
            await self.after_taking(server)
        return f"250 Queued as {len(self.received)}"


def _authenticate(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (USERNAME.encode(), PASSWORD.encode()), handled=False)


@pytest.fixture
def start_smtp(tmp_path):
    """Starts a server whose `security` is "starttls", "tls" or "none". `options` are aiosmtpd's."""

    def start(security="none", certified_for="127.0.0.1", **options):
        settings = {"smtp_host": "127.0.0.1", "smtp_port": free_port(), "sender": USERNAME}
        if security != "none":
            authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert(certified_for).configure_cert(tls)
            authority.cert_pem.write_to_path(tmp_path / "mail-ca.pem")
            settings |= {"smtp_security": security, "ca_file": str(tmp_path / "mail-ca.pem")}
            options["tls_context" if security == "starttls" else "ssl_context"] = tls
        server = MailServer(settings)
        defaults = {"authenticator": _authenticate, "auth_require_tls": security != "tls"}
        controller = Controller(server, "127.0.0.1", server.port, server_hostname="localhost", **defaults | options)
        controller.start()
        servers.callback(controller.stop)
        return server

    with ExitStack() as servers:
        yield start
