import json

import pytest
from services.mariadb import mariadb, mariadb_server  # noqa: F401


@pytest.fixture
def step(mariadb, run_flow):  # noqa: F811
    """Run a flow of one step, and give the run."""

    def step(type, config, given=None, **keys):
        only = {"type": type, "config": mariadb.settings | config, **keys}
        return run_flow(json.dumps({"steps": {"only": only}, "output": "{{ only }}"}), given)

    return step


@pytest.fixture
def read(step):
    return lambda query, given=None, keys=None, **config: step(
        "mysql_reader", {"query": query, **config}, given, **keys or {}
    )


@pytest.fixture
def write(step):
    return lambda rows, keys=None, **config: step(
        "mysql_writer", {"table": "t", **config}, rows, **{"from": "trigger"} | (keys or {})
    )
