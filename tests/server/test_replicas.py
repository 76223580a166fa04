"""Real servers on one PostgreSQL, each with a LEVADA_HOME of its own."""

import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import pairwise
from textwrap import dedent

import http_server
import pytest
from processes import eventually, is_gone, written
from services.kafka import kafka  # noqa: F401
from serving import Server

KEY = "a-key-that-is-made-up-for-these-tests"
SHORT_LEASE = {"LEVADA_LEASE": "1500ms"}
FLOWS = {
    "post": """
        triggers: [{webhook: {path: post}}]
        steps:
          first: {type: webhook_post, config: {url: "RECEIVER/first"}}
          second: {type: webhook_post, after: first, config: {url: "RECEIVER/second"}}
          third: {type: webhook_post, after: second, config: {url: "RECEIVER/third"}}
    """,
    "careful": """
        triggers: [{webhook: {path: careful}}]
        steps:
          pay: {type: webhook_post, on_crash: fail, config: {url: "RECEIVER/pay"}}
    """,
    "single": """
        concurrency: 1
        triggers: [{webhook: {path: single}}]
        steps:
          enter: {type: webhook_post, config: {url: "RECEIVER/enter"}}
          leave: {type: webhook_post, after: enter, config: {url: "RECEIVER/leave"}}
    """,
    "long": """
        triggers: [{webhook: {path: long}}]
        steps:
          work:
            type: shell_command
            config: {command: "test -e pid || { echo $$ > pid; exec sleep 60; }"}
    """,
    "ask": """
        triggers: [{webhook: {path: ask}}]
        steps:
          ok: {type: human_approval}
    """,
    "quick": "{triggers: [{webhook: {path: quick}}], steps: {}}",
    "intake": "{triggers: [{file: {path: inbox/*.txt, settle: 0}}], steps: {}, output: '{{ trigger.name }}'}",
}


class Replicas:
    def __init__(self, place, url, receiver):
        self.folder, self.receiver, self._url, self._all = place / "flows", receiver, url, []
        (self.folder / "inbox").mkdir(parents=True)
        for name, text in FLOWS.items():
            self.write(name, text)

    def write(self, name, text):
        (self.folder / f"{name}.yaml").write_text(dedent(text).replace("RECEIVER", self.receiver.url))

    def new(self, **env):
        home = self.folder.with_name(f"home{len(self._all)}")
        shared = {"LEVADA_HOME": str(home), "LEVADA_DATABASE_URL": self._url, "LEVADA_ENCRYPTION_KEY": KEY}
        self._all.append(server := Server(self.folder, shared | env, output=home.with_suffix(".output")))
        return server

    def start(self, *envs):
        servers = [self.new(**env) for env in envs]
        with ThreadPoolExecutor() as pool:
            list(pool.map(Server.start, servers))
        return servers

    def hold(self, *paths):
        """The first request to each path is not answered until the event is set."""
        go = threading.Event()
        for path in paths:
            self.receiver.on(path, lambda request: go.wait(60) and http_server.Reply(), http_server.Reply())
        return go

    def close(self):
        for server in self._all:
            if server.process:
                server.kill()


@contextmanager
def replicas_in(place, postgres):
    with postgres.database() as url, http_server.Server() as receiver:
        replicas = Replicas(place, url, receiver)
        try:
            yield replicas
        finally:
            replicas.close()


@pytest.fixture
def replicas(tmp_path, postgres):
    with replicas_in(tmp_path, postgres) as replicas:
        yield replicas


@pytest.fixture(scope="module")
def pair(tmp_path_factory, postgres):
    """Two that no test harms, as `a` and `b`."""
    with replicas_in(tmp_path_factory.mktemp("pair"), postgres) as replicas:
        replicas.a, replicas.b = replicas.start({}, {})
        yield replicas


def hook(server, path, key=None):
    answer = server.call("POST", f"/hooks/{path}", {}, headers={"Idempotency-Key": key} if key else {})
    assert answer.status == 202, answer
    return answer.json["run_id"]


