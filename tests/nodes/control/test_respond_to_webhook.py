import asyncio
import json

import pytest

import levada
from levada.data.table import Table
from levada.sdk.engines import current_engine, outcome

JSON, TEXT = "application/json", "text/plain; charset=utf-8"


@pytest.fixture
def call(write_flow):
    """Run steps that reply, with a caller waiting. Gives the replies and the run."""

    async def start(flow, given):
        replies = []
        run = current_engine().start(flow.checked, given)
        run.caller = replies.append
        return replies, await outcome(run)

    def call(config, given=None):
        steps = {
            "reply": {"type": "respond_to_webhook", "from": "trigger", "config": config},
            "again": {"type": "respond_to_webhook", "after": "reply"},
        }
        flow = levada.load(write_flow(json.dumps({"steps": steps, "output": ["{{ reply }}", "{{ again }}"]})))
        return asyncio.run(start(flow, given))

    return call


@pytest.mark.parametrize(
    ("config", "given", "content_type", "body"),
    [
        ({}, {"id": 1}, JSON, b'{"id":1}'),
        ({}, "né", TEXT, "né".encode()),
        ({"body": None}, {"id": 1}, JSON, b"null"),
        ({"body": "{{ data }}"}, 1.5, JSON, b"1.5"),
        ({"mode": "json", "body": "{{ data }}"}, '{"a": 1}', JSON, rb'"{\"a\": 1}"'),
        ({"mode": "json", "body": '{"hi": "{{ data }}"}'}, '", "x": "\n', JSON, rb'{"hi": "\", \"x\": \"\n"}'),
        ({"mode": "text", "body": "Got {{ data }}"}, [1], TEXT, b"Got [1]"),
        ({"body": "<p>{{ data }}", "headers": {"Content-Type": "text/html"}}, "<b>", "text/html", b"<p>&lt;b&gt;"),
        ({"mode": "bytes", "body": "{{ data }}"}, b"\xff\0", "application/octet-stream", b"\xff\0"),
        ({"mode": "no_body"}, {"id": 1}, None, b""),
        ({"status_code": 204}, {"id": 1}, None, b""),
    ],
)
def test_the_caller_gets_the_body_in_its_mode(call, config, given, content_type, body):
    [reply], _ = call(config, given)
    assert (reply.headers.get("content-type"), reply.body) == (content_type, body)


def test_a_table_is_sent_as_its_records(call):
    [reply], _ = call({}, Table.from_records([{"n": 1}]))
    assert reply.body == b'[{"n":1}]'


def test_only_the_first_reply_is_sent(call):
    [reply], run = call({"status_code": 202, "headers": {"X-Order": "{{ data }}"}}, 7)
    assert (reply.status, reply.headers["x-order"]) == (202, "7")
    assert run.output == [{"responded": True, "status_code": 202}, {"responded": False, "status_code": 200}]


def test_a_line_break_from_data_cannot_add_a_header(call):
    replies, run = call({"headers": {"X-Name": "{{ data }}"}}, "a\r\nX-Other: b")
    assert (replies, run.error.code) == ([], "invalid_config")


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({"headers": {"a b": "1"}}, "name of a header"),
        ({"headers": {"Content-Length": "1"}}, "follows from the body"),
        ({"mode": "json", "body": "{oops"}, "not valid JSON"),
        ({"status_code": 99}, "status_code"),
    ],
)
def test_a_reply_that_cannot_be_sent_is_refused(config, says):
    assert says in levada.run_node("respond_to_webhook", config).error
