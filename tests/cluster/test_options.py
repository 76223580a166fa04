import json
import os

import pytest
from processes import engine_to_kill, is_gone, written
from services.running import free_port
from serving import serve  # noqa: F401

import levada

FLOW = """
steps:
  parent:
    type: python_function
    config:
      code: |
        import os
        def run(_):
            return os.getppid()
output: "{{ parent }}"
"""


def pids(cluster):
    return [worker.pid for worker in cluster.workers]


def test_run_takes_a_cluster(cli, cluster, write_flow):
    done = cli("run", write_flow(FLOW), "--cluster", cluster.address, "--json")
    assert json.loads(done.stdout)["output"] in pids(cluster)
    assert "Warning" not in done.stderr


def test_python_takes_a_cluster_from_the_call_or_the_environment(cluster, write_flow, monkeypatch):
    flow = levada.load(write_flow(FLOW))
    assert flow.run(cluster=cluster.address).output in pids(cluster)
    assert flow.run().output == os.getppid()
    monkeypatch.setenv("LEVADA_CLUSTER", cluster.address)
    assert flow.run().output in pids(cluster)
    assert flow.run(cluster="").output == os.getppid()


def test_serve_takes_a_cluster(serve, cluster):  # noqa: F811
    server = serve({"parent.yaml": FLOW}, {"LEVADA_CLUSTER": cluster.address})
    run_id = server.call("POST", "/flows/parent/runs", json={}).json["run_id"]
    assert server.wait_for(run_id)["output"] in pids(cluster)


def test_explain_says_where_a_step_goes_without_connecting(cli, write_flow):
    shown = cli("explain", write_flow(FLOW), "--cluster", f"tcp://127.0.0.1:{free_port()}").stdout
    assert shown.splitlines()[-1].split()[:2] == ["parent", "cluster"]


@pytest.mark.parametrize("scheme", ["tcp", "tls", "htp"])
def test_a_cluster_that_cannot_be_reached_is_refused_before_the_run(cli, write_flow, monkeypatch, scheme):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.2s")
    done = cli("run", write_flow(FLOW), "--cluster", address := f"{scheme}://127.0.0.1:{free_port()}")
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert f"the cluster at {address} cannot be reached" in line


def test_code_stops_with_its_coordinator_and_the_run_resumes(cli, cluster, write_flow, tmp_path, monkeypatch):
    stall = f"""import time
            if not os.path.exists(path := "{tmp_path}/pid"):
                print(os.getpid(), file=open(path, "w"), flush=True)
                time.sleep(120)
            return"""
    with monkeypatch.context() as patch:
        patch.setenv("LEVADA_CLUSTER", cluster.address)
        with engine_to_kill(write_flow(FLOW.replace("return", stall))):
            (pid,) = written(tmp_path / "pid")
    assert is_gone(pid)
    (run,) = json.loads(cli("resume", "--all", "--cluster", cluster.address, "--json").stdout)
    assert run["output"] in pids(cluster)
