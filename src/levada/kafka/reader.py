"""Reading a topic's partitions from given offsets. It joins no group, so it waits for no rebalance."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeVar

from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import ClusterMetadata  # type: ignore[attr-defined]

from levada.data.work import current_work
from levada.kafka.client import BEAT_SECONDS, Link
from levada.kafka.settings import Topic

T = TypeVar("T")

MESSAGES_AT_A_TIME = 1000

_CONFIG = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "allow.auto.create.topics": False,
    "check.crcs": True,
    "queued.max.messages.kbytes": 16_384,
    "fetch.wait.max.ms": 100,
    # The default leaves the line idle for a second whenever the queue has been full.
    "fetch.queue.backoff.ms": 10,
}


class Reader:
    """Blocks, and serves one thread at a time."""

    def __init__(self, settings: Topic, group: str | None = None) -> None:
        """With no `group` it only looks at the topic, and sees past transactions that are still open."""
        self.link = Link(settings)
        self.topic = settings.topic
        self.offsets: dict[int, int] = {}
        """Of the next message to give, by partition."""
        self._has_group = group is not None
        self._fetched: deque[Message] = deque()
        self._behind: dict[int, int | None] = {}
        """The partitions that have not been read to their ends, each with its end when it was first heard from."""
        own = {
            "group.id": group or "levada",
            "isolation.level": "read_committed" if group else "read_uncommitted",
            # This is also how long a commit waits for the group's coordinator.
            "session.timeout.ms": int(settings.timeout * 1000),
        }
        self.consumer = self.link.open(Consumer, _CONFIG | own)

    def close(self) -> None:
        self.consumer.close()

    def ask(self, request: Callable[[float], T]) -> T:
        return self.link.ask(request, lambda: self._fetch(0))

    def metadata(self) -> ClusterMetadata:
        def request(seconds: float) -> ClusterMetadata:
            cluster: ClusterMetadata = self.consumer.list_topics(self.topic, seconds)
            if error := cluster.topics[self.topic].error:
                raise KafkaException(error)
            return cluster

        return self.ask(request)

    def leaders(self) -> dict[int, int]:
        """The broker of each partition; -1 for one that has none."""
        return {each.id: each.leader for each in self.metadata().topics[self.topic].partitions.values()}

    def partitions(self) -> list[int]:
        return sorted(self.leaders())

    def ends(self, partitions: list[int]) -> dict[int, int]:
        """The offset that the next message of each will get."""
        wanted = [TopicPartition(self.topic, partition, OFFSET_END) for partition in partitions]
        found = self.ask(lambda seconds: checked(self.consumer.offsets_for_times(wanted, seconds)))
        return {each.partition: each.offset for each in found}

    def go_to(self, offsets: dict[int, int]) -> None:
        self.consumer.assign([TopicPartition(self.topic, *place) for place in offsets.items()])
        self._fetched.clear()
        self.offsets, self._behind = dict(offsets), dict.fromkeys(offsets)

    def backlog(self, idle: float = 0) -> Iterator[Message]:
        """What the topic holds; and then what comes, until nothing has for `idle` seconds."""
        heard_at = time.monotonic()
        while self._behind or time.monotonic() - heard_at < idle:
            before = dict(self.offsets)
            yield from self.arrivals(BEAT_SECONDS)
            if self.offsets != before:
                heard_at = time.monotonic()
            elif self._behind and time.monotonic() - heard_at > self.link.settings.timeout:
                raise self.link.silence()

    def arrivals(self, seconds: float) -> Iterator[Message]:
        """What is at hand, or else comes within `seconds`. A message counts as read once it has been given."""
        current_work().checkpoint()
        if not self._fetched:
            self._fetch(seconds)
            self.link.check_welcome()
        while self._fetched:
            message = self._fetched.popleft()
            partition, offset = message.partition() or 0, message.offset() or 0
            if not (error := message.error()):
                self.offsets[partition] = offset + 1
                if partition in self._behind:
                    self._note_progress(partition)
                yield message
            elif error.code() == KafkaError._PARTITION_EOF:
                # The markers of transactions take offsets too.
                self.offsets[partition] = offset
                self._behind.pop(partition, None)
            elif self._has_group or error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise self.link.failure(error)

    def put_back(self, message: Message) -> None:
        """The one that was given last."""
        self._fetched.appendleft(message)
        self.offsets[message.partition() or 0] -= 1

    def _fetch(self, seconds: float) -> None:
        # `consume` would wait out its time for a full count.
        if (first := self.consumer.poll(seconds)) is not None:
            self._fetched += [first, *self.consumer.consume(MESSAGES_AT_A_TIME, 0)]

    def _note_progress(self, partition: int) -> None:
        """A topic that grows faster than it is read never reports an end."""
        if (end := self._behind[partition]) is None:
            place = TopicPartition(self.topic, partition)
            end = self._behind[partition] = self.consumer.get_watermark_offsets(place, cached=True)[1]
        if 0 <= end <= self.offsets[partition]:
            del self._behind[partition]


def checked(answers: list[TopicPartition]) -> list[TopicPartition]:
    """A request for several partitions succeeds though some of them fail."""
    for answer in answers:
        if answer.error:
            raise KafkaException(answer.error)
    return answers
