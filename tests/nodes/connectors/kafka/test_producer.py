import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from confluent_kafka import KafkaError
from services.kafka import FETCH, PRODUCE

import levada

ROWS = [{"n": n} for n in range(30_000)]
RETRY = {"retry": {"attempts": 2, "delay": 0}}


def numbers(kafka, topic="orders"):
    return [json.loads(message.value())["n"] for message in kafka.messages(topic)]


def test_values_keys_and_headers_are_sent_exactly(kafka, produce):
    row = {"id": 2**70, "price": Decimal("1.10"), "day": date(2027, 1, 2), "tags": ["é", "b"]}

    run = produce(row, key_expression="record.id", headers_expression="{'tag': record.tags}")

    (message,) = kafka.messages()
    assert run.output == {"rows": 1, "topic": "orders"}
    assert message.key() == b"1180591620717411303424"
    assert message.value().decode() == '{"id":1180591620717411303424,"price":1.10,"day":"2027-01-02","tags":["é","b"]}'
    assert message.headers()[:-1] == [("tag", "é".encode()), ("tag", b"b")]


def test_bytes_pass_as_they_are_and_null_is_a_tombstone(kafka, produce):
    produce([{"v": b"\xff"}, {"v": None}], topic="single", value_expression="record.v", value_format="bytes")

    assert [message.value() for message in kafka.messages("single")] == [b"\xff", None]


@pytest.mark.parametrize("kind", [list, pa.Table.from_pylist], ids=["list", "table"])
def test_many_rows_arrive_in_order(kafka, produce, kind):
    assert produce(kind(ROWS), topic="single").output["rows"] == len(ROWS)
    assert numbers(kafka, "single") == list(range(len(ROWS)))


def test_no_rows_need_no_broker(kafka, produce):
    with kafka.down():
        assert produce([]).output["rows"] == 0


def test_a_bad_row_is_named_before_any_is_sent(kafka, produce):
    error = produce([{"v": b"a"}, {"v": 2}], value_expression="record.v", value_format="bytes").error

    assert error.message.startswith("row 2: ")
    assert kafka.messages() == []


@pytest.mark.parametrize(
    ("error", "code"),
    [(KafkaError.MSG_SIZE_TOO_LARGE, "invalid_data"), (KafkaError.TOPIC_AUTHORIZATION_FAILED, "auth")],
)
def test_a_rejected_message_fails_the_step(kafka, produce, error, code):
    kafka.refuse(PRODUCE, error)

    failed = produce({"n": 1}).error

    assert failed.code == code
    assert "row 1 was not delivered" in failed.message


def test_a_dropped_connection_loses_and_repeats_nothing(kafka, produce):
    kafka.refuse(PRODUCE, 0, KafkaError._TRANSPORT)

    assert produce(ROWS, topic="single").status == "succeeded"
    assert numbers(kafka, "single") == list(range(len(ROWS)))


def test_a_retry_sends_only_what_is_missing_though_rows_are_alike(kafka, produce):
    kafka.send([{"n": 0}], "single")
    kafka.refuse(PRODUCE, 0, KafkaError.POLICY_VIOLATION)

    run = produce([{"n": n % 2} for n in range(30_000)], RETRY, topic="single")

    assert run.status == "succeeded", run.error
    assert sorted(numbers(kafka, "single")) == [0] * 15_001 + [1] * 15_000


def test_a_repeat_that_may_not_read_the_topic_is_left_to_a_person(kafka, produce, cli):
    kafka.refuse(PRODUCE, 0, KafkaError.POLICY_VIOLATION)
    kafka.refuse(FETCH, KafkaError.TOPIC_AUTHORIZATION_FAILED)

    run = produce(ROWS, RETRY, topic="single")

    assert run.error.code == "outcome_unknown"
    assert cli("resume", run.id, "--repeat").returncode == 0
    assert numbers(kafka, "single")[-len(ROWS) :] == list(range(len(ROWS)))


def test_a_mended_flow_sends_its_own_rows_and_not_those_that_failed(kafka, produce, flow_of, producer, cli):
    kafka.refuse(PRODUCE, KafkaError.MSG_SIZE_TOO_LARGE)
    run = produce({"n": 1, "large": "x"})
    flow_of({"send": producer(value_expression="{'n': record.n}")})

    assert cli("resume", run.id, "--latest").returncode == 0
    assert [message.value() for message in kafka.messages()] == [b'{"n":1}']


def test_brokers_may_not_come_from_data(kafka, flow_of, producer):
    run = levada.load(flow_of({"send": producer(brokers="{{ trigger.at }}")})).run({"at": kafka.address})

    assert run.error.code == "invalid_config"
    assert kafka.messages() == []
