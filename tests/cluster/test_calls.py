import asyncio
import operator
import os
import signal
import sys
import time
from contextlib import closing

import dask.config
import distributed  # noqa: F401 (its defaults must be loaded before one is overridden)
import pytest
from processes import is_gone, written
from services.dask_cluster import running_cluster

from levada import Failure
from levada.cluster import Cluster, WorkerLost, cluster_at
from levada.workers import UserCode
from levada.workers.functions import call_and_wait

TOOLS = """
import os, time
import levada

def where(_):
    return [os.getppid(), __file__]

def talk(count):
    for number in range(count):
        print("line", number)

def refuse(_):
    raise levada.Failure("not today", "http_status", output={"status": 429}, retry_after=3)

def divide(by):
    return 1 / by

def crash(_):
    os._exit(7)

def stall_at_first(path):
    is_first = not os.path.exists(path)
    with open(path, "a") as file:
        print(os.getpid(), os.getppid(), file=file)
    time.sleep(120 * is_first)
    return "done"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("flow")
    (made / "tools.py").write_text(TOOLS)
    return made


def start(cluster, folder, name, data=None, log=print, once=False):
    code = UserCode.of(None, f"tools:{name}", folder)
    ours = cluster if isinstance(cluster, Cluster) else cluster_at(cluster.address)
    return ours.submit(call_and_wait, data, code, {}, folder=folder, log=log, once=once)


def failure_of(handle):
    with pytest.raises(Failure) as raised:
        handle.result()
    return raised.value


def test_a_call_is_made_under_a_worker_with_a_copy_of_the_module(cluster, folder):
    parent, file = start(cluster, folder, "where").result()
    assert parent in [worker.pid for worker in cluster.workers]
    assert file.startswith(str(cluster.folder))
    assert cluster_at(cluster.address).slots == 2


def test_all_prints_reach_the_log_in_order_before_the_result(cluster, folder):
    lines, code = [], UserCode.of(None, "tools:talk", folder)
    asyncio.run(cluster_at(cluster.address).call(call_and_wait, 2000, code, {}, folder=folder, log=lines.append))
    assert lines == [f"line {number}" for number in range(2000)]


def test_a_failure_comes_back_as_it_is(cluster, folder):
    failure = failure_of(start(cluster, folder, "refuse", once=True))
    assert (failure.message, failure.code, failure.retry_after) == ("not today", "http_status", 3)
    assert failure.output == {"status": 429}


def test_an_exception_shows_the_users_line(cluster, folder):
    assert "in divide: return 1 / by" in failure_of(start(cluster, folder, "divide", 0)).message


def test_a_crash_of_the_code_spares_the_dask_worker(cluster, folder):
    assert "exited with code 7" in failure_of(start(cluster, folder, "crash")).message
    assert [worker.poll() for worker in cluster.workers] == [None, None]


def test_cancelling_kills_the_process(cluster, folder, tmp_path):
    handle = start(cluster, folder, "stall_at_first", str(tmp_path / "tries"))
    pid, _ = written(tmp_path / "tries")
    handle.cancel()
    assert is_gone(pid)


def test_modules_of_one_name_stay_apart_and_an_edit_arrives(cluster, tmp_path):
    def name_in(folder, name):
        (folder / "parts").mkdir(parents=True, exist_ok=True)
        (folder / "parts" / "names.py").write_text(f"NAME = {name!r}")
        (folder / "tools.py").write_text("from parts.names import NAME\ndef name(_): return NAME")
        return start(cluster, folder, "name").result()

    assert [name_in(tmp_path / place, name) for place, name in ["aa", "bb", "ac"]] == ["a", "b", "c"]


def test_only_modules_are_sent(cluster, tmp_path):
    for name in [".env", "data.csv", "env/pyvenv.cfg", "env/lib/big.py", ".git/hook.py", "sub/kept.py"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub" / "again").symlink_to(tmp_path)
    (tmp_path / "tools.py").write_text(
        "from pathlib import Path\n"
        "def files(_): return sorted(p.name for p in Path(__file__).parent.rglob('*') if '__pycache__' not in p.parts)"
    )
    assert start(cluster, tmp_path, "files").result() == ["kept.py", "sub", "tools.py"]


def test_a_function_from_a_scripts_neighbour_is_found(cluster, tmp_path, monkeypatch):
    (tmp_path / "neighbour.py").write_text("def double(x): return 2 * x")
    monkeypatch.syspath_prepend(tmp_path)
    double = __import__("neighbour").double
    assert cluster_at(cluster.address).submit(double, 4, folder=tmp_path, log=print).result() == 8
    del sys.modules["neighbour"]


def test_a_dead_workers_call_is_made_again_unless_it_is_once_only(own_cluster, folder, tmp_path):
    again = start(own_cluster, folder, "stall_at_first", str(tmp_path / "again"))
    once = start(own_cluster, folder, "stall_at_first", str(tmp_path / "once"), once=True)
    for name in ["again", "once"]:
        written(tmp_path / name)
    for name in ["again", "once"]:
        pid, worker = written(tmp_path / name)[:2]
        own_cluster.kill_worker(worker)
        assert is_gone(pid)
    own_cluster.add_worker()
    assert again.result() == "done"
    assert isinstance(failure_of(once), WorkerLost)
    assert len((tmp_path / "once").read_text().splitlines()) == 1


@pytest.fixture
def impatient():
    """A cluster with no worker, and a client that waits two seconds."""
    with running_cluster(workers=0) as dask_cluster, closing(Cluster(dask_cluster.address)) as ours:
        with dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
            asyncio.run(ours.reach())
        yield dask_cluster, ours


def test_a_cluster_that_has_no_worker_or_the_wrong_one_says_so(impatient, tmp_path):
    dask_cluster, ours = impatient
    failure = failure_of(ours.submit(os.getpid, folder=tmp_path, log=print, once=True))
    assert (failure.code, failure.retryable) == ("cluster_unavailable", True)
    assert "has had no worker for 2 s" in failure.message

    (tmp_path / "levada-0.0.1.dist-info").mkdir()
    (tmp_path / "levada-0.0.1.dist-info" / "METADATA").write_text("Name: levada\nVersion: 0.0.1\n")
    dask_cluster.add_worker(env={"PYTHONPATH": str(tmp_path)})
    failure = failure_of(ours.submit(os.getpid, folder=tmp_path, log=print))
    assert (failure.code, failure.retryable) == ("version_mismatch", False)
    assert "has Levada 0.0.1 on Python" in failure.message

    dask_cluster.kill_worker()
    (tmp_path / "levada.py").write_text("raise ModuleNotFoundError('No module named levada')")
    dask_cluster.add_worker(env={"PYTHONPATH": str(tmp_path)})
    assert "a worker has no Levada" in failure_of(ours.submit(os.getpid, folder=tmp_path, log=print)).message


def test_a_lost_scheduler_fails_the_calls_and_stops_their_code(impatient, folder, tmp_path):
    dask_cluster, ours = impatient
    dask_cluster.add_worker()
    write = start(ours, folder, "stall_at_first", str(tmp_path / "tries"), once=True)
    pid, _ = written(tmp_path / "tries")
    waiting = ours.submit(time.sleep, 120, folder=folder, log=print)
    dask_cluster.kill_scheduler()
    assert isinstance(failure_of(write), WorkerLost)
    failure = failure_of(waiting)
    assert (failure.code, failure.retryable) == ("cluster_unavailable", True)
    assert is_gone(pid)

    dask_cluster.start_scheduler()
    dask_cluster.add_worker()
    assert ours.submit(operator.add, 1, 2, folder=folder, log=print).result() == 3


def test_a_frozen_scheduler_is_no_silent_hang(impatient, folder):
    dask_cluster, ours = impatient
    dask_cluster.scheduler.send_signal(signal.SIGSTOP)
    assert "does not answer" in failure_of(ours.submit(os.getpid, folder=folder, log=print)).message
    dask_cluster.scheduler.send_signal(signal.SIGCONT)
