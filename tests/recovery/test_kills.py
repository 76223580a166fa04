"""A run is killed at every boundary of its journal, and resumed."""

import random
import signal
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

import pytest
from http_server import Reply
from recovery.flows import first_run, post, stored_runs

from levada.sdk.engines import close_stores, current_store
from levada.store.store import default_url

STATE = "state: {runs: {initial: 0, next: '{{ state.runs + 1 }}'}}"
ORDERS = f"""
name: orders
{STATE}
steps:
  rows: {{type: file_reader, config: {{path: stock.csv}}}}
  same: {{type: noop, from: rows}}
  any: {{type: conditional_branch, config: {{condition: len(same) > 1}}}}
  none: {post("none", "after: any.false")}
  open: {post("open", "after: any.true", "{id: '{{ uuid() }}', at: '{{ now() }}', run: '{{ state.runs }}'}")}
  either: {{type: merge, from: [none, open], config: {{strategy: first}}}}
  more:
    type: column_mapper
    from: same
    config: {{mappings: [{{target: n, expression: record.n + 1}}], drop_unmapped: true}}
  restock: {{type: file_writer, from: more, after: either, config: {{path: stock.csv}}}}
  copy: {{type: file_writer, from: same, after: restock, config: {{path: old.csv}}}}
  each:
    type: loop
    from: "{{{{ [[[uuid(), now()]], [either.id, uuid()]] }}}}"
    after: copy
    config: {{item_variable: group}}
    steps:
      place: {{type: noop, from: index}}
      inner:
        type: loop
        from: group
        steps:
          post: {post("each/{{ place }}/inner/{{ index }}/post", body="{item: '{{ item }}', id: '{{ uuid() }}'}")}
        output: "{{{{ post.ok }}}}"
    output: "{{{{ inner }}}}"
  pause: {{type: wait, after: each, config: {{delay_seconds: 30ms}}}}
  flaky: {post("flaky", "after: pause, retry: {attempts: 2, delay: 1ms}", "{id: '{{ uuid() }}'}")}
  call: {{type: subflow, from: trigger, after: flaky, config: {{flow_id: child}}}}
output: {{each: "{{{{ each }}}}", call: "{{{{ call }}}}", wrote: "{{{{ restock.rows }}}}", run: "{{{{ either.run }}}}"}}
"""
CHILD = f"""
steps:
  tell: {post("tell", body="{id: '{{ uuid() }}'}")}
output: "{{{{ tell.ok }}}}"
"""
DOOMED = f"""
name: doomed
{STATE}
steps:
  rows: {{type: file_reader, config: {{path: stock.csv}}}}
  open: {post("open", "", "{id: '{{ uuid() }}', rows: '{{ len(rows) }}'}")}
  slow: {{type: wait, after: open, config: {{delay_seconds: 1h}}}}
  last: {post("last", "after: open")}
  stop: {{type: stop_and_error, after: last, config: {{error_message: "no stock at {{{{ last.ok }}}}"}}}}
  never: {{type: noop, from: rows, after: stop}}
on_failure:
  steps:
    alarm: {{type: file_writer, from: "{{{{ trigger.message }}}}", config: {{path: alarm.json}}}}
    again: {{type: file_writer, from: "{{{{ trigger.step }}}}", after: alarm, config: {{path: again.json}}}}
"""
WRITER_OF = {"stock.csv": "restock", "old.csv": "copy", "alarm.json": "on_failure.0.alarm"}


