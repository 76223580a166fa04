import json

import pytest

import levada
from levada.node.registry import built_in, find_node
from levada.testing import run_flow

NODES = [find_node(name) for name in sorted(built_in())]


def names_a_service(declared, example):
    if declared.category == "ai":
        return declared.effect != "pure" and "path" not in example.config
    return declared.category == "connectors" or declared.type == "docker_container"


def examples(of_connectors):
    return [
        pytest.param(node, example, id=f"{node.declaration.type}-{position}")
        for node in NODES
        for position, example in enumerate(node.examples)
        if names_a_service(node.declaration, example) == of_connectors
    ]


def flow_of(node, example, folder):
    """A flow of one step, which takes its inputs from `trigger` and gives all its ports."""
    inputs = inputs_of(example)
    step = {"type": node.declaration.type, "config": example.config}
    if inputs:
        feeds = {name: f"{{{{ trigger[{name!r}] }}}}" for name in inputs}
        step["from"] = feeds["in"] if list(feeds) == ["in"] else feeds
    flow = json.dumps({"steps": {"node": step}, "output": "{{ ports.node }}"})
    for name, text in (example.files | {"example.flow": flow}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return levada.load(folder / "example.flow")


def inputs_of(example):
    return ({} if example.given is None else {"in": example.given}) | example.inputs


@pytest.mark.parametrize("node", NODES, ids=lambda node: node.declaration.type)
def test_every_node_is_documented_by_an_example(node):
    assert node.__doc__
    assert node.examples


@pytest.mark.parametrize(("node", "example"), examples(of_connectors=False))
def test_an_example_gives_what_it_says(node, example, tmp_path):
    run = run_flow(flow_of(node, example, tmp_path), inputs_of(example), allow_writes=True)

    assert (run.error and run.error.code) == example.fails, run.error
    expected = example.ports if example.out is None else example.ports | {"out": example.out}
    assert {port: run.output[port] for port in expected} == expected
    assert {name: (tmp_path / name).read_text() for name in example.writes} == example.writes
    assert expected or example.writes or example.fails


@pytest.mark.parametrize(("node", "example"), examples(of_connectors=True))
def test_a_connector_example_has_valid_settings(node, example, tmp_path):
    """It names a service, so the step is mocked, which is after its templates are filled and checked."""
    run = run_flow(flow_of(node, example, tmp_path), inputs_of(example), mock={"node": example.out})

    assert run.status == "succeeded", run.error
