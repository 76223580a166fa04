"""What only a database server can do to the store."""

import asyncio
import os
import signal
import threading
from contextlib import closing

import psycopg
import pytest
from recovery.driver import eventually

import levada
from levada.sdk.engines import close_stores, current_store
from levada.store import postgres as dialect
from levada.store.postgres_link import Session
from levada.store.store import Store

pytestmark = pytest.mark.usefixtures("postgres_store")

TWO_WRITES = "steps: {a: {type: probe}, b: {type: probe, after: a}}"
SESSIONS = "FROM pg_stat_activity WHERE application_name = 'levada' AND datname = current_database()"


@pytest.fixture
def far_store(postgres_store, tmp_path):
    """Another machine's, which sees none of this one's file locks."""
    with closing(Store(tmp_path / "far", postgres_store)) as store:
        yield store


@pytest.fixture
def cut_connections(postgres, postgres_store):
    return lambda: postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) {SESSIONS}", postgres_store)


def test_nothing_goes_to_sqlite(run_flow, home, postgres, postgres_store):
    run = run_flow("steps: {a: {type: noop}}")
    assert postgres.execute("SELECT id, status FROM levada.runs", postgres_store) == [(run.id, "succeeded")]
    assert not (home / "levada.db").exists()


def test_calls_fail_while_the_server_is_down_and_work_when_it_is_back(run_flow, postgres):
    first = run_flow(TWO_WRITES)
    postgres.stop()
    assert run_flow(TWO_WRITES).error.code == "store_error"
    with pytest.raises(levada.Failure, match="PostgreSQL store cannot be used"):
        levada.get_run(first.id)
    postgres.start()
    assert (levada.get_run(first.id).status, run_flow(TWO_WRITES).status) == ("succeeded", "succeeded")


def test_connections_that_broke_while_idle_go_unnoticed(run_flow, cut_connections):
    run = run_flow(TWO_WRITES)
    levada.get_run(run.id)
    assert cut_connections()
    assert (levada.get_run(run.id).status, run_flow(TWO_WRITES).status) == ("succeeded", "succeeded")


def test_a_server_that_hangs_holds_the_loop_up_once(monkeypatch):
    monkeypatch.setattr(dialect, "LOOP_SECONDS", 0.5)
    database = current_store().database
    may_connect, connect = threading.Event(), Session.connect

    async def hang():
        [(backend,)] = database.read("SELECT pg_backend_pid()")
        monkeypatch.setattr(Session, "connect", lambda **options: may_connect.wait(10) and connect(**options))
        os.kill(backend, signal.SIGSTOP)
        try:
            for _ in range(2):
                with pytest.raises(levada.Failure, match="has not answered"):
                    database.read("SELECT 1")
        finally:
            os.kill(backend, signal.SIGCONT)
            may_connect.set()

    def answers():
        try:
            return database.read("SELECT 1")
        except levada.Failure:
            return None

    asyncio.run(hang())
    assert eventually(answers) == [(1,)]


def test_a_run_can_be_resumed_after_a_commit_whose_answer_was_lost(run_flow, monkeypatch):
    run_flow("steps: {}")

    def commit_unheard(session):
        psycopg.Connection.commit(session)
        raise psycopg.OperationalError("the connection is lost")

    with monkeypatch.context() as patch:
        patch.setattr(Session, "commit", commit_unheard)
        run = run_flow(TWO_WRITES)
    assert run.error.code == "store_error"
    close_stores()
    eventually(lambda: not current_store().owners.is_alive(current_store().runs.get(run.id).owner))
    assert levada.resume(run.id).steps == {"a": "succeeded", "b": "succeeded"}
    positions = [position for position, _ in current_store().runs.journal(run.id)]
    assert positions == list(range(len(positions)))


def test_an_owner_on_another_machine_lives_while_it_is_connected(far_store, cut_connections):
    is_alive, far = current_store().owners.is_alive, far_store.owners.me
    far_store.runs.unended()
    assert is_alive(far)
    cut_connections()
    assert not is_alive(far)
    far_store.runs.unended()
    assert is_alive(far)
    far_store.close()
    assert eventually(lambda: not is_alive(far))


def test_an_owner_on_this_machine_outlives_its_connection(home, postgres_store, cut_connections):
    with closing(Store(home, postgres_store)) as near:
        owner = near.owners.me
        cut_connections()
        assert current_store().owners.is_alive(owner)


def test_a_run_that_was_claimed_while_its_owner_was_cut_off_writes_no_more(write_flow, far_store, cut_connections):
    flow = levada.load(write_flow("steps: {a: {type: probe, config: {seconds: 0.1}}, b: {type: probe, after: a}}"))

    async def lose_it():
        running = asyncio.ensure_future(flow.arun())
        for _ in range(10_000):
            await asyncio.sleep(0.001)
            if rows := far_store.runs.unended():
                break
        cut_connections()
        assert far_store.runs.claim(rows[0])
        return await running

    run = asyncio.run(lose_it())
    assert run.error.code in ("not_owner", "store_error")
    assert "b" not in far_store.history(run.id).scopes.get("", {})


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://levada:made-up-9931@{address}/postgres",
        "postgresql://levada:made-up-9931%zz@{address}/postgres",
        "postgresql://levada:made-up-9931@{address}/postgres?nonsense=1",
        "mysql://levada:made-up-9931@{address}/postgres",
    ],
)
def test_a_url_that_does_not_work_is_reported_without_its_password(url, home, postgres_store):
    with pytest.raises(levada.Failure, match="LEVADA_DATABASE_URL") as raised:
        Store(home, url.format(address=postgres_store.partition("@")[2].partition("/")[0]))
    assert raised.value.code == "store_error"
    assert "9931" not in raised.value.message


def test_a_database_that_cannot_hold_all_text_is_refused(postgres, home):
    with postgres.database("TEMPLATE template0 ENCODING LATIN1") as url, pytest.raises(levada.Failure, match="UTF8"):
        Store(home, url)
