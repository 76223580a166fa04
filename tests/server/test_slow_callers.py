import http.client
import json
import socket
import time
from contextlib import ExitStack, closing, contextmanager

import pytest

FLOW = """
    triggers: [{webhook: {path: in, auth: none}}]
    steps:
      pause: {type: wait, config: {delay_seconds: 1}}
      reply: {type: respond_to_webhook, after: pause, config: {body: "{{ len(trigger.body) }}"}}
"""
HEAD = b"POST /hooks/in HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\nContent-Length: 100\r\n\r\n"


@pytest.fixture
def server(serve, tmp_path_factory):
    """One whose patience is short."""
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text("from levada.server import connection\nconnection.PACE_SECONDS = 0.4")
    return serve({"flow.yaml": FLOW}, {"PYTHONPATH": str(site)})


@contextmanager
def calling(server, start):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as caller, caller.makefile("rb") as reply:
        caller.sendall(start)
        yield caller, reply


def test_a_request_that_stalls_is_turned_away_and_starts_no_run(server):
    with ExitStack() as stack:
        calls = [stack.enter_context(calling(server, start)) for start in (b"", HEAD[:30], HEAD + b"half")]
        replies = [reply.read() for _, reply in calls]

    assert [reply[9:12] for reply in replies] == [b"", b"408", b"408"]
    assert json.loads(replies[2].partition(b"\r\n\r\n")[2])["error"]["code"] == "timeout"
    assert b"run_id" not in server.call("GET", "/runs").body
    assert "Traceback" not in server.output


def test_a_refused_request_that_then_stalls_is_closed_without_a_second_reply(server):
    with calling(server, HEAD.replace(b"/hooks/in", b"/runs")) as (caller, reply):
        assert b"401" in reply.readline()
        caller.sendall(b"half")
        assert b"HTTP/" not in reply.read()


def test_a_steady_upload_and_a_slow_reply_may_take_longer(server):
    def pieces():
        for _ in range(60):
            time.sleep(0.02)
            yield b"x" * 20_000

    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)) as caller:
        caller.request("POST", "/hooks/in", pieces(), {"Content-Type": "text/plain"})
        assert caller.getresponse().read() == b"1200000"
