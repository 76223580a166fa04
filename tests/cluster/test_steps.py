"""Python, sandboxed and package steps on a real cluster."""

import json
import os
from textwrap import dedent

import pytest
from services.dask_cluster import running_cluster

import levada
from levada import Flow
from levada.node import Node, node
from levada.packages.installed import install
from levada.packages.package import open_package

WHERE = "import os\ndef run(data): return os.getppid()"
NODES = """
import os
from levada.node import Context, Node, Table, node
from levada.node import FilePath, Inputs, Outputs

class Split(Node, type="cluster_split", effect="pure"):
    limit: int
    def run(self, rows: Table) -> Outputs:
        return Outputs(out=[row["n"] for row in rows if row["n"] < self.limit], rest=rows, parent=os.getppid())
    ports = {"rest": "", "parent": ""}

@node(type="cluster_names", effect="pure")
async def names(inputs: Inputs):
    return [inputs.names, inputs.listed, inputs["b"], os.getppid()]

@node(type="cluster_keyed", effect="pure")
def keyed(context: Context):
    return os.getpid()

@node(type="cluster_sized", effect="pure")
def sized(*, path: FilePath):
    return os.getpid()
"""


def python(code, **keys):
    return {"type": "python_function", "config": {"code": dedent(code)} | keys.pop("config", {})} | keys


@pytest.fixture
def flow_file(write_flow):
    return lambda output=None, **steps: write_flow(
        json.dumps({"steps": steps, "output": output or f"{{{{ {list(steps)[-1]} }}}}"})
    )


@pytest.fixture
def output(flow_file, cluster):
    def run(input=None, **parts):
        run = levada.load(flow_file(**parts)).run(input, cluster=cluster.address)
        run.raise_for_status()
        return run.output

    return run


@pytest.fixture
def workers(cluster):
    return {worker.pid for worker in cluster.workers}


def test_a_function_runs_on_a_worker(output, workers):
    assert output(where=python(WHERE)) in workers


def test_a_local_step_and_the_body_of_a_local_loop_stay(output):
    loop = {"type": "loop", "from": "trigger", "local": True, "steps": {"inner": python(WHERE)}}
    loop["output"] = "{{ inner }}"
    places = output([1], output=["{{ alone }}", "{{ each }}"], alone=python(WHERE, local=True), each=loop)
    assert places == [os.getppid(), [os.getppid()]]


def test_a_function_that_takes_a_context_stays(output):
    code = "import os\nfrom levada.node import Context as Run\ndef run(data, context: Run): return os.getpid()"
    assert output(where=python(code)) == os.getpid()


def test_a_failure_reads_as_it_does_locally(flow_file, cluster):
    flow = levada.load(flow_file(divide=python("def run(data):\n    return 1 / 0")))
    assert flow.run(cluster=cluster.address).error == flow.run().error


def test_tables_and_large_values_go_through_the_artifacts(output, tmp_path, monkeypatch):
    monkeypatch.setenv("LEVADA_ARTIFACTS_URL", str(tmp_path / "shared"))
    (tmp_path / "in.csv").write_text("n,price\n1,1.10\n2,2.25\n")
    look = f"""
        import pathlib
        def run(text):
            files = pathlib.Path({str(tmp_path / "shared")!r}).rglob("*.value")
            return [len(text), max(each.stat().st_size for each in files)]
    """
    rows, (length, largest) = output(
        output=["{{ flipped }}", "{{ look }}"],
        rows={"type": "file_reader", "config": {"path": "in.csv"}},
        flipped=python("import pyarrow as pa\ndef run(rows: pa.Table): return rows.take([1, 0])", **{"from": "rows"}),
        large=python("import os\ndef run(data): return os.urandom(3_000_000)"),
        look=python(look, **{"from": "large"}),
    )
    assert [row["n"] for row in rows] == [2, 1]
    assert length == 3_000_000 <= largest


def test_batches_run_on_workers_in_order(output, workers):
    code = "import os\ndef run(batch, batch_number): return [batch_number, sum(batch), os.getppid()]"
    config = {"batch_size": 2, "batch_code": code, "max_concurrent": 2}
    results = output([1, 2, 3, 4, 5], sums={"type": "batch_processor", "from": "trigger", "config": config})
    assert [result[:2] for result in results] == [[1, 3], [2, 7], [3, 5]]
    assert {result[2] for result in results} <= workers


def test_users_nodes_go_unless_they_need_the_coordinator(output, workers, tmp_path):
    (tmp_path / "own.py").write_text(NODES)
    small, rest, parent, named, *stayed = output(
        [{"n": 1}, {"n": 5}],
        output=[f"{{{{ {each} }}}}" for each in ("a", "ports.a.rest", "ports.a.parent", "c", "d", "e")],
        a={"type": "own:Split", "from": "trigger", "config": {"limit": 3}},
        b=python("def run(data): return 7"),
        c={"type": "own:names", "from": ["a", "b"]},
        d={"type": "own:keyed"},
        e={"type": "own:sized", "config": {"path": "own.py"}},
    )
    assert (small, list(rest), named[:3]) == ([1], [{"n": 1}, {"n": 5}], [["a", "b"], True, 7])
    assert {parent, named[3]} <= workers
    assert stayed == [os.getpid()] * 2


