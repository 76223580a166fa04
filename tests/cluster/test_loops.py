"""Loops on a real cluster."""

import json
import os

import pytest
from steps import logged

import levada
from levada.sdk.engines import current_store

HALVE = """
def run(item):
    if item % 100 == 7:
        raise ValueError(f"no {item}")
    if item == 3:
        print("at three")
    return item / 2
"""
WHERE = "import os\ndef run(item):\n    return os.getppid()"


def python(code, **keys):
    return {"type": "python_function", "from": "{{ item }}", "config": {"code": code, "pure": True}, **keys}


@pytest.fixture
def looping(write_flow):
    def load(config, steps=None, output="{{ it }}", result="{{ ports.each }}"):
        each = {"type": "loop", "from": "trigger", "config": config}
        each |= {"steps": steps, "output": output} if steps else {}
        rate = {"type": "noop", "from": "{{ 3 }}"}
        return levada.load(write_flow(json.dumps({"steps": {"rate": rate, "each": each}, "output": result}), "f.json"))

    return load


@pytest.fixture
def calls(monkeypatch):
    """The calls that are sent to the cluster."""
    from levada.cluster import Cluster

    sent, submit = [], Cluster.submit
    monkeypatch.setattr(Cluster, "submit", lambda *given, **named: sent.append(given) or submit(*given, **named))
    return sent


@pytest.mark.parametrize("form", ["steps", "body_code"])
@pytest.mark.parametrize("keep_going", [True, False])
def test_a_pure_body_goes_in_portions_and_gives_what_it_does_locally(cluster, looping, calls, form, keep_going):
    config = {"concurrency": 4 if keep_going else 1, "continue_on_error": keep_going}
    if form == "steps":
        flow = looping(config, {"it": python(HALVE)}, "{{ [it * rate, index, run.flow, run.folder] }}")
    else:
        flow = looping(config | {"body_code": HALVE, "pure": True})
    here, there = flow.run(list(range(300))), flow.run(list(range(300)), cluster=cluster.address)
    assert here.status == ("succeeded" if keep_going else "failed")
    assert (there.output, there.error, logged(there)) == (here.output, here.error, logged(here))
    assert 0 < len(calls) < (100 if keep_going else 8)


def test_iterations_run_on_the_workers_with_seeds_of_their_own(cluster, looping):
    output = "{{ [it, uuid(), now() >= run.started_at] }}"
    flow = looping({"concurrency": 4}, {"it": python(WHERE)}, output, "{{ each }}")
    parents, ids, are_later = zip(*flow.run(list(range(30)), cluster=cluster.address).output, strict=True)
    assert set(parents) <= {worker.pid for worker in cluster.workers}
    assert len(set(ids)) == 30
    assert all(are_later)


def test_a_failed_loop_is_resumed_from_the_failed_item(cluster, looping, cli, tmp_path):
    code = f"""
import os
def run(item):
    if item == 5 and not os.path.exists({str(tmp_path / "mended")!r}):
        raise ValueError("not yet")
    print("did", item)
    return item
"""
    run = looping({}, {"it": python(code)}, result="{{ each }}").run(list(range(9)), cluster=cluster.address)
    assert current_store().history(run.id).scopes["each/5/"]["it"].status == "failed"
    (tmp_path / "mended").touch()
    resumed = cli("resume", run.id, "--cluster", cluster.address, "--json")
    assert json.loads(resumed.stdout)["output"] == list(range(9))
    assert logged(run) == [f"did {item}" for item in range(9)]


def test_a_function_that_takes_a_context_stays(cluster, looping):
    code = "import os\nfrom levada.node import Context\ndef run(item, context: Context):\n    return os.getpid()"
    flow = looping({}, {"it": python(code)}, result="{{ each }}")
    assert flow.run([1], cluster=cluster.address).output == [os.getpid()]


def test_a_body_that_names_a_secret_sends_its_steps_one_by_one(cluster, looping, calls, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_PIN", "open-sesame")
    flow = looping({}, {"it": python(WHERE)}, "{{ len(secret('pin')) }}", "{{ each }}")
    assert flow.run(list(range(12)), cluster=cluster.address).output == [11] * 12
    assert len(calls) == 12


def test_a_body_with_a_sandbox_an_inner_loop_and_a_table_from_outside_goes_whole(cluster, write_flow, calls, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n1\n2\n3\n")
    (tmp_path / "sums.py").write_text("def total(rows):\n    return sum(row['n'] for row in rows)\n")
    text = """
        steps:
          rows: {type: file_reader, config: {path: rows.csv}}
          each:
            type: loop
            from: rows
            config: {item_variable: row}
            steps:
              some: {type: data_filter, from: rows, config: {condition: record.n <= row.n}}
              total: {type: python_function, from: some, config: {import_path: "sums:total", pure: true}}
              inner:
                type: loop
                from: some
                steps:
                  twice: {type: code, from: "{{ item.n }}", config: {code: "function run(n) { return n * 2 }"}}
                output: "{{ twice + total }}"
            output: "{{ [inner, some] }}"
        output: "{{ each }}"
    """
    flow = levada.load(write_flow(text))
    run = flow.run(cluster=cluster.address)
    run.raise_for_status()
    assert run.output == flow.run().output
    assert run.output[1] == [[5, 7], [{"n": 1}, {"n": 2}]]
    assert len(calls) <= 3


def test_no_more_items_run_at_once_than_concurrency_allows(cluster, looping, tmp_path):
    code = f"""
import os, time
def run(item):
    os.mkdir({str(tmp_path / "taken")!r})
    time.sleep(0.01)
    os.rmdir({str(tmp_path / "taken")!r})
"""
    assert looping({}, {"it": python(code)}).run(list(range(30)), cluster=cluster.address).error is None


def test_a_loop_outlives_a_worker_that_dies_in_an_iteration(own_cluster, looping, tmp_path):
    code = f"""
import os, signal
def run(item):
    if item == 9 and not os.path.exists({str(tmp_path / "killed")!r}):
        os.mkdir({str(tmp_path / "killed")!r})
        os.kill(os.getppid(), signal.SIGKILL)
    return item
"""
    flow = looping({"concurrency": 2}, {"it": python(code)}, result="{{ each }}")
    assert flow.run(list(range(40)), cluster=own_cluster.address).output == list(range(40))
    assert sum(worker.poll() is None for worker in own_cluster.workers) == 1
