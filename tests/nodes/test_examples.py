import pytest

import levada
from levada.node.registry import built_in, find_node

NODES = [find_node(name) for name in sorted(built_in())]


@pytest.mark.parametrize("node", NODES, ids=lambda node: node.declaration.type)
def test_every_node_is_documented_by_an_example(node):
    assert node.__doc__
    assert node.examples


@pytest.mark.parametrize(
    ("node", "example"),
    [
        pytest.param(node, example, id=f"{node.declaration.type}-{position}")
        for node in NODES
        for position, example in enumerate(node.examples)
        # A connector's examples name a service. Its own tests run them against one.
        if node.declaration.category != "connectors"
    ],
)
def test_an_example_gives_what_it_says(node, example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in example.files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    result = levada.run_node(node.declaration.type, example.config, example.given, inputs=example.inputs)

    assert result.error_type == example.fails, result.error
    expected = example.ports if example.out is None else example.ports | {"out": example.out}
    assert {port: result.outputs[port] for port in expected} == expected
    assert {name: (tmp_path / name).read_text() for name in example.writes} == example.writes
    assert expected or example.writes or example.fails
