import os
import subprocess
import sys
import threading
from textwrap import dedent

import dask.config
import pytest
from processes import is_gone, written
from services.dask_cluster import running_cluster

import levada
from levada import Extractor, Flow, Loader, Transformer

AWAY = {"run_in_main_process": False}
TWO = {"workers": 2}

# A module on a worker is a copy in another folder, so the test's folder is spelled out.
SHARED = """
def record(name, value):
    with open(Path({folder!r}, name), "a") as file:
        print(value, file=file)

def where(item):
    return os.getppid()

def hang(item):
    record("pid", os.getpid())
    while True: time.sleep(1)

class Counting(Extractor):
    def extract(self):
        record("starts", self.last_checkpoint or 0)
        for number in range(self.last_checkpoint or 0, 100):
            yield number
            self.checkpoint(number + 1)
"""


@pytest.fixture
def flow_file(stream_file, tmp_path):
    return lambda steps, code="", **keys: stream_file(steps, SHARED.format(folder=str(tmp_path)) + dedent(code), **keys)


@pytest.fixture
def on_cluster(flow_file, cluster):
    return lambda *given, **keys: levada.load(flow_file(*given, **keys)).run(cluster=cluster.address)


def chain(name, config, keys=None, source="numbers"):
    return {
        "n": ("extractor", None, source, {"bucket_size": 10}),
        "work": ("transformer", "n", name, config, keys),
        "save": ("loader", "work", "save"),
    }


def test_results_and_their_order_equal_local_ones(flow_file, cluster):
    code = """
    class Box:
        def __init__(self, value): self.value = value
    def many(): yield from range(3000)
    def boxed(item): return Box(item * item)
    def odd(value): return value % 2 == 1
    def opened(box): return box.value if isinstance(box, Box) else None
    """
    steps = {
        "n": ("extractor", None, "many"),
        "boxed": ("transformer", "n", "boxed", {"workers": 3, "bucket_size": 100}),
        "odd": ("filter", "boxed", "odd", AWAY | {"input_key": "value"}),
        "opened": ("transformer", "odd", "opened"),
    }
    flow = levada.load(flow_file(steps, code, output="{{ opened }}"))

    assert list(flow.run(cluster=cluster.address).output) == [n * n for n in range(1, 3000, 2)]
    assert list(flow.run().output) == [n * n for n in range(1, 3000, 2)]


def test_the_processes_of_a_step_are_spread_over_the_workers(on_cluster, cluster, recorded):
    on_cluster(chain("where", TWO)).raise_for_status()

    assert set(map(int, recorded())) == {worker.pid for worker in cluster.workers}


@pytest.mark.parametrize(("config", "keys"), [(TWO, {"local": True}), ({}, {"timeout": "1m"})])
def test_a_local_step_and_one_that_only_has_a_timeout_stay(on_cluster, recorded, config, keys):
    on_cluster(chain("where", config, keys)).raise_for_status()

    assert set(recorded()) == {str(os.getpid())}


def test_a_loader_stays_though_it_has_as_many_workers_as_its_transformer(on_cluster, cluster, recorded):
    steps = chain("where", TWO) | {"save": ("loader", "work", "both", TWO)}

    on_cluster(steps, "def both(item): save(f'{item} {os.getppid()}')").raise_for_status()

    assert set(recorded()) == {f"{worker.pid} {os.getpid()}" for worker in cluster.workers}


def test_state_lasts_from_start_to_finalize_and_prints_are_logged(on_cluster, recorded, cli):
    code = """
    class Total(Transformer):
        def start(self): self.lock, self.total = threading.Lock(), 0
        async def transform(self, item):
            self.total += item
            return self.total
        def finalize(self): print("ended at", self.total)
    """
    run = on_cluster(chain("Total", AWAY), code)

    assert recorded() == ["0", "1", "3", "6", "10", "15", "21", "28", "36", "45"]
    assert "ended at 45" in cli("runs", "show", run.id).stdout


@pytest.mark.parametrize("name", ["fussy", "crash", "lock", "Unready", "missing"])
def test_a_failure_reads_as_it_does_locally(flow_file, cluster, name):
    code = """
    def crash(item): os._exit(3)
    def lock(item): return threading.Lock()
    class Unready(Transformer):
        def start(self): raise OSError("no model")
        def transform(self, item): pass
    """
    flow = levada.load(flow_file(chain(name, TWO), code))

    there, here = flow.run(cluster=cluster.address).error, flow.run().error

    assert (there.step, there.code, there.message) == ("work", here.code, here.message)


def test_each_process_is_finalized_after_a_failure(on_cluster, recorded):
    code = """
    class Fussy(Transformer):
        def transform(self, item): return fussy(item)
        def finalize(self): record("ends", os.getpid())
    """
    assert on_cluster(chain("Fussy", TWO), code).status == "failed"
    assert len(set(recorded("ends"))) == 2