class Trial:
    """One run, in a folder and a store of its own, over all the processes that it takes."""

    def __init__(self, start_flow, start, server):
        self._start_flow, self._start, self._server = start_flow, start, server
        self._finished = set()
        self._kills = 0
        server.requests.clear()
        server.on("/open", lambda request: Reply(request.json))
        server.on("/flaky", Reply(status=503), Reply({"ok": True}))

    def go(self, kill_at=None, kill_after=None):
        """Run or resume. Whatever happens, no write that had finished is made again."""
        runs, asked = stored_runs(), len(self._server.requests)
        if runs and runs[0].ended_at:
            return None
        resume = runs and self._start("resume", runs[0].id, "--json", kill_at=kill_at)
        command = resume or self._start_flow(kill_at=kill_at)
        if kill_after is not None:
            command.process.join(kill_after)
            command.send(signal.SIGKILL)
        events = [event.removeprefix("child: ") for event in command.wait().events]
        writes = {path[1:] for path in self._server.paths[asked:]}
        writes |= {WRITER_OF.get(event.split()[1]) for event in events if event.startswith("REPLACED")}
        assert not writes & self._finished
        self._finished |= {event.split()[1] for event in events if event.startswith("ENDED")}
        self._kills += command.was_killed
        if not command.was_killed:
            assert command.json["steps"] == first_run().steps
        return command

    def outcome(self):
        """All that must not depend on kills."""
        sent = defaultdict(list)
        for request in self._server.requests:
            sent[request.path].append((request.headers["Idempotency-Key"], request.body))
        assert {path: len(set(all_sent)) for path, all_sent in sent.items()} == dict.fromkeys(sent, 1)
        assert len({all_sent[0][0] for all_sent in sent.values()}) == len(sent)
        assert len(self._server.requests) <= len(sent) + ("/flaky" in sent) + self._kills
        run, *children = stored_runs()
        return {
            "run": (run.status, run.output, run.error, run.steps),
            "children": [(child.status, child.output) for child in children],
            "posts": list(sent),
            "files": {path.name: path.read_text() for path in Path().iterdir() if path.suffix != ".yaml"},
            "state": current_store().state.of(run.flow, run.mask),
        }


@pytest.fixture
def new_trial(start_flow, start, server, tmp_path, monkeypatch, either_store, request):
    numbers = count()

    def new_trial(flow):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        for name, text in {"flow.yaml": flow, "child.yaml": CHILD, "stock.csv": "n\n1\n2\n"}.items():
            (folder / name).write_text(text)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("LEVADA_HOME", f"{folder}.home")
        if either_store == "postgres":
            close_stores()
            request.getfixturevalue("postgres").execute("DROP SCHEMA IF EXISTS levada CASCADE", default_url())
        return Trial(start_flow, start, server)

    return new_trial


def undisturbed(trial):
    """The outcome, and a name for each boundary."""
    names = [boundary[-1] for boundary in trial.go().boundaries]
    return trial.outcome(), [name for name in names if not name.startswith("commit")]


def test_the_flows_do_what_the_kills_are_held_against(new_trial):
    outcome, names = undisturbed(new_trial(ORDERS))
    assert outcome["run"][:2] == ("succeeded", {"each": [[True], [True, True]], "call": True, "wrote": 2, "run": 0})
    assert outcome["files"] == {"stock.csv": "n\n2\n3\n", "old.csv": "n\n1\n2\n"}
    assert (outcome["state"], outcome["children"]) == ({"runs": 1}, [("succeeded", True)])
    assert {"STARTED each/1/inner/1/post", "REPLACED stock.csv", "PARKED flaky", "child: STARTED tell"} <= set(names)

    outcome, names = undisturbed(new_trial(DOOMED))
    assert (outcome["run"][0], outcome["state"], outcome["files"]["again.json"]) == ("failed", {}, '"stop"\n')


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("flow", [ORDERS, DOOMED], ids=["succeeding", "failing"])
def test_a_kill_at_any_boundary_changes_nothing(new_trial, flow, side):
    expected, names = undisturbed(new_trial(flow))
    for name in names:
        print(side, name)
        trial = new_trial(flow)
        # On a busy machine a short wait may be over before it has begun.
        assert trial.go(kill_at=f"{side} {name}").was_killed or name == "PARKED pause"
        trial.go()
        assert trial.outcome() == expected


def test_a_run_that_is_killed_again_in_every_resume_still_gets_to_its_end(new_trial):
    expected, _ = undisturbed(new_trial(ORDERS))
    trial, chance = new_trial(ORDERS), random.Random(1)
    for kills in count():
        if not trial.go(kill_at=f"{chance.choice(['before', 'after'])} commit {chance.randint(1, 4)}"):
            break
        assert kills < 100
    assert kills > 5
    assert trial.outcome() == expected


def test_kills_at_random_instants_change_nothing(new_trial):
    new_trial(ORDERS).go()
    began = time.monotonic()
    expected, _ = undisturbed(new_trial(ORDERS))
    seconds, chance = time.monotonic() - began, random.Random(2)
    for _ in range(6):
        trial = new_trial(ORDERS)
        trial.go(kill_after=chance.uniform(0, seconds))
        trial.go(kill_after=chance.uniform(0, seconds / 2))
        trial.go()
        assert trial.outcome() == expected
