import json
import signal
import threading

import pytest
from http_server import Reply, Server
from recovery.driver import PATIENCE_SECONDS, Command


@pytest.fixture
def start(tmp_path, tmp_path_factory, monkeypatch):
    """Start the `levada` command in the test's folder."""
    monkeypatch.chdir(tmp_path)
    scratch, started = tmp_path_factory.mktemp("commands"), []

    def start(*arguments, kill_at=None):
        started.append(Command(arguments, kill_at, scratch))
        return started[-1]

    yield start
    for command in started:
        command.send(signal.SIGKILL).process.join()
        command.process.close()


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def start_flow(start, write_flow, server):
    """Start a run whose `trigger.url` is the server's. Without a text, the flow is the one last written."""

    def start_flow(text=None, kill_at=None):
        if text:
            write_flow(text)
        return start("run", "flow.yaml", "--json", "--input", json.dumps({"url": server.url}), kill_at=kill_at)

    return start_flow


@pytest.fixture
def gate(server):
    """Requests to /gate are answered once this is set."""
    opened = threading.Event()
    server.on("/gate", lambda _: opened.wait(PATIENCE_SECONDS) and Reply({"ok": True}))
    yield opened
    opened.set()
