import json

import distributed
import pytest

import levada

SECRET = "open-sesame-0123"
CODE = "def run(data):\n    print('the word is', data)\n    return data"
GIVEN = "{{ [secret('WORD')] }}"
STEPS = {
    "a call": {"type": "python_function", "from": GIVEN, "config": {"code": CODE}},
    "a lease": {"type": "transformer", "from": GIVEN, "config": {"code": CODE, "run_in_main_process": False}},
}


@pytest.mark.parametrize("way", STEPS)
def test_the_scheduler_keeps_no_printed_secret(way, cluster, write_flow, cli, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_WORD", SECRET)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        before = printed(client)
        run = levada.load(write_flow(json.dumps({"steps": {"tell": STEPS[way]}}))).run(cluster=cluster.address)
        run.raise_for_status()
        lines = printed(client) - before

    assert lines
    assert not [line for line in lines if SECRET in line or SECRET.encode().hex() in line]
    shown = cli("runs", "show", run.id).stdout
    assert "the word is" in shown
    assert SECRET not in shown


def printed(client):
    events = [event for topic in client.get_events().values() for _, event in topic]
    return {event[1] for event in events if isinstance(event, list | tuple) and " " not in event[0]}
