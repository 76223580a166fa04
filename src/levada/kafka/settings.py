"""How to reach a topic, and how to read it."""

import re
from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self

from msgspec import UNSET, Meta, UnsetType

from levada.data.values import as_text
from levada.node import Assembled, Duration, FilePath, Filled, Settings, require
from levada.node.reading import SECRET_PREFIX

Format = Literal["json", "text", "bytes"]

_ADDRESS = re.compile(r"(?:([\w.-]+)|\[([\da-fA-F:.]+)\])(?::\d{1,5})?", re.ASCII)
_TOPIC = re.compile(r"[\w.-]{1,249}", re.ASCII)


def require_client() -> None:
    require("kafka", "confluent_kafka")


class Brokers(Assembled):
    """They never come from data: a broker names the hosts to connect to next, which no guard could check."""

    def __init__(self, text: str) -> None:
        self.addresses = [address.strip() for address in text.split(",")]

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        if any(isinstance(piece, Filled) and not piece.trusted for piece in pieces):
            raise ValueError("must not come from the run's data; write it out, or keep it in a secret")
        text = "".join(piece if isinstance(piece, str) else as_text(piece.value) for piece in pieces)
        brokers = cls(text)
        if not (text.startswith(SECRET_PREFIX) or all(map(_ADDRESS.fullmatch, brokers.addresses))):
            raise ValueError('must be addresses with commas between, such as "one.example.com:9093, two:9093"')
        return brokers

    @property
    def are_local(self) -> bool:
        return all(
            (found := _ADDRESS.fullmatch(each)) and _is_loopback(found[1] or found[2]) for each in self.addresses
        )

    def __str__(self) -> str:
        return ",".join(self.addresses)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Topic(Settings):
    brokers: Brokers
    """`host:port`, or several with commas between."""
    topic: str
    """The topic's name."""
    tls: bool | None = None
    """On by default, unless every broker is on loopback and no certificate is given."""
    ca_file: FilePath | None = None
    """The authorities to trust, as PEM, in place of the system's."""
    cert_file: FilePath | None = None
    """The client's certificate, as PEM."""
    key_file: FilePath | None = None
    """The private key of `cert_file`, as PEM."""
    key_password: str | None = None
    """For a `key_file` that is encrypted."""
    username: str | UnsetType = UNSET
    """For SASL."""
    password: str | UnsetType = UNSET
    """For SASL, as `secret:NAME`."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    """PLAIN by default."""
    timeout: Duration = 30
    """How long the brokers may take to answer, from 1s to 5m."""

    def __post_init__(self) -> None:
        if not _TOPIC.fullmatch(self.topic):
            raise ValueError('needs "topic" to be one name, of letters, digits and . _ -')
        if not 1 <= self.timeout <= 300:
            raise ValueError('needs "timeout" to be from 1s to 5m')
        wants_sasl = self.sasl_mechanism or (self.username, self.password) != (UNSET, UNSET)
        if wants_sasl and not (self.username and self.password):
            raise ValueError('needs both a "username" and a "password" for SASL')
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError('needs "cert_file" and "key_file" together')
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError('has a certificate, which is of no use with "tls" off')

    @property
    def uses_tls(self) -> bool:
        if self.tls is None:
            return bool(self.ca_file or self.cert_file) or not self.brokers.are_local
        return self.tls


class Subscription(Topic):
    group_id: Annotated[str, Meta(min_length=1)]
    """The group whose offsets say how far the topic has been read. Give each flow its own."""
    start: Literal["earliest", "latest"] = "earliest"
    """Where a group that has no offsets begins."""
    value_format: Format = "json"
    """How values are read."""
    key_format: Format = "text"
    """How keys are read."""
    header_format: Format = "text"
    """How the values of headers are read."""
