import json
import os

import pytest
from http_server import Server


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def other():
    """A server of another origin."""
    with Server() as server:
        yield server


@pytest.fixture
def fetch_in_turn(run_flow):
    """Run a step for each of these settings, in turn and in one run, so that they share connections and tokens."""

    def fetch_in_turn(*configs, given=None):
        steps = {
            f"s{n}": {"type": "http_fetch", "config": config, "after": [f"s{n - 1}"] if n else []}
            for n, config in enumerate(configs)
        }
        return run_flow(json.dumps({"steps": steps}), given)

    return fetch_in_turn


@pytest.fixture
def call(run_flow, server):
    """Run one step on `given`, and give its live ports, `error` among them. `url` may be a path on the server."""

    def call(url="/", given=None, *, type="http_fetch", retry=None, **config):
        config["url"] = server.url + url if url.startswith("/") else url
        step = {"type": type, "from": "trigger", "config": config}
        if retry:
            step["retry"] = {"attempts": retry, "delay": 0}
        steps = {"call": step, "caught": {"type": "noop", "from": "call.error"}}
        output = {"out": "{{ call }}", "response": "{{ ports.call.response }}", "error": "{{ caught }}"}
        run = run_flow(json.dumps({"steps": steps, "output": output}), given)
        run.raise_for_status()
        return run.output

    return call
