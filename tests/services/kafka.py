"""A mock Kafka cluster of one broker, in a process of its own, so that it outlives an engine that is killed."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

PRODUCE, FETCH, OFFSET_COMMIT = 0, 1, 8
BROKER = 1


class Cluster:
    """It has the topics `orders`, of three partitions, and `single`, of one."""

    def __init__(self, process):
        self._process = process
        self.address = process.stdout.readline().strip()
        self.port = int(self.address.rpartition(":")[2])
        self._partitions = {"orders": 3, "single": 1}
        self._config = {"bootstrap.servers": self.address, "log_level": 0, "enable.metrics.push": False}
        self.call("set_controller_id", BROKER)
        for topic, count in self._partitions.items():
            self.call("topic_create", topic, count, 1)

    def call(self, *words):
        print(json.dumps(words), file=self._process.stdin, flush=True)
        assert self._process.stdout.readline()

    def refuse(self, request, *errors):
        """Answer the next requests of a kind with these errors. 0 lets one pass."""
        self.call("push_request_errors", request, len(errors), *errors)

    @contextmanager
    def down(self):
        self.call("broker_set_down", BROKER)
        yield
        self.call("broker_set_up", BROKER)

    def send(self, values, topic="orders", **parts):
        """Over the partitions in turn. What is not bytes goes as JSON."""
        producer = Producer(self._config)
        for number, value in enumerate(values):
            data = value if isinstance(value, bytes | None) else json.dumps(value)
            producer.produce(topic, data, partition=number % self._partitions[topic], **parts)
        assert producer.flush(20) == 0

    def messages(self, topic="orders"):
        found, unfinished = [], self._partitions[topic]
        with self._consumer("looking") as consumer:
            consumer.assign(self._places(topic, OFFSET_BEGINNING))
            while unfinished:
                if (message := consumer.poll(20)).error():
                    unfinished -= 1
                else:
                    found.append(message)
        return found

    def committed(self, topic="orders", group="billing"):
        """How many messages the broker takes the group to have read."""
        with self._consumer(group) as consumer:
            return sum(max(0, place.offset) for place in consumer.committed(self._places(topic, 0), 20))

    def reset(self, offset, topic="orders", group="billing"):
        """As Kafka's own tools do."""
        with self._consumer(group) as consumer:
            consumer.commit(offsets=self._places(topic, offset), asynchronous=False)

    def _places(self, topic, offset):
        return [TopicPartition(topic, partition, offset) for partition in range(self._partitions[topic])]

    def _consumer(self, group):
        own = {"group.id": group, "enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        return closing(Consumer(self._config | own))


@contextmanager
def running_kafka():
    command = [sys.executable, "-P", Path(__file__).with_name("kafka_cluster.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield Cluster(process)
        finally:
            process.kill()


@pytest.fixture
def kafka():
    with running_kafka() as cluster:
        yield cluster
