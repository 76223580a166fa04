"""deploy/backup.sh and restore.sh, on the store of a server that is at work."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

import pytest
from services.running import needs

import levada

DEPLOY = Path(__file__).parents[2] / "deploy"
LARGE = "x" * 2_000_000
ORDER = """
    steps:
      rows: {type: file_reader, config: {path: rows.csv}}
      charge: {type: shell_command, from: rows, config: {command: echo charged >> charges}}
      ask: {type: human_approval, from: rows, after: charge}
      sign:
        type: shell_command
        from: rows
        after: ask
        config: {command: 'echo ${#WORD}', env: {WORD: "secret:word"}}
    output: {rows: "{{ rows }}", text: "{{ trigger }}", signed: "{{ sign.stdout }}"}
"""
PING = "steps:\n  say: {type: log, config: {message: ping}}\noutput: '{{ trigger }}'"
REMEMBER = """
    steps:
      rows: {type: file_reader, config: {path: rows.csv}}
      new: {type: deduplicator, from: rows, config: {across_runs: true}}
    output: "{{ new }}"
"""
"""The keys that it has seen are a table in its state."""


@pytest.fixture(autouse=True)
def _sqlite3():
    needs(shutil.which("sqlite3"), "sqlite3")


def script(name, folder, **env):
    return subprocess.run([DEPLOY / f"{name}.sh", folder], env=os.environ | env, capture_output=True, text=True)


def succeeds(name, folder, **env):
    result = script(name, folder, **env)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.fixture
def new_machine(request, tmp_path, monkeypatch):
    """Call it to lose the folders, and to have empty ones and an empty database."""
    with ExitStack() as stack:

        def move():
            shutil.rmtree(os.environ["LEVADA_HOME"])
            monkeypatch.setenv("LEVADA_HOME", str(tmp_path / "new home"))
            if "LEVADA_ARTIFACTS_URL" in os.environ:
                shutil.rmtree(os.environ["LEVADA_ARTIFACTS_URL"])
                monkeypatch.setenv("LEVADA_ARTIFACTS_URL", str(tmp_path / "new artifacts"))
            if "LEVADA_DATABASE_URL" in os.environ:
                url = stack.enter_context(request.getfixturevalue("postgres").database())
                monkeypatch.setenv("LEVADA_DATABASE_URL", url)

        yield move


@pytest.fixture(params=["in the home", "in a shared folder"])
def either_place(request, tmp_path, monkeypatch):
    if request.param == "in a shared folder":
        monkeypatch.setenv("LEVADA_ARTIFACTS_URL", str(tmp_path / "artifacts"))


@contextmanager
def kept_busy(server):
    done = Event()

    def ping():
        while not done.is_set():
            assert server.call("POST", "/flows/ping/runs", json=1).status == 202

    with ThreadPoolExecutor() as pool:
        pinging = pool.submit(ping)
        try:
            yield
        finally:
            done.set()
        pinging.result()


def test_a_run_goes_on_from_the_backup_of_a_busy_server(either_store, either_place, serve, new_machine, tmp_path):
    files = {"order.yaml": ORDER, "ping.yaml": PING, "remember.yaml": REMEMBER, "rows.csv": "n\n1\n2\n"}
    server = serve(files)

    def start(flow, input=None):
        return server.call("POST", f"/flows/{flow}/runs", json=input).json["run_id"]

    server.call("PUT", "/secrets/word", json={"value": "eleven-long"})
    server.wait_for(start("remember"))
    order = start("order", LARGE)
    server.wait_for(order, "waiting")
    with kept_busy(server):
        acknowledged = start("ping", "last")
        succeeds("backup", tmp_path / "backup")
    server.kill()
    new_machine()
    (server.folder / "rows.csv").write_text("n\n2\n3\n")

    succeeds("restore", tmp_path / "backup")
    server.start()
    server.call("POST", f"/runs/{order}/approvals/ask", json={"approved": True})

    assert server.wait_for(order)["output"] == {"rows": [{"n": 1}, {"n": 2}], "text": LARGE, "signed": "11\n"}
    assert (server.folder / "charges").read_text() == "charged\n"
    assert server.wait_for(acknowledged)["output"] == "last"
    assert server.wait_for(start("remember"))["output"] == [{"n": 3}]
    server.kill()


@pytest.fixture
def remembering(write_flow, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n1\n")
    path = write_flow(REMEMBER)
    levada.load(path).run().raise_for_status()
    return path


def after_the_database_is_copied(tmp_path, commands):
    """A PATH whose sqlite3 is the real one, followed by these commands."""
    program = tmp_path / "bin" / "sqlite3"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh -e\n{shutil.which("sqlite3")} "$@"\ncd {tmp_path}\n{commands}\n')
    program.chmod(0o755)
    return f"{program.parent}{os.pathsep}{os.environ['PATH']}"


def test_a_table_in_state_that_is_replaced_during_a_backup_is_not_lost(
    either_place, remembering, new_machine, tmp_path
):
    run = f"{sys.executable} -m levada run {remembering} >> log 2>&1"
    path = after_the_database_is_copied(tmp_path, f"[ -e log ] || {{ echo 2 >> rows.csv; {run}; {run}; }}")

    succeeds("backup", tmp_path / "backup", PATH=path)
    new_machine()
    succeeds("restore", tmp_path / "backup")
    (tmp_path / "rows.csv").write_text("n\n1\n2\n3\n")

    assert list(levada.load(remembering).run().output) == [{"n": 3}]


def test_a_backup_fails_and_leaves_nothing_if_state_never_holds_still(remembering, home, tmp_path):
    result = script(
        "backup", tmp_path / "backup", PATH=after_the_database_is_copied(tmp_path, f"touch {home}/state/$$")
    )

    assert result.returncode == 1
    assert "pause it" in result.stderr
    assert list(tmp_path.glob("backup*")) == []


def test_only_its_owner_can_read_a_backup(remembering, tmp_path):
    succeeds("backup", tmp_path / "backup")

    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0


def test_a_home_without_a_store_is_not_backed_up(tmp_path):
    result = script("backup", tmp_path / "backup")

    assert result.returncode == 1
    assert "has no levada.db" in result.stderr


def test_nothing_that_exists_is_overwritten(either_store, remembering, tmp_path):
    succeeds("backup", tmp_path / "backup")

    again, over = script("backup", tmp_path / "backup"), script("restore", tmp_path / "backup")

    assert (again.returncode, over.returncode) == (1, 1)
    assert "exists" in again.stderr
    assert "is not empty" in over.stderr


def test_a_database_in_use_is_not_restored_into(postgres_store, remembering, tmp_path):
    succeeds("backup", tmp_path / "backup")

    result = script("restore", tmp_path / "backup", LEVADA_HOME=str(tmp_path / "empty"))

    assert "nothing was restored" in result.stderr
    assert not (tmp_path / "empty").exists()
    assert list(levada.load(remembering).run().output) == []