def runs_of(server, flow):
    return server.call("GET", f"/runs?flow={flow}&limit=200").json["runs"]


def outputs(server, flow):
    ended = [run["run_id"] for run in runs_of(server, flow) if run["status"] == "succeeded"]
    return [server.call("GET", f"/runs/{run_id}").json["output"] for run_id in ended]


def test_a_key_that_is_sent_to_both_at_once_starts_one_run(pair):
    with ThreadPoolExecutor(2) as pool:
        for key in "abcdefghij":
            assert len(set(pool.map(hook, (pair.a, pair.b), ["quick"] * 2, [key] * 2))) == 1
    assert len(runs_of(pair.b, "quick")) == 10


def test_concurrency_holds_across_replicas(pair):
    pair.receiver.requests.clear()
    with ThreadPoolExecutor(4) as pool:
        run_ids = list(pool.map(hook, [pair.a, pair.b] * 4, ["single"] * 8))
    for run_id in run_ids:
        pair.a.wait_for(run_id)
    assert pair.receiver.paths == ["/enter", "/leave"] * 8


def test_an_approval_is_answered_at_the_other_replica(pair):
    run_id = pair.b.wait_for(hook(pair.a, "ask"), "waiting")["run_id"]
    assert pair.b.call("POST", f"/runs/{run_id}/approvals/ok", {"approved": True}).status == 202
    assert pair.a.call("POST", f"/runs/{run_id}/approvals/ok", {"approved": False}).status == 409
    pair.a.wait_for(run_id)


def test_a_cancel_at_one_replica_stops_the_work_at_the_other(pair):
    run_id = hook(pair.a, "long")
    [pid] = written(pair.folder / "pid")
    assert pair.b.call("POST", f"/runs/{run_id}/cancel").status == 202
    pair.b.wait_for(run_id, "cancelled")
    assert is_gone(pid)


def test_a_pause_at_one_replica_holds_at_the_other(pair):
    assert pair.a.call("POST", "/flows/post/pause").status == 204
    assert eventually(lambda: pair.b.call("GET", "/flows/post").json["paused"])
    run_id = hook(pair.b, "post")
    assert pair.a.call("GET", f"/runs/{run_id}").json["status"] == "queued"
    assert pair.a.call("POST", "/flows/post/unpause").status == 204
    pair.b.wait_for(run_id)


def test_a_file_that_both_see_starts_one_run(pair):
    names = [f"{number}.txt" for number in range(10)]
    for name in names:
        (pair.folder / "inbox" / name).touch()
    assert eventually(lambda: set(outputs(pair.a, "intake")) == set(names))
    assert len(runs_of(pair.b, "intake")) == len(names)


def test_a_message_that_both_read_is_in_one_run(pair, kafka):  # noqa: F811
    trigger = f"{{brokers: '{kafka.address}', topic: single, group_id: billing, max_wait: 50ms, max_messages: 3}}"
    output = "{{ [message.value for message in trigger.messages] }}"
    pair.write("bill", f"{{triggers: [{{kafka: {trigger}}}], steps: {{}}, output: '{output}'}}")
    assert eventually(lambda: all(each.call("GET", "/flows/bill").status == 200 for each in (pair.a, pair.b)))
    kafka.send(range(20), "single")
    assert eventually(lambda: any(19 in batch for batch in outputs(pair.a, "bill")))
    assert sorted(value for batch in outputs(pair.b, "bill") for value in batch) == list(range(20))
    (pair.folder / "bill.yaml").unlink()


@pytest.mark.parametrize("variable", ["LEVADA_TOKEN", "LEVADA_ENCRYPTION_KEY", "LEVADA_ARTIFACTS_URL"])
def test_a_replica_with_another_setting_does_not_start(pair, variable, tmp_path):
    odd = pair.new(**{variable: str(tmp_path / "another-made-up-value")})
    with pytest.raises(AssertionError):
        odd.start()
    assert odd.process.wait() == 2
    assert f"give them all the same {variable}" in odd.output
    assert "Traceback" not in odd.output


