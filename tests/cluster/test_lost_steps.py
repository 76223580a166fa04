"""A worker or the coordinator is killed while a step writes on the cluster."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest
from processes import eventually, is_gone
from services.dask_cluster import running_cluster

import levada

WRITER = """
import os, time
from pathlib import Path
from levada.node import node

@node(type="cluster_write")
def write(*, to: str, key: str, at: str, hangs: bool):
    is_first = not Path(to).exists()
    with open(to, "a") as file:
        print(os.getppid(), os.getpid(), key, at, file=file)
    while hangs and is_first:
        time.sleep(1)
    return "written"
"""
KILLS_ITS_WORKER = """
import os, signal, time
def run(workers):
    assert os.getppid() in workers
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(60)
"""
FLOW = """
steps:
  before:
    type: writer:write
    config: {{to: "{folder}/before", key: "{{{{ run.key }}}}", at: "at {{{{ now() }}}}", hangs: false}}
  caught:
    type: writer:write
    after: before
    on_crash: {on_crash}
    retry: {{attempts: 3, delay: 0}}
    config: {{to: "{folder}/caught", key: "{{{{ run.key }}}}", at: "at {{{{ now() }}}}", hangs: true}}
output: "{{{{ caught }}}}"
"""


@pytest.fixture(scope="module")
def dask():
    with running_cluster(workers=4) as cluster:
        yield cluster


@pytest.fixture
def writes(tmp_path):
    """For each call of a step: the worker, the process, and its settings."""
    return lambda step: [line.split(maxsplit=2) for line in (tmp_path / step).read_text().splitlines()]


@pytest.fixture
def caught(dask, tmp_path, write_flow, writes):
    """The coordinator's process, once the second write is under way."""

    @contextmanager
    def start(on_crash):
        (tmp_path / "writer.py").write_text(WRITER)
        flow = write_flow(FLOW.format(folder=tmp_path, on_crash=on_crash))
        command = [sys.executable, "-m", "levada", "run", flow, "--json", "--cluster", dask.address]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as coordinator:
            try:
                assert eventually(lambda: (tmp_path / "caught").exists() and writes("caught"), 90)
                yield coordinator
            finally:
                coordinator.kill()

    return start


def test_a_write_whose_worker_dies_is_repeated_with_the_same_settings_and_key(caught, dask, writes):
    with caught("repeat") as coordinator:
        dask.kill_worker(writes("caught")[0][0])
        assert json.loads(coordinator.communicate(timeout=60)[0])["output"] == "written"
    first, second = writes("caught")
    assert first[2] == second[2]
    assert is_gone(first[1])
    assert len(writes("before")) == 1


def test_on_crash_fail_leaves_a_write_whose_worker_dies_to_a_person(caught, dask, writes, cli):
    with caught("fail") as coordinator:
        dask.kill_worker(writes("caught")[0][0])
        error = json.loads(coordinator.communicate(timeout=60)[0])["error"]
    assert error["code"] == "outcome_unknown"
    assert len(writes("caught")) == 1
    run_id = error["message"].partition("levada resume ")[2].partition("`")[0]
    assert cli("resume", run_id, "--repeat", "--cluster", dask.address).returncode == 0
    assert (len(writes("before")), len(writes("caught"))) == (1, 2)


def test_a_killed_coordinator_stops_its_write_and_a_resume_repeats_only_that(caught, dask, writes, cli):
    with caught("repeat"):
        pass
    assert is_gone(writes("caught")[0][1])
    resumed = cli("resume", "--all", "--cluster", dask.address)
    assert resumed.returncode == 0, resumed.stderr
    first, second = writes("caught")
    assert first[2] == second[2]
    assert len(writes("before")) == 1


def test_continue_on_error_does_not_pass_over_a_batch_whose_outcome_is_unknown(dask, write_flow):
    workers = [worker.pid for worker in dask.workers]
    config = {"batch_code": KILLS_ITS_WORKER, "continue_on_error": True}
    step = {"type": "batch_processor", "from": "trigger", "on_crash": "fail", "config": config}
    run = levada.load(write_flow(json.dumps({"steps": {"batches": step}}))).run(workers, cluster=dask.address)
    assert (run.status, run.error and run.error.code) == ("failed", "outcome_unknown")
