import json

import pytest
from services.kafka import kafka  # noqa: F401

import levada


@pytest.fixture
def flow_of(write_flow):
    return lambda steps, output=None: write_flow(json.dumps({"steps": steps, "output": output}))


@pytest.fixture
def consumer(kafka):  # noqa: F811
    own = {"brokers": kafka.address, "topic": "orders", "group_id": "billing"}
    return lambda **config: {"type": "kafka_consumer", "config": own | config}


@pytest.fixture
def producer(kafka):  # noqa: F811
    own = {"brokers": kafka.address, "topic": "orders"}
    return lambda source="trigger", **config: {"type": "kafka_producer", "from": source, "config": own | config}


@pytest.fixture
def consume(flow_of, consumer):
    """A run of a consumer, with any steps in `then` after it."""
    return lambda then=None, **config: levada.load(
        flow_of({"read": consumer(**config)} | (then or {}), "{{ read }}")
    ).run()


@pytest.fixture
def produce(flow_of, producer):
    return lambda rows, keys=None, **config: levada.load(
        flow_of({"send": producer(**config) | (keys or {})}, "{{ send }}")
    ).run(rows)