def test_replicas_warn_when_they_share_no_place_for_tables(pair):
    assert "give both the same LEVADA_ARTIFACTS_URL" in pair.a.output + pair.b.output


def start_writes(replicas, server):
    """Two runs, each with a write in flight. The event lets those be answered."""
    go = replicas.hold("/second", "/pay")
    run_ids = hook(server, "post"), hook(server, "careful")
    replicas.receiver.wait_for(3)
    return go, *run_ids


def assert_moved(replicas, server, post, careful):
    server.wait_for(post)
    assert server.wait_for(careful, "failed")["error"]["code"] == "outcome_unknown"
    assert Counter(replicas.receiver.paths) == {"/first": 1, "/second": 2, "/third": 1, "/pay": 1}
    assert len({each.headers["Idempotency-Key"] for each in replicas.receiver.requests if each.path == "/second"}) == 1


def test_the_runs_of_a_killed_replica_move_and_repeat_no_finished_write(replicas):
    killed, other = replicas.start({}, {})
    go, post, careful = start_writes(replicas, killed)
    killed.kill()
    go.set()
    assert_moved(replicas, other, post, careful)


def test_a_frozen_replica_loses_its_runs_and_changes_nothing_when_it_wakes(replicas):
    frozen, other = replicas.start(SHORT_LEASE, {})
    long = hook(frozen, "long")
    [pid] = written(replicas.folder / "pid")
    go, post, careful = start_writes(replicas, frozen)
    frozen.process.send_signal(signal.SIGSTOP)
    go.set()
    assert_moved(replicas, other, post, careful)
    other.wait_for(long)
    before = [other.call("GET", f"/runs/{run_id}").json for run_id in (post, careful, long)]

    frozen.process.send_signal(signal.SIGCONT)
    assert is_gone(pid)
    frozen.wait_for(hook(frozen, "quick"))
    frozen.process.terminate()
    assert frozen.process.wait(30) == 0
    assert_moved(replicas, other, post, careful)
    assert [other.call("GET", f"/runs/{run_id}").json for run_id in (post, careful, long)] == before
    assert "Traceback" not in frozen.output


def test_each_instant_fires_once_through_a_freeze_and_a_kill(replicas):
    replicas.write("tick", "{triggers: [{schedule: {every: 200ms}}], steps: {}, output: '{{ run.scheduled_at }}'}")
    first, second = replicas.start(SHORT_LEASE, SHORT_LEASE)

    def see_more(server):
        seen = len(runs_of(server, "tick"))
        assert eventually(lambda: len(runs_of(server, "tick")) >= seen + 3)

    see_more(first)
    first.process.send_signal(signal.SIGSTOP)
    see_more(second)
    first.process.send_signal(signal.SIGCONT)
    see_more(first)
    second.kill()
    see_more(first)
    fired = [first.wait_for(run["run_id"])["output"] for run in runs_of(first, "tick")]
    instants = sorted(map(datetime.fromisoformat, fired))
    assert {later - earlier for earlier, later in pairwise(instants)} == {timedelta(milliseconds=200)}


def test_a_run_moves_with_its_large_input_through_a_shared_folder(replicas, tmp_path):
    replicas.write("post", FLOWS["post"] + '    output: "{{ len(trigger.body.text) }}"')
    (tmp_path / "artifacts").mkdir()
    killed, other = replicas.start(*[{"LEVADA_ARTIFACTS_URL": str(tmp_path / "artifacts")}] * 2)
    go = replicas.hold("/second")
    run_id = killed.call("POST", "/hooks/post", {"text": "x" * 2_000_000}).json["run_id"]
    replicas.receiver.wait_for(2)
    killed.kill()
    go.set()
    assert other.wait_for(run_id)["output"] == 2_000_000
