"""What every client of a cluster needs: its configuration, waiting that can be cancelled, and errors in our words."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from levada.data.work import current_work
from levada.kafka.settings import Topic
from levada.problems import Failure

T = TypeVar("T")
Config = dict[str, Any]

BEAT_SECONDS = 0.1
"""The longest that a wait for messages or receipts goes without looking for a cancellation."""
FIRST_TRY_SECONDS, LONGEST_TRY_SECONDS = 0.5, 4

_DENIED = "auth", "see to the permissions of this user"
_TAKEN = "invalid_config", 'other consumers have joined the group; give this flow a "group_id" of its own'
_MEANINGS = {
    KafkaError._AUTHENTICATION: ("auth", 'check "username", "password" and "sasl_mechanism"'),
    KafkaError.SASL_AUTHENTICATION_FAILED: ("auth", 'check "username" and "password"'),
    KafkaError._SSL: ("auth", 'name a private authority in "ca_file"; for a broker without TLS, write "tls: false"'),
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _DENIED,
    KafkaError.GROUP_AUTHORIZATION_FAILED: _DENIED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: _DENIED,
    KafkaError.UNKNOWN_TOPIC_OR_PART: ("not_found", "create the topic, or mend its name"),
    KafkaError._UNKNOWN_TOPIC: ("not_found", "create the topic, or mend its name"),
    KafkaError.UNKNOWN_MEMBER_ID: _TAKEN,
    KafkaError.ILLEGAL_GENERATION: _TAKEN,
    KafkaError._INVALID_ARG: ("invalid_config", ""),
    KafkaError.MSG_SIZE_TOO_LARGE: ("invalid_data", "make it smaller, or raise the topic's max.message.bytes"),
    KafkaError.INVALID_RECORD: ("invalid_data", "a compacted topic needs a key"),
    KafkaError._AUTO_OFFSET_RESET: (
        "source_changed",
        'messages were deleted before they were read; reset the group\'s offsets, or take a new "group_id"',
    ),
    KafkaError._TIMED_OUT: ("timeout", ""),
    KafkaError._TIMED_OUT_QUEUE: ("timeout", ""),
    KafkaError._MSG_TIMED_OUT: ("timeout", ""),
    KafkaError.REQUEST_TIMED_OUT: ("timeout", ""),
    KafkaError.THROTTLING_QUOTA_EXCEEDED: ("rate_limited", ""),
}
_PASSING = ("timeout", "upstream_error", "rate_limited")


def config_of(settings: Topic) -> Config:
    config: Config = {
        "bootstrap.servers": str(settings.brokers),
        "security.protocol": ("sasl_" if settings.username else "") + ("ssl" if settings.uses_tls else "plaintext"),
        "client.id": "levada",
        "socket.timeout.ms": int(settings.timeout * 1000),
        "socket.keepalive.enable": True,
        "reconnect.backoff.max.ms": 1000,
        "enable.metrics.push": False,
        "log_level": 0,
    }
    optional = {
        "ssl.ca.location": settings.ca_file and str(settings.ca_file.path),
        "ssl.certificate.location": settings.cert_file and str(settings.cert_file.path),
        "ssl.key.location": settings.key_file and str(settings.key_file.path),
        "ssl.key.password": settings.key_password,
        "sasl.mechanism": settings.username and (settings.sasl_mechanism or "PLAIN"),
        "sasl.username": settings.username,
        "sasl.password": settings.password,
    }
    return config | {name: value for name, value in optional.items() if value}


def failure_of(error: KafkaError, what: str) -> Failure:
    code, hint = _MEANINGS.get(error.code(), ("upstream_error", ""))
    return Failure(f"{what}: {error.str()}; {hint}".removesuffix("; "), code, retryable=code in _PASSING)


class Link:
    """The connections of some clients to one cluster. librdkafka mends them by itself, and only says what it met."""

    def __init__(self, settings: Topic) -> None:
        self.settings = settings
        self.complaints: dict[int, KafkaError] = {}
        """The latest of each kind, since the brokers last answered."""
        self._subject = f'Kafka topic "{settings.topic}" at {settings.brokers}'

    def open(self, kind: Callable[[Config], T], config: Config) -> T:
        try:
            return kind(config_of(self.settings) | config | {"error_cb": self._hear})
        except KafkaException as error:
            raise self.failure(error.args[0]) from None

    def _hear(self, error: KafkaError) -> None:
        # A broker that goes away in the midst of a handshake has refused nothing.
        is_cut = error.code() == KafkaError._SSL and not any(word in error.str() for word in ("certificate", "alert"))
        self.complaints[KafkaError._TRANSPORT if is_cut else error.code()] = error

    def failure(self, error: KafkaError) -> Failure:
        return failure_of(error, self._subject)

    def ask(self, request: Callable[[float], T], listen: Callable[[], object]) -> T:
        """Make a request that takes a timeout, in tries short enough to cancel. `listen` takes in complaints."""
        deadline, seconds = time.monotonic() + self.settings.timeout, FIRST_TRY_SECONDS
        while True:
            current_work().checkpoint()
            try:
                answer = request(seconds)
            except KafkaException as error:
                if (failure := self.failure(error.args[0])).code not in _PASSING:
                    raise failure from None
            else:
                self.complaints.clear()
                return answer
            listen()
            self.check_welcome()
            is_down = KafkaError._ALL_BROKERS_DOWN in self.complaints and seconds > FIRST_TRY_SECONDS
            if is_down or time.monotonic() > deadline:
                raise self.silence()
            time.sleep(BEAT_SECONDS)
            seconds = min(2 * seconds, LONGEST_TRY_SECONDS, max(FIRST_TRY_SECONDS, deadline - time.monotonic()))

    def check_welcome(self) -> None:
        """Fail if a broker has turned us away, which waiting cannot mend."""
        for code in (KafkaError._AUTHENTICATION, KafkaError._SSL):
            if code in self.complaints:
                raise self.failure(self.complaints[code])

    def silence(self) -> Failure:
        """For brokers that have not answered."""
        causes = [error for code, error in self.complaints.items() if code != KafkaError._ALL_BROKERS_DOWN]
        if not causes:
            return Failure(f"{self._subject}: no answer within {self.settings.timeout:g} s", "timeout")
        hint = f'check "brokers", and that they want TLS {"on" if self.settings.uses_tls else "off"} ("tls")'
        return Failure(f"{self._subject} cannot be reached: {causes[-1].str()}; {hint}", "upstream_error")
