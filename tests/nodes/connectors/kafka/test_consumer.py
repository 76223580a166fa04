import os
import sys
import threading
import traceback
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from confluent_kafka import KafkaError
from services.kafka import BROKER, FETCH, OFFSET_COMMIT, running_kafka

import levada

BREAKS = {"type": "stop_and_error", "from": "read", "config": {"error_message": "no"}}


def values(run):
    assert run.status == "succeeded", run.error
    return sorted(record["value"] for record in run.output)


def test_a_message_keeps_its_parts_and_its_digits(kafka, consume):
    headers = [("via", "a"), ("via", "b"), ("from", "é")]
    value = b'{"id": 123456789012345678901234567890, "price": 0.10000000000000000001}'
    kafka.send([value], key="k", headers=headers, timestamp=1_800_000_000_123)

    assert consume().output == [
        {
            "key": "k",
            "value": {"id": 123456789012345678901234567890, "price": Decimal("0.10000000000000000001")},
            "headers": {"via": ["a", "b"], "from": "é"},
            "topic": "orders",
            "partition": 0,
            "offset": 0,
            "timestamp": datetime(2027, 1, 15, 8, 0, 0, 123000, UTC),
        }
    ]


def test_all_of_a_long_topic_is_read_once(kafka, consume):
    kafka.send(range(25_000))

    assert values(consume()) == list(range(25_000))
    assert kafka.committed() == 25_000
    assert values(consume()) == []


def test_what_a_limit_leaves_is_for_the_next_run(kafka, consume):
    kafka.send(range(10))

    first = values(consume(max_messages=4))

    assert len(first) == kafka.committed() == 4
    assert sorted(first + values(consume())) == list(range(10))


def test_a_message_that_comes_before_the_idle_deadline_is_taken(kafka, consume):
    threading.Timer(0.5, kafka.send, [[1]]).start()

    assert values(consume(idle_timeout="20s", max_messages=1)) == [1]


def test_the_idle_deadline_ends_a_read_short_of_its_limit(kafka, consume):
    kafka.send([1])

    assert values(consume(idle_timeout="200ms", max_messages=100)) == [1]


@pytest.mark.parametrize(("on_error", "status"), [("fail", "failed"), ("continue", "succeeded")])
def test_offsets_stay_if_a_step_that_took_the_rows_fails(kafka, consume, on_error, status):
    kafka.send(range(3))

    assert consume({"use": BREAKS | {"on_error": on_error}}).status == status
    assert kafka.committed() == 0
    assert values(consume()) == [0, 1, 2]


def test_a_refused_commit_is_a_warning_and_the_next_run_makes_it_good(kafka, consume, cli):
    consume()
    kafka.send(range(3))
    kafka.refuse(OFFSET_COMMIT, KafkaError.UNKNOWN_MEMBER_ID)

    done = cli("run", "flow.yaml")

    assert done.returncode == 0
    assert "other consumers have joined the group" in done.stderr
    assert kafka.committed() == 0
    assert values(consume()) == []
    assert kafka.committed() == 3


def test_each_reset_of_the_group_is_obeyed_though_a_run_fails_between(kafka, consume):
    kafka.send(range(6))
    consume()
    for _ in range(2):
        kafka.reset(1)
        consume({"use": BREAKS})

        assert values(consume()) == [3, 4, 5]


def test_a_new_store_goes_on_from_the_groups_offsets(kafka, consume, cli):
    kafka.send([1])
    consume()
    kafka.send([2])

    assert cli("state", "reset", "flow.yaml").returncode == 0
    assert values(consume()) == [2]


def test_starting_at_the_latest_loses_nothing_to_a_first_run_that_fails(kafka, consume):
    kafka.send(["old"])
    consume({"use": BREAKS}, start="latest")
    kafka.send(["new"])

    assert values(consume(start="latest")) == ["new"]


def test_the_offsets_of_one_cluster_are_not_used_on_another(kafka, consume):
    kafka.send([1])
    consume()
    with running_kafka() as other:
        other.send([2])

        assert values(consume(brokers=other.address)) == [2]


def test_a_topic_that_is_made_anew_is_read_from_its_start(kafka, consume):
    kafka.send([1])
    consume()
    kafka.call("topic_delete", "orders")
    kafka.call("topic_create", "orders", 3, 1)
    kafka.send([2])

    assert values(consume()) == [2]


def test_offsets_that_the_topic_does_not_have_fail_the_step(kafka, consume):
    kafka.reset(50)

    assert consume().error.code == "source_changed"


def test_an_undecodable_message_fails_the_step_and_is_named(kafka, consume):
    kafka.send([1, b"{oops"])

    error = consume().error

    assert error.code == "invalid_data"
    assert 'offset 0 of partition 1 of "orders"' in error.message
    assert kafka.committed() == 0
    assert values(consume(value_format="text")) == ["1", "{oops"]


def test_undecodable_messages_go_to_a_port_that_is_wired(kafka, flow_of, consumer):
    kafka.send([None, b"\xff"], "single")
    flow = flow_of({"read": consumer(topic="single")}, "{{ [read, ports.read.invalid] }}")

    (tombstone,), (bad,) = levada.load(flow).run().output

    assert (tombstone["value"], bad["value"], bad["offset"]) == (None, b"\xff", 1)
    assert "not valid JSON" in bad["error"]
    assert kafka.committed("single") == 2


@pytest.mark.parametrize(
    ("error", "code"),
    [(KafkaError.UNKNOWN_TOPIC_OR_PART, "not_found"), (KafkaError.TOPIC_AUTHORIZATION_FAILED, "auth")],
)
def test_a_topic_that_cannot_be_had_is_not_retried(kafka, flow_of, consumer, error, code):
    kafka.call("topic_set_error", "orders", error)

    run = levada.load(flow_of({"read": consumer() | {"retry": {"attempts": 2, "delay": "1h"}}})).run()

    assert run.error.code == code


def test_a_dropped_connection_loses_and_repeats_nothing(kafka, consume):
    kafka.send(range(5))
    kafka.refuse(FETCH, KafkaError._TRANSPORT)

    assert values(consume()) == list(range(5))


def test_a_broker_that_is_down_is_no_empty_topic(kafka, consume):
    with kafka.down():
        error = consume(timeout=1).error

    assert error.code == "upstream_error"
    assert "Connection refused" in error.message


def test_a_partition_without_a_leader_is_no_empty_partition(kafka, consume):
    kafka.call("partition_set_leader", "orders", 1, -1)

    assert consume(timeout=1).error.code == "timeout"


@pytest.mark.parametrize("delay", [0, 60_000], ids=["idle", "unanswered"])
def test_a_timeout_stops_the_read(kafka, flow_of, consumer, delay):
    kafka.call("broker_set_rtt", BROKER, delay)

    run = levada.load(flow_of({"read": consumer(idle_timeout="1h") | {"timeout": "300ms"}})).run()

    assert run.error.code == "timeout"
    assert not any(frame.f_code.co_name in ("ask", "backlog") for frame in running_frames())


def running_frames():
    for innermost in sys._current_frames().values():
        yield from (frame for frame, _ in traceback.walk_stack(innermost))


def test_a_few_large_messages_are_kept_on_disk(kafka, consume, monkeypatch):
    monkeypatch.setattr("levada.data.items.MOST_BYTES_IN_MEMORY", 1000)
    sent = [letter * 600 for letter in "abc"]
    kafka.send(sent)

    assert values(consume()) == sent
    assert list(Path(os.environ["LEVADA_HOME"]).rglob("*.items"))