def test_objects_of_a_python_flow_travel_and_the_source_is_held_back(cluster):
    class Numbers(Extractor):
        def extract(self):
            for self.given in range(200):
                yield self.given

    class Where(Transformer):
        def transform(self, item):
            return item, os.getppid()

    class Watch(Loader):
        def load(self, item):
            leads.append(numbers.given - item[0])
            places.add(item[1])

    numbers, leads, places = Numbers(bucket_size=10), [], set()
    Flow(numbers >> Where(workers=2) >> Watch()).run(cluster=cluster.address).raise_for_status()

    assert len(leads) == 200
    assert max(leads) <= 30
    assert places == {worker.pid for worker in cluster.workers}


def test_a_cancel_kills_the_process_on_the_worker(on_cluster, recorded, tmp_path):
    code = f"""
    def stop(data):
        while not Path({str(tmp_path / "pid")!r}).exists(): time.sleep(0.02)
        raise ValueError("enough")
    """
    steps = chain("hang", AWAY) | {"stop": ("python_function", None, "stop", {}, {"local": True})}

    assert on_cluster(steps, code).steps["work"] == "cancelled"
    assert is_gone(recorded("pid")[0])


def test_the_processes_end_with_the_coordinator_whether_busy_or_idle(flow_file, cluster, recorded, tmp_path):
    code = """
    class Hang(Transformer):
        def start(self): record("pids", os.getpid())
        def transform(self, item): hang(item)
    def one():
        yield 1
        while True: time.sleep(1)
    """
    flow = flow_file(chain("Hang", TWO, source="one"), code)
    command = [sys.executable, "-m", "levada", "run", str(flow), "--cluster", cluster.address]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as engine:
        try:
            written(tmp_path / "pid")
        finally:
            engine.kill()

    assert [is_gone(pid) for pid in recorded("pids")] == [True, True]


def test_explain_says_which_members_go(flow_file, cluster, cli):
    said = cli("explain", flow_file(chain("where", TWO)), "--cluster", cluster.address)

    assert said.stdout.count("bucket by bucket") == 1, said.stderr


@pytest.fixture
def run_killing(own_cluster, flow_file, tmp_path):
    """Calls `kill` with the id of the Dask worker, once that has item 50 for the first time."""
    code = f"""
    def stall(item):
        if item == 50 and not Path({str(tmp_path / "stalled")!r}).exists():
            record("stalled", os.getppid())
            hang(item)
        return item
    """

    def run(kill, keys=None):
        flow = levada.load(flow_file(chain("stall", TWO, keys, "Counting"), code))
        killer = threading.Thread(target=lambda: kill(*written(tmp_path / "stalled")))
        killer.start()
        try:
            return flow.run(cluster=own_cluster.address)
        finally:
            killer.join()

    return run


def test_after_a_lost_worker_a_retry_goes_on_from_the_checkpoint(own_cluster, run_killing, recorded):
    run_killing(own_cluster.kill_worker, {"retry": {"attempts": 2, "delay": 0}}).raise_for_status()

    assert 0 < int(recorded("starts")[1]) <= 50
    assert set(map(int, recorded())) == set(range(100))


def test_without_a_retry_a_lost_worker_fails_the_step(own_cluster, run_killing, recorded):
    error = run_killing(own_cluster.kill_worker).error

    assert (error.step, error.code) == ("work", "worker_crashed")
    assert "the cluster lost the worker at" in error.message
    assert list(map(int, recorded())) == list(range(len(recorded())))


def test_a_lost_scheduler_fails_the_step(own_cluster, run_killing):
    error = run_killing(lambda _: own_cluster.kill_scheduler()).error

    assert (error.step, error.code) == ("work", "cluster_unavailable")


def test_a_cluster_without_workers_fails_the_step(flow_file):
    with running_cluster(workers=0) as empty, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        error = levada.load(flow_file(chain("where", TWO))).run(cluster=empty.address).error

    assert (error.step, error.code) == ("work", "cluster_unavailable")
    assert "has had no worker" in error.message


def test_a_worker_with_another_version_is_refused(flow_file, tmp_path):
    metadata = tmp_path / "site" / "levada-0.0.1.dist-info" / "METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: levada\nVersion: 0.0.1\n")

    with running_cluster(workers=1, env={"PYTHONPATH": str(tmp_path / "site")}) as older:
        error = levada.load(flow_file(chain("where", TWO))).run(cluster=older.address).error

    assert (error.step, error.code) == ("work", "version_mismatch")
    assert "Levada 0.0.1" in error.message
