"""How to reach a topic, and how to read it."""

import re
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from levada.node import Duration, FilePath, Settings, Trusted, require
from levada.node.hosts import is_loopback
from levada.node.reading import SECRET_PREFIX

Format = Literal["json", "text", "bytes"]

_ADDRESS = re.compile(r"(?:([\w.-]+)|\[([\da-fA-F:.]+)\])(?::\d{1,5})?", re.ASCII)
_TOPIC = re.compile(r"[\w.-]{1,249}", re.ASCII)


def require_client() -> None:
    require("kafka", "confluent_kafka")


class Brokers(Trusted):
    """They never come from data: a broker names the hosts to connect to next, which no guard could check."""

    __slots__ = ()

    @classmethod
    def checked(cls, text: str) -> str:
        if not (text.startswith(SECRET_PREFIX) or all(map(_ADDRESS.fullmatch, cls(text).addresses))):
            raise ValueError('must be addresses with commas between, such as "one.example.com:9093, two:9093"')
        return text

    @property
    def addresses(self) -> list[str]:
        return [address.strip() for address in self.split(",")]

    @property
    def are_local(self) -> bool:
        return all((found := _ADDRESS.fullmatch(each)) and is_loopback(found[1] or found[2]) for each in self.addresses)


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
