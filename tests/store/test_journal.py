import asyncio
import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

import levada
from levada.node import Context, Node
from levada.sdk.engines import current_store
from levada.store.listing import newest_runs
from levada.store.store import Store, default_url

pytestmark = pytest.mark.usefixtures("either_store")

AWKWARD = [
    -(10**40),
    2**64,
    1.0,
    float("inf"),
    Decimal("1.10"),
    date(2026, 2, 3),
    time(4, 5, 6, 7),
    datetime(2026, 2, 3, 4, 5, 6, 7),
    datetime(2026, 2, 3, tzinfo=UTC),
    datetime(2026, 10, 25, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/Lisbon")),
    b"\x00\xff",
    "\ud800 🌊",
    {"": [None, True, {}]},
]


class Look(Node, type="test_look", effect="write"):
    """Gives the statuses that are on the disk when the write starts."""

    take_over: bool = False

    async def run(self, context: Context):
        store, run_id = current_store(), context.lookup("run")["id"]
        if self.take_over:
            store.database.write(lambda db: db.execute("UPDATE runs SET owner = 'other'"))
        return {name: step.status for name, step in store.history(run_id).scopes[""].items()}


@pytest.fixture
def commits(monkeypatch):
    """How many runs each commit served."""
    sizes, runs = [], current_store().runs
    real = runs.commit

    def commit(changes, patient):
        stored = real(changes, patient)
        sizes.append(len(changes))
        return stored

    monkeypatch.setattr(runs, "commit", commit)
    return sizes


def test_values_come_back_from_the_journal_unchanged(run_flow):
    run = run_flow("steps: {a: {type: noop, from: trigger}}", AWKWARD)
    assert repr(current_store().history(run.id).scopes[""]["a"].outputs["out"]) == repr(AWKWARD)


def test_a_large_value_goes_to_a_file_and_comes_back(run_flow, home):
    run = run_flow("steps: {}\noutput: '{{ trigger }}'", "x" * 2_000_000)
    assert len(current_store().history(run.id).output) == 2_000_000
    assert list((current_store().files / "runs" / run.id).iterdir())


def test_all_that_came_before_a_write_is_on_the_disk_when_it_starts(run_flow):
    run = run_flow("steps: {a: {type: noop}, b: {type: test_look, after: a}}\noutput: '{{ b }}'")
    assert run.output == {"a": "succeeded", "b": "running"}


def test_commits_are_synced(either_store):
    """The test's PostgreSQL database has `synchronous_commit` off."""
    sql, synced = {"sqlite": ("PRAGMA synchronous", 2), "postgres": ("SHOW synchronous_commit", "on")}[either_store]
    assert current_store().database.write(lambda db: db.execute(sql).fetchall()) == [(synced,)]


def test_pure_steps_never_wait_for_the_disk(run_flow, commits):
    run_flow("steps:\n  s0: {type: noop}\n" + "".join(f"  s{n + 1}: {{type: noop, after: s{n}}}\n" for n in range(50)))
    assert 1 <= len(commits) < 5


def test_one_commit_serves_every_run_in_flight(write_flow, commits):
    flow = levada.load(write_flow("steps: {a: {type: test_look}, b: {type: test_look, after: a}}"))

    async def many():
        return await asyncio.gather(*(flow.arun() for _ in range(30)))

    assert {run.status for run in asyncio.run(many())} == {"succeeded"}
    assert max(commits) == 30


def test_a_run_that_another_process_took_over_writes_no_more(run_flow):
    run = run_flow("steps: {a: {type: test_look, config: {take_over: true}}, b: {type: test_look, after: a}}")
    assert run.error.code == "not_owner"
    assert list(current_store().history(run.id).scopes[""]) == ["a"]


def test_processes_can_open_a_new_store_at_the_same_moment(write_flow):
    command = [sys.executable, "-m", "levada", "run", write_flow("steps: {a: {type: noop}}")]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(6)]
    assert [process.wait() for process in processes] == [0] * 6
    assert len(newest_runs(current_store(), 10)) == 6


def test_a_store_from_a_newer_version_is_refused(home, either_store):
    sql = {"sqlite": "PRAGMA user_version=999", "postgres": "UPDATE version SET number = 999"}[either_store]
    current_store().database.write(lambda db: db.execute(sql))
    with pytest.raises(levada.Failure, match="newer Levada"):
        Store(home, default_url())


def test_a_large_value_that_is_passed_on_is_journaled_once(run_flow):
    flow = """
        steps:
          body: {type: noop, from: "{{ trigger.body }}"}
          each:
            type: loop
            from: "{{ range(100) }}"
            steps:
              own: {type: set, config: {values: {text: "{{ str(item) * 9000 }}"}}}
              again: {type: noop, from: own}
              outer: {type: noop, from: body}
          ask: {type: human_approval, after: each}
          last: {type: noop, from: body, after: ask}
        output: "{{ last }}"
    """
    body = "x" * 300_000
    run = run_flow(flow, {"body": body})
    assert sum(len(entries) for _, entries in current_store().runs.journal(run.id)) < 5_000_000
    levada.approve(run.id, "ask")
    assert levada.resume(run.id).output == body
