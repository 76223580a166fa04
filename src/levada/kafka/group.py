"""How far a group has read a topic, which both our store and the brokers have a record of.

The store is written first, so after a kill the brokers may be behind it. But so they are after a person has reset the
group's offsets. To tell the two apart, each commit of ours carries a stamp, which Kafka's tools do not keep: an offset
without one is obeyed and gets a new stamp, and the store counts only where it has the stamp that the brokers have.
"""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_BEGINNING, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient

from levada.kafka.reader import Reader, checked
from levada.kafka.settings import Subscription

STAMP = "levada"

Progress = Mapping[str, Sequence[Any]]
"""What is stored: the offset and stamp of each partition."""


class Place(NamedTuple):
    offset: int
    stamp: str = STAMP


class GroupReader(Reader):
    def __init__(self, settings: Subscription) -> None:
        super().__init__(settings, settings.group_id)
        self._settings = settings
        self._stamps: dict[int, str] = {}
        self._committed: dict[int, Place] = {}

    def identify(self) -> str:
        """A name for this group's reading of this topic. A topic that was made anew, or is elsewhere, gives another."""
        cluster, topic_id = self.metadata(), None
        # Only an admin's request gives a topic's id, and it goes to the controller alone.
        if cluster.controller_id in cluster.brokers:
            admin, topics = self.link.open(AdminClient, {}), TopicCollection([self.topic])
            found = self.ask(
                lambda seconds: admin.describe_topics(topics, request_timeout=seconds)[self.topic].result()
            )
            topic_id = found.topic_id
        return f"{self._settings.group_id} on {self.topic} ({cluster.cluster_id} {topic_id})"

    def take_up(self, stored: Progress) -> None:
        """Go to the first messages that neither the store nor the brokers know to have been read."""
        partitions = self.partitions()
        theirs = self._committed = self._look_up(partitions)
        ours = _places(stored)
        places = {each: _reconciled(ours.get(each), theirs.get(each)) for each in partitions}
        # Reading starts from these whatever becomes of the run, so they are fixed at once.
        fixed = {each: places[each] for each in theirs if places[each].stamp != theirs[each].stamp}
        if self._settings.start == "latest" and not (ours or theirs):
            fixed = {each: Place(end) for each, end in self.ends(partitions).items()}
        self._commit(fixed)
        places |= fixed
        self._stamps = {each: place.stamp for each, place in places.items()}
        self.go_to({each: place.offset for each, place in places.items()})

    @property
    def progress(self) -> Progress:
        return {str(each): [offset, self._stamps[each]] for each, offset in self.offsets.items() if offset >= 0}

    def commit(self, progress: Progress) -> None:
        self._commit({each: place for each, place in _places(progress).items() if place != self._committed.get(each)})

    def _look_up(self, partitions: list[int]) -> dict[int, Place]:
        wanted = [TopicPartition(self.topic, partition) for partition in partitions]
        found = self.ask(lambda seconds: checked(self.consumer.committed(wanted, seconds)))
        return {each.partition: Place(each.offset, each.metadata or "") for each in found if each.offset >= 0}

    def _commit(self, places: dict[int, Place]) -> None:
        if not places:
            return
        offsets = [TopicPartition(self.topic, each, *place) for each, place in places.items()]
        try:
            checked(self.consumer.commit(offsets=offsets, asynchronous=False))
        except KafkaException as error:
            raise self.link.failure(error.args[0]) from None
        self._committed |= places


def _places(progress: Progress) -> dict[int, Place]:
    return {int(partition): Place(*place) for partition, place in progress.items()}


def _reconciled(ours: Place | None, theirs: Place | None) -> Place:
    if theirs is None:
        return ours or Place(OFFSET_BEGINNING)
    if not theirs.stamp.startswith(STAMP):
        # Servers that share a store and meet the same reset must make the same stamp.
        return Place(theirs.offset, f"{STAMP}-{blake2b(repr(ours).encode(), digest_size=6).hexdigest()}")
    return max(ours, theirs) if ours and ours.stamp == theirs.stamp else theirs
