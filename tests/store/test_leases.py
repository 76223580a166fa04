"""Processes that freeze while they use a PostgreSQL store."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest
from http_server import Server
from processes import eventually

import levada
from levada.sdk.engines import current_store
from levada.store.store import Store

pytestmark = pytest.mark.usefixtures("postgres_store")

PRELUDE = """
import signal, sys
import levada
from levada.sdk.engines import current_store

store = current_store()

def freeze():
    signal.raise_signal(signal.SIGSTOP)
"""
IN_A_TRANSACTION = """
def rows():
    yield "flow", "theirs", b"\\1"
    freeze()

def work(connection):
    if sys.argv[1] == "between statements":
        for row in rows():
            connection.execute("INSERT INTO marks VALUES (?, ?, ?)", row)
    else:
        with connection._connection.pipeline():
            for row in rows():
                connection.execute("INSERT INTO marks VALUES (?, ?, ?)", row)

try:
    store.database.write(work)
except levada.Failure as failure:
    print(failure.code)
"""
AS_A_COMMIT_LANDS = """
from levada.store.postgres_link import Session

commit = Session.commit

def commit_and_freeze(session):
    commit(session)
    if any(store.history(row.id).scopes for row in store.runs.unended()):
        Session.commit = commit
        freeze()

Session.commit = commit_and_freeze
print(levada.load(sys.argv[1]).run().error.code)
"""


@pytest.fixture(autouse=True)
def short_lease(monkeypatch, home):
    monkeypatch.setenv("LEVADA_LEASE", "1s")


@pytest.fixture
def frozen():
    """Starts a program, and gives it once it has frozen. It shares this home, so its file lock can be seen."""
    processes = []

    def start(program, *arguments):
        command = [sys.executable, "-c", PRELUDE + program, *map(str, arguments)]
        processes.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def wake(process):
    process.send_signal(signal.SIGCONT)
    return process.communicate(timeout=30)[0].strip()


@pytest.mark.parametrize("place", ["between statements", "in a pipeline"])
def test_a_process_that_freezes_in_its_turn_to_write_is_cut_off(frozen, place):
    marks = current_store().marks
    process = frozen(IN_A_TRANSACTION, place)
    marks.set("flow", "ours", 1)
    assert wake(process) == "store_error"
    assert marks.starting_with("flow", "") == {"ours": 1}


def test_a_process_that_freezes_as_its_commit_lands_does_not_start_the_write(frozen, write_flow):
    with Server() as receiver:
        flow = write_flow(f"steps: {{pay: {{type: webhook_post, config: {{url: '{receiver.url}/pay'}}}}}}")
        process = frozen(AS_A_COMMIT_LANDS, flow)
        [row] = current_store().runs.unended()
        assert eventually(lambda: not current_store().owners.is_alive(row.owner))
        assert levada.resume(row.id).status == "succeeded"
        assert wake(process) == "not_owner"
        assert receiver.paths == ["/pay"]


def test_an_idle_process_keeps_its_lease(postgres_store, tmp_path):
    with closing(Store(tmp_path / "far", postgres_store)) as far:
        far.runs.unended()
        time.sleep(1.5)
        assert current_store().owners.is_alive(far.owners.me)


def test_a_mark_with_an_order_never_moves_back():
    marks = current_store().marks
    for moment in (1.0, 3.0, 2.0):
        marks.set("flow", "reached", moment, order=float)
    assert marks.get("flow", "reached") == 3.0


@pytest.mark.parametrize("length", ["soon", "10ms", "2h"])
def test_a_lease_that_cannot_be_kept_is_refused(length, monkeypatch):
    monkeypatch.setenv("LEVADA_LEASE", length)
    with pytest.raises(levada.Failure, match="LEVADA_LEASE must be a duration from 1s to 1h"):
        current_store()
