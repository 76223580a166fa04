import json

import pytest
from processes import eventually
from services.kafka import kafka  # noqa: F401

import levada
from levada.problems import Invalid

KILLING = """
import os
from levada.kafka.group import GroupReader
from levada.server.service import Service
from levada.store.marks import Marks

def die_once(owner, name):
    function = getattr(owner, name)
    def call(*arguments, **named):
        if os.path.exists({armed!r}) and (name != "commit" or any(place[0] for place in arguments[1].values())):
            os.remove({armed!r})
            os.kill(os.getpid(), 9)
        return function(*arguments, **named)
    setattr(owner, name, call)

die_once({target})
"""


@pytest.fixture
def cluster(kafka):  # noqa: F811
    return kafka


@pytest.fixture
def flow(cluster):
    def text(steps=None, output="{{ [message.value for message in trigger.messages + trigger.invalid] }}", **keys):
        trigger = {"brokers": cluster.address, "topic": "single", "group_id": "billing", "max_wait": "50ms"} | keys
        written = {"name": "bill", "triggers": [{"kafka": trigger}], "steps": steps or {}, "output": output}
        return {"bill.json": json.dumps(written)}

    return text


def runs(server):
    """The oldest first."""
    listed = server.call("GET", "/runs?limit=200").json["runs"]
    return [server.call("GET", f"/runs/{run['run_id']}").json for run in reversed(listed)]


def batches(server):
    return [run["output"] for run in runs(server) if run["status"] == "succeeded"]


def taken(server):
    return [value for batch in batches(server) for value in batch]


def held_up(server):
    return server.call("GET", "/flows/bill").json["triggers"][0]["held_up"]


def test_each_batch_starts_a_run_and_is_committed(cluster, serve, flow, either_store):
    cluster.send(range(5), "single")
    server = serve(flow(max_messages=2, brokers="secret:brokers"), {"LEVADA_SECRET_BROKERS": cluster.address})

    assert eventually(lambda: batches(server) == [[0, 1], [2, 3], [4]])
    assert eventually(lambda: cluster.committed("single") == 5)


@pytest.mark.parametrize("target", ["Service, 'submit'", "Marks, 'set'", "GroupReader, 'commit'"])
def test_a_kill_neither_loses_a_message_nor_runs_one_twice(cluster, serve, flow, tmp_path, target):
    armed = tmp_path / "armed"
    armed.touch()
    (tmp_path / "sitecustomize.py").write_text(KILLING.format(armed=str(armed), target=target))
    server = serve(flow(), {"PYTHONPATH": str(tmp_path)})
    cluster.send([0, 1], "single")

    assert server.process.wait(30) == -9
    assert cluster.committed("single") == 0

    cluster.send([2], "single")
    server.start()

    assert eventually(lambda: cluster.committed("single") == 3 and len(taken(server)) >= 3)
    assert taken(server) == [0, 1, 2]


def test_servers_that_share_a_store_run_each_message_once(cluster, serve, flow):
    servers = [serve(flow(max_messages=size)) for size in (3, 4)]
    cluster.send(range(40), "single")

    assert eventually(lambda: 39 in taken(servers[0]))
    assert sorted(taken(servers[1])) == list(range(40))


def test_messages_stay_in_the_topic_while_a_run_is_busy(cluster, serve, flow, tmp_path):
    go = tmp_path / "go"
    busy = {"type": "shell_command", "config": {"command": f"until test -e {go}; do sleep 0.02; done"}}
    cluster.send(range(3), "single")
    server = serve(flow({"busy": busy}, max_messages=1))

    assert eventually(lambda: cluster.committed("single") == 1)
    assert not eventually(lambda: len(runs(server)) > 1, 0.5)
    go.touch()
    assert eventually(lambda: batches(server) == [[0], [1], [2]])


def test_a_flow_that_keeps_failing_is_paused_and_goes_on_once_mended(cluster, serve, flow):
    cluster.send(range(12), "single")
    server = serve(flow({"use": {"type": "stop_and_error", "config": {"error_message": "no"}}}, max_messages=1))

    assert eventually(lambda: server.call("GET", "/flows/bill").json["paused"])
    assert cluster.committed("single") == len(runs(server)) == 10

    (server.folder / "bill.json").write_text(flow(max_messages=2)["bill.json"])
    assert eventually(lambda: not server.call("GET", "/flows/bill").json["steps"])
    server.call("POST", "/flows/bill/unpause")
    assert eventually(lambda: batches(server) == [[10, 11]])


def test_a_broker_that_is_down_is_shown_until_it_is_back(cluster, serve, flow):
    cluster.send([0], "single")
    server = serve(flow(timeout=1))
    assert eventually(lambda: cluster.committed("single") == 1)

    with cluster.down():
        assert "cannot be reached" in eventually(lambda: held_up(server))
        assert b'levada_triggers_held_up{flow="bill"} 1' in server.call("GET", "/metrics").body
        assert "are held up" in server.output
    cluster.send([1], "single")

    assert eventually(lambda: taken(server) == [0, 1] and held_up(server) is None)


def test_a_partition_without_a_leader_is_shown_while_the_others_are_read(cluster, serve, flow):
    cluster.send([0, 1])
    cluster.call("partition_set_leader", "orders", 1, -1)
    server = serve(flow(topic="orders"))

    assert eventually(lambda: held_up(server)) == 'no broker serves the partitions "1"'
    assert eventually(lambda: taken(server) == [0])


def test_an_undecodable_message_holds_the_trigger_up_until_it_is_let_in(cluster, serve, flow):
    cluster.send([0, b"{", 2], "single")
    server = serve(flow())

    assert "offset 1 of partition 0" in eventually(lambda: held_up(server))
    assert taken(server) == [0]

    (server.folder / "bill.json").write_text(flow(on_invalid="include")["bill.json"])
    assert eventually(lambda: batches(server) == [[0], [2, "ew=="]])


def test_a_template_in_a_trigger_is_refused(flow, write_flow):
    with pytest.raises(Invalid, match="takes no templates"):
        levada.load(write_flow(flow(username="a", password="{{ secret('b') }}")["bill.json"]))
