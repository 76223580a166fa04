"""Each SQL writer is killed on either side of its commit, and resumed."""

import json
import sqlite3
from contextlib import closing
from typing import Any, NamedTuple

import pytest
from recovery.flows import first_run
from services.mariadb import mariadb, mariadb_server  # noqa: F401

ARM = """
import importlib, os, signal

def run(point):
    module, name = point["class"].split(":")
    destination = getattr(importlib.import_module("levada.nodes.connectors._sql." + module), name)
    commit = destination.commit

    def fatal(self):
        if point["side"] == "after":
            commit(self)
        if point["side"] == "before the rename":
            self._session.execute("COMMIT")
        os.kill(os.getpid(), signal.SIGKILL)

    destination.commit = fatal
    return [{"n": n} for n in range(1, 2501)]
"""
ALL = list(range(1, 2501))


class Database(NamedTuple):
    type: str
    destination: str
    settings: dict
    execute: Any
    tables: str


@pytest.fixture(params=["sqlite", "mysql", "postgres"])
def database(request, tmp_path):
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as file:
            tables = "SELECT name FROM sqlite_master"
            settings = {"path": "a.db"}
            yield Database("sqlite", "sqlite:SqliteDestination", settings, lambda q: file.execute(q).fetchall(), tables)
    elif request.param == "mysql":
        maria = request.getfixturevalue("mariadb")
        yield Database("mysql", "mysql_destination:MysqlDestination", maria.settings, maria.execute, "SHOW TABLES")
    else:
        server = request.getfixturevalue("postgres")
        with server.database() as url:
            tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
            destination = "postgres_destination:PostgresDestination"
            yield Database("postgres", destination, {"connection_ref": url}, lambda q: server.execute(q, url), tables)


@pytest.fixture
def kill(database, start, write_flow):
    def kill(side, mode="insert"):
        config = database.settings | {"table": "numbers", "mode": mode}
        steps = {
            "rows": {"type": "python_function", "from": "trigger", "config": {"code": ARM}},
            "save": {"type": f"{database.type}_writer", "from": "rows", "config": config},
        }
        write_flow(json.dumps({"steps": steps, "output": "{{ save.rows }}"}))
        point = json.dumps({"class": database.destination, "side": side})
        assert start("run", "flow.yaml", "--input", point).wait().was_killed

    return kill


@pytest.fixture
def resume(start):
    def resume():
        result = start("resume", first_run().id, "--json").wait().json
        assert (result["error"], result["output"]) == (None, len(ALL))

    return resume


def numbers(database):
    return [n for (n,) in database.execute("SELECT n FROM numbers ORDER BY n")]


def tables(database):
    return {name for (name,) in database.execute(database.tables)} - {"_levada_commits"}


def make_table(database):
    database.execute("CREATE TABLE numbers (n bigint)" + " ENGINE = InnoDB" * (database.type == "mysql"))
    database.execute("INSERT INTO numbers VALUES (0)")


@pytest.mark.parametrize("side", ["before", "after"])
def test_rows_for_a_table_that_exists_are_there_exactly_once(database, kill, resume, side):
    make_table(database)

    kill(side)
    assert numbers(database) == ([0] if side == "before" else [0, *ALL])
    resume()

    assert numbers(database) == [0, *ALL]


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_new_table_appears_whole_and_once(database, kill, resume, side):
    kill(side)
    assert ("numbers" in tables(database)) == (side == "after")
    resume()

    assert (numbers(database), tables(database)) == (ALL, {"numbers"})


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_replacement_is_whole_and_is_not_made_again_over_later_rows(database, kill, resume, side):
    make_table(database)

    kill(side, "replace")
    assert numbers(database) == ([0] if side == "before" else ALL)
    database.execute("INSERT INTO numbers VALUES (9999)")
    resume()

    assert numbers(database) == (ALL if side == "before" else [*ALL, 9999])


@pytest.mark.parametrize("database", ["mysql"], indirect=True)
def test_a_new_table_that_was_filled_but_not_renamed_is_filled_afresh(database, kill, resume):
    kill("before the rename")
    assert "numbers" not in tables(database)
    resume()

    assert (numbers(database), tables(database)) == (ALL, {"numbers"})
