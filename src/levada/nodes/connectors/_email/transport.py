"""Handing mail to a server, over pooled connections. Only this module knows aiosmtplib."""

import ssl
from collections.abc import Awaitable, Callable

import aiosmtplib
from aiosmtplib import SMTP, SMTPException, SMTPRecipientRefused, SMTPResponseException

from levada.node import Failure
from levada.nodes.connectors._email.mime import Envelope
from levada.nodes.connectors._email.smtp import Server
from levada.nodes.connectors._idle import Idle
from levada.nodes.connectors._tls import trusting

MOST_CONNECTIONS = 3
"""What Exchange Online allows an account."""
MOST_REFUSALS_SHOWN = 5
_NEEDS_LOGIN = 530


class Transport(Idle[SMTP]):
    def __init__(self, server: Server) -> None:
        super().__init__(MOST_CONNECTIONS, _quit)
        self._server = server

    async def deliver(self, envelope: Envelope, before_handover: Callable[[], Awaitable[None]] | None) -> str:
        """Gives the server's reply, which usually names the mail in its queue."""
        async with self.turns:
            try:
                client = await self._addressed(envelope)
            except (SMTPException, OSError) as error:
                raise _failure(self._server, error) from None
            try:
                if before_handover:
                    await before_handover()
                reply = await self._hand_over(client, envelope)
            except BaseException:
                _drop(client)
                raise
            self.keep(client)
            return reply

    async def _addressed(self, envelope: Envelope) -> SMTP:
        """A connection on which the server has agreed to the sender and to every recipient."""
        while True:
            kept = self.take()
            client = kept or self._client()
            try:
                if not kept:
                    await self._open(client)
                await self._address(client, envelope)
            except BaseException as error:
                # Servers hang up on a connection that has been idle, or that has carried its share of mail.
                was_spent = kept and isinstance(error, SMTPException) and not client.is_connected
                _drop(client)
                if not was_spent:
                    raise
            else:
                return client

    def _client(self) -> SMTP:
        server = self._server
        return SMTP(
            hostname=server.host,
            port=server.port,
            timeout=server.timeout,
            use_tls=server.security == "tls",
            start_tls=False,
            tls_context=trusting(server.ca_file) if server.ca_file else None,
        )

    async def _open(self, client: SMTP) -> None:
        server = self._server
        await client.connect()
        await client.ehlo()
        if server.security in ("starttls", None) and client.supports_extension("starttls"):
            await client.starttls()
            await client.ehlo()
        elif server.security == "starttls":
            advice = 'check "smtp_port", or set "smtp_security: none" to send unencrypted'
            raise Failure(f"{server} does not offer STARTTLS, so nothing was sent; {advice}", "invalid_config")
        if server.login:
            if not client.supported_auth_methods:
                raise Failure(f"{server} offers no login by password on this connection", "auth", retryable=False)
            await client.login(*server.login)

    async def _address(self, client: SMTP, envelope: Envelope) -> None:
        await client.mail(envelope.sender, options=self._options(client, envelope), encoding="utf-8")
        refusals = []
        for recipient in envelope.recipients:
            try:
                await client.rcpt(recipient, encoding="utf-8")
            except SMTPRecipientRefused as refusal:
                if not client.is_connected:
                    raise
                refusals.append(refusal)
        if refusals:
            raise _refused(self._server, refusals)

    def _options(self, client: SMTP, envelope: Envelope) -> list[str]:
        size, most = len(envelope.content), client.esmtp_extensions.get("size", "")
        if most.isdecimal() and 0 < int(most) < size:
            message = f"the mail is {size:,} bytes once encoded, and {self._server} takes at most {int(most):,}"
            raise Failure(f"{message}; compress the attachments, or send a link", "limit_exceeded")
        if envelope.needs_utf8 and not client.supports_extension("smtputf8"):
            raise Failure(f"{self._server} takes no address with a letter outside ASCII before its @")
        return [f"SIZE={size}"] * bool(most) + ["SMTPUTF8"] * envelope.needs_utf8

    async def _hand_over(self, client: SMTP, envelope: Envelope) -> str:
        try:
            return _printable((await client.data(envelope.content)).message)
        except (SMTPException, OSError) as error:
            if isinstance(error, SMTPResponseException) and error.code >= 400:
                raise _failure(self._server, error) from None
            raise Failure(
                f"{self._server} did not say whether it took the mail {envelope.message_id}, as "
                + ("it fell silent" if isinstance(error, TimeoutError) else "the connection was lost"),
                "outcome_unknown",
            ) from None


def _quit(client: SMTP) -> None:
    if client.protocol and client.is_connected:
        client.protocol.write(b"QUIT\r\n")
    _drop(client)


def _drop(client: SMTP) -> None:
    """Closing would first send what is buffered, and wait for the server's end of TLS."""
    if client.transport:
        client.transport.abort()  # type: ignore[attr-defined]
    client.close()


def _refused(server: Server, refusals: list[SMTPRecipientRefused]) -> Failure:
    shown = "; ".join(f"{each.recipient} ({_reply(each)})" for each in refusals[:MOST_REFUSALS_SHOWN])
    rest = f" and {len(refusals) - MOST_REFUSALS_SHOWN} more" if len(refusals) > MOST_REFUSALS_SHOWN else ""
    worst = max(each.code for each in refusals)
    return Failure(
        f"{server} refused {shown}{rest}, so the mail went to nobody",
        "auth" if refusals[0].code == _NEEDS_LOGIN else "upstream_error",
        output={"refused": [{"address": each.recipient, "reply": _reply(each)} for each in refusals]},
        retryable=worst < 500,
    )


def _failure(server: Server, error: Exception) -> Failure:
    cause = error.__cause__ or error
    if isinstance(cause, ssl.SSLCertVerificationError):
        message = f"{server} has a certificate that cannot be trusted ({cause.verify_message})"
        return Failure(f'{message}; "ca_file" names an authority', "upstream_error", retryable=False)
    if isinstance(error, SMTPResponseException) and error.code >= 400:
        is_login = isinstance(error, aiosmtplib.SMTPAuthenticationError)
        is_sender = isinstance(error, aiosmtplib.SMTPSenderRefused)
        is_greeting = isinstance(error, aiosmtplib.SMTPConnectError | aiosmtplib.SMTPHeloError)
        what = "login" if is_login else "sender" if is_sender else "connection" if is_greeting else "mail"
        code = "auth" if (is_login and error.code >= 500) or error.code == _NEEDS_LOGIN else "upstream_error"
        return Failure(f"{server} refused the {what}: {_reply(error)}", code, retryable=error.code < 500)
    advice = 'check "smtp_port" and "smtp_security"'
    if isinstance(error, TimeoutError):
        return Failure(f'{server} was silent for its "timeout" of {server.timeout:g} s; {advice}', "timeout")
    if isinstance(cause, ssl.SSLError):
        return Failure(f"TLS with {server} failed ({cause.reason}); {advice}", "upstream_error")
    if isinstance(error, SMTPResponseException):
        return Failure(f"{server} does not speak SMTP; {advice}", "upstream_error")
    if isinstance(error, aiosmtplib.SMTPConnectError):
        return Failure(f"cannot connect to {server}: {getattr(cause, 'strerror', None) or cause}", "upstream_error")
    return Failure(f"the connection to {server} was lost, and nothing was sent", "upstream_error")


def _reply(error: SMTPResponseException) -> str:
    return f"{error.code} {_printable(error.message)}"


def _printable(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())
