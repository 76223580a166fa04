import os
from pathlib import Path

import pytest

import levada
from levada import Flow, step
from levada.node import node

NODES = """
import os, time
from levada.node import FilePath, Inputs, Node, Outputs, Table, node

@node(type="timed_hang", effect="pure")
def hang(*, path: FilePath):
    with open(path.path, "w") as file:
        file.write(str(os.getpid()))
    time.sleep(600)

class Split(Node, type="timed_split", effect="pure"):
    ports = {"count": ""}
    def run(self, rows: Table) -> Outputs:
        print("splitting")
        return Outputs(out=rows, count=len(rows))

@node(type="timed_many", effect="pure")
def many(inputs: Inputs):
    return [inputs.names, inputs["rows"][1], inputs["count"]]
"""


@pytest.fixture(autouse=True)
def module(tmp_path):
    """A type is declared once in a process, so each test has names of its own."""
    (tmp_path / "timed.py").write_text(NODES.replace("timed_", tmp_path.name))


def test_a_timeout_ends_a_users_node_that_blocks(write_flow, tmp_path):
    flow = write_flow("steps: {a: {type: 'timed:hang', config: {path: pid}, timeout: 5s}}")
    error = levada.load(flow).run().error

    assert error.code == "timeout", error
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_tables_ports_and_prints_pass_under_a_timeout(write_flow, tmp_path, cli):
    (tmp_path / "in.csv").write_text("n\n1\n2\n")
    flow = write_flow("""
        timeout: 1m
        steps:
          rows: {type: file_reader, config: {path: in.csv}}
          split: {type: 'timed:Split', from: rows}
          many: {type: 'timed:many', from: {rows: split, count: split.count}}
        output: "{{ many }}"
    """)
    run = levada.load(flow).run()

    assert (run.error, run.output) == (None, [["rows", "count"], {"n": 2}, 2])
    assert "splitting" in cli("runs", "show", run.id).stdout


def test_a_failure_under_a_timeout_reads_as_it_does_without():
    @node(effect="pure")
    def timed_divide(number: int):
        return 1 / number

    plain, timed = (Flow(step(timed_divide()).options(**keys)).run(0).error for keys in ({}, {"timeout": 60}))
    assert timed == plain
    assert Path(__file__).name in timed.message