def test_nodes_that_no_worker_could_import_travel_whole(cluster, workers):
    class Scale(Node, type="cluster_scale", effect="pure"):
        factor: int = 2

        def run(self, number: int):
            return [self.scaled(number), os.getppid()]

        def scaled(self, number):
            return number * self.factor

    @node(effect="pure")
    def cluster_tag(given: list, *, tag: str):
        return [*given, os.getppid(), tag]

    run = Flow(Scale(factor=3) >> cluster_tag(tag="x")).run(5, cluster=cluster.address)
    run.raise_for_status()
    scaled, *parents, tag = run.output
    assert (scaled, tag) == (15, "x")
    assert set(parents) <= workers


def test_a_node_that_cannot_be_pickled_stays(cluster):
    with open(os.devnull, "w") as sink:

        @node(effect="pure")
        def cluster_stuck():
            sink.write("x")
            return os.getpid()

        assert Flow(cluster_stuck()).run(cluster=cluster.address).output == os.getpid()


def test_sandboxed_code_gives_its_result_and_keeps_its_time_limit(flow_file, cluster, monkeypatch):
    monkeypatch.setattr("levada.workers.pool.lease_blocking", lambda *_: pytest.fail("it ran here"))
    code = "function run(n) { while (n < 0) {} return n * 2 }"
    flow = levada.load(flow_file(twice={"type": "code", "from": "trigger", "config": {"code": code, "time_limit": 1}}))
    assert flow.run(4, cluster=cluster.address).output == 8
    assert flow.run(-1, cluster=cluster.address).error.code == "timeout"


def test_a_package_reaches_a_worker_that_has_not_installed_it(flow_file, tmp_path):
    def port(name, format):
        return {"name": name, "specification": {"transport": "Buffer", "data_format": format}}

    rows = "application/vnd.apache.arrow.stream"
    spec = {"name": "Pass", "description": "For a test", "author": "Levada", "version": "1.0.0", "module": "main"}
    spec |= {"inputs": [port("Rows", rows)], "outputs": [port("Same", rows), port("Folder", "text/plain")]}
    (folder := tmp_path / "passing").mkdir()
    (folder / "manifest.json").write_text(json.dumps({"NodeType": {"V1": spec | {"settings": []}}}))
    code = "import os\ndef batch(node, port, data): node.send(0, data)\ndef finish(node): node.send(1, os.getcwd())"
    (folder / "main.py").write_text(code)
    install(open_package(folder))
    (tmp_path / "in.csv").write_text("n\n1\n2\n")
    path = flow_file(
        output=["{{ passed }}", "{{ ports.passed.folder }}"],
        rows={"type": "file_reader", "config": {"path": "in.csv"}},
        passed={"type": "passing", "from": "rows"},
    )
    with running_cluster(workers=1, env={"HOME": str(tmp_path / "away")}) as cluster:
        same, place = levada.load(path).run(cluster=cluster.address).raise_for_status().output
    assert list(same) == [{"n": 1}, {"n": 2}]
    assert place != os.getcwd()
    assert [file.read_text() for file in (tmp_path / "away").rglob("main.py")] == [code]


def test_a_worker_gets_only_the_secrets_that_its_step_names(output, tmp_path, monkeypatch):
    named, other = "named-" + os.urandom(8).hex(), "other-" + os.urandom(8).hex()
    monkeypatch.setenv("LEVADA_SECRET_NAMED", named)
    monkeypatch.setenv("LEVADA_SECRET_OTHER", other)
    (tmp_path / "searching.py").write_text(
        dedent(r'''
        import re
        from levada.node import node

        @node(type="cluster_search", effect="pure")
        def search(*, token: str):
            """The kinds of secret that are anywhere in the memory of this process, to which the whole call came."""
            found = set()
            with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
                for span, rights, *_ in map(str.split, list(maps)):
                    if rights.startswith("rw"):
                        start, end = (int(each, 16) for each in span.split("-"))
                        try:
                            memory.seek(start)
                            found.update(re.findall(rb"(named|other)-[0-9a-f]{16}", memory.read(end - start)))
                        except OSError:
                            pass
            return sorted(each.decode() for each in found)
        ''')
    )
    assert output(
        first=python("def run(data): return len(data)", local=True, **{"from": "{{ secret('OTHER') }}"}),
        found={"type": "searching:search", "after": "first", "config": {"token": "secret:NAMED"}},
    ) == ["named"]


def test_explain_says_where_each_step_runs_and_why(flow_file, cli):
    path = flow_file(
        files={"type": "file_reader", "config": {"path": "*.csv"}},
        some={"type": "data_filter", "from": "files", "config": {"condition": "record.n > 1"}},
        heavy=python(WHERE),
        kept=python(WHERE, local=True),
        rows={"type": "sort", "from": "heavy", "config": {"by": "n"}},
    )
    lines = [
        " ".join(line.split()) for line in cli("explain", path, "--cluster", "tcp://127.0.0.1:1").stdout.splitlines()
    ]
    assert "heavy cluster it runs Python" in lines
    assert "kept local it has local: true" in lines
    assert any(line.startswith("rows local") for line in lines)
    assert any(line.startswith("some cluster") for line in lines)
