"""Sending messages, and finding out which an attempt that broke off had sent."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from functools import partial
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, Producer

from levada.data.work import current_work
from levada.kafka.client import BEAT_SECONDS, Link, failure_of
from levada.kafka.reader import Reader
from levada.kafka.settings import Topic
from levada.problems import Failure

KEY_HEADER = "levada-key"
MESSAGES_BETWEEN_POLLS = 500
MOST_IDLE_WRITERS = 4

Outgoing = Sequence[Any]
"""A message's key, value and headers."""

_CONFIG = {
    "enable.idempotence": True,
    "acks": "all",
    # As Java's producers do, so that a key has one partition whoever sends it.
    "partitioner": "murmur2_random",
    "compression.type": "lz4",
    # The topic's own limit is the one that counts.
    "message.max.bytes": 64 << 20,
    "queue.buffering.max.kbytes": 65 << 10,
    "topic.metadata.propagation.max.ms": 5000,
}


class Writer:
    """Blocks, and serves one step at a time. After a failure it is only good for closing."""

    def __init__(self, settings: Topic) -> None:
        self._settings = settings
        self._link = Link(settings)
        self._producer = self._link.open(Producer, _CONFIG | {"message.timeout.ms": int(settings.timeout * 1000)})
        self._reader = Reader(settings)
        self._awaited = 0
        self._refusal: Failure | None = None

    def close(self) -> None:
        self._producer.purge()
        self._producer.close()
        self._reader.close()

    def ends(self) -> dict[str, int]:
        """Where each partition ends now. A topic that is missing may yet be made by its first message."""
        try:
            return {str(each): end for each, end in self._reader.ends(self._reader.partitions()).items()}
        except Failure as failure:
            if failure.code != "not_found":
                raise
            return {}

    def landed(self, ends: dict[str, int], key: str) -> Iterator[Outgoing]:
        """The messages that were sent under `key` since the topic had these `ends`."""
        with closing(Reader(self._settings)) as reader:
            reader.go_to({int(each): ends.get(each, OFFSET_BEGINNING) for each in self.ends()})
            for message in reader.backlog():
                headers = list(message.headers() or ())
                if headers[-1:] == [(KEY_HEADER, key.encode())]:
                    yield message.key(), message.value(), headers[:-1]

    def send(self, messages: Iterable[tuple[int, Outgoing]], key: str) -> None:
        """Each comes with the number of its row. Returns once the brokers have acknowledged them all."""
        own = KEY_HEADER, key.encode()
        for count, (number, (message_key, value, headers)) in enumerate(messages):
            if not count % MESSAGES_BETWEEN_POLLS:
                self._take_receipts(0)
            self._queue(number, message_key, value, [*map(tuple, headers), own])
        while self._awaited:
            self._producer.flush(BEAT_SECONDS)
            self._take_receipts(0)

    def _queue(self, number: int, key: bytes | None, value: bytes | None, headers: list[Any]) -> None:
        on_delivery = partial(self._note_receipt, number)
        while True:
            try:
                self._producer.produce(self._settings.topic, value, key, on_delivery=on_delivery, headers=headers)
            except BufferError:
                self._take_receipts(BEAT_SECONDS)
            except KafkaException as error:
                raise self._refusal or self._refused(number, error.args[0]) from None
            else:
                self._awaited += 1
                return

    def _note_receipt(self, number: int, error: KafkaError | None, message: Message) -> None:
        self._awaited -= 1
        if error and not self._refusal:
            self._refusal = self._refused(number, error)

    def _refused(self, number: int, error: KafkaError) -> Failure:
        return failure_of(error, f'row {number} was not delivered to the Kafka topic "{self._settings.topic}"')

    def _take_receipts(self, seconds: float) -> None:
        current_work().checkpoint()
        try:
            self._producer.poll(seconds)
        except KafkaException as error:
            raise self._refusal or self._link.failure(error.args[0]) from None
        if self._refusal:
            raise self._refusal


class Writers:
    """Those of one topic that no step is using."""

    def __init__(self, settings: Topic) -> None:
        self._settings = settings
        self._idle: list[Writer] = []

    @contextmanager
    def lend(self) -> Iterator[Writer]:
        try:
            writer = self._idle.pop()
        except IndexError:
            writer = Writer(self._settings)
        try:
            yield writer
        except BaseException:
            writer.close()
            raise
        if len(self._idle) < MOST_IDLE_WRITERS:
            self._idle.append(writer)
        else:
            writer.close()

    @asynccontextmanager
    async def kept_open(self) -> AsyncIterator["Writers"]:
        try:
            yield self
        finally:
            while self._idle:
                self._idle.pop().close()
