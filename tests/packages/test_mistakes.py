"""What newcomers get wrong in a module must not pass for a step with no rows."""

import pytest

from levada import Flow, run_node, step
from levada.packages.installed import install
from levada.packages.package import open_package
from levada.testing import run_flow

ARROW = {"transport": "Buffer", "data_format": "application/vnd.apache.arrow.stream"}
PORTS = [{"name": "Rows", "specification": ARROW}]
NODE = {"name": "Tools", "version": "1.0.0", "module": "node", "inputs": PORTS, "outputs": PORTS}
MANIFEST = {"NodeType": {"V1": NODE}}
PASS_ON = {"node.js": "function batch(node, port, data) { node.send(0, data) }"}
ROWS = [{"n": 1}]


@pytest.fixture
def run(write_package, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(file, source):
        install(open_package(write_package(MANIFEST, {file: source})))
        return run_node("tools", {}, ROWS)

    return run


@pytest.mark.parametrize(
    ("file", "source", "message"),
    [
        ("node.js", "function batch(node, port, data) { return data }", "batch returned a value, but nothing was"),
        ("node.js", "const finish = async () => [{n: 1}]", "finish returned a value, but nothing was sent"),
        ("node.js", "function* batch(node, port, data) { yield data }", "batch cannot yield"),
        ("node.py", "def batch(node, port, data): return data", "batch returned a value, but nothing was sent"),
        ("node.py", "def batch(node, port, data): yield data", "batch cannot be async or yield"),
        ("node.py", "async def batch(node, port, data): node.send(0, data)", "batch cannot be async or yield"),
        ("node.py", "def on_batch(node, port, data): node.send(0, data)", "defines none of the functions"),
        ("node.py", "def bacth(node, port, data): pass\ndef finish(node): pass", '"bacth"; did you mean "batch"?'),
        ("node.js", "function bacth() {}\nfunction finish() {}", '"bacth"; did you mean "batch"?'),
        ("node.js", "export default { batch() {}, onFinish() {} }", '"onFinish"; did you mean "finish"?'),
        ("node.js", "function batch(node, _, rows) { rows.forEach(async () => { throw 'lost' }) }", "lost"),
    ],
)
def test_a_module_whose_rows_would_be_lost_fails(run, file, source, message):
    result = run(file, source)

    assert not result.success
    assert message in result.error


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("const batch = (node, _, data) => node.state.last = data, finish = (n) => n.send(0, n.state.last)", ROWS),
        ("const batch = (node, _, data) => (node.state.all ??= []).push(data)", []),
    ],
)
def test_what_an_arrow_function_happens_to_return_is_no_mistake(run, source, rows):
    assert run("node.js", source).outputs["out"] == rows


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("node.js", "function send() {}\nconst ends = (d) => d, batch = (n, _, d) => n.send(0, ends(d)) // setting"),
        ("node.py", "def inputs(data): return data\ndef batch(node, port, data): node.send(0, inputs(data))"),
    ],
)
def test_a_function_that_the_module_calls_may_be_named_like_an_event(run, file, source):
    assert run(file, source).outputs["out"] == ROWS


def test_a_zip_may_have_its_suffix_in_capitals(write_package, tmp_path):
    (archive := tmp_path / "tools.ZIP").write_bytes(open_package(write_package(MANIFEST, PASS_ON)).content)

    assert Flow(step("tools"), packages=[archive]).run(ROWS).output == ROWS


def test_a_node_in_a_loop_starts_afresh_for_each_item(write_package, tmp_path):
    source = "function batch(node) { node.send(0, [{calls: node.state.calls = (node.state.calls ?? 0) + 1}]) }"
    write_package(MANIFEST, {"node.js": source})
    (flow := tmp_path / "flow.yaml").write_text(
        """
        packages: [tools]
        steps:
          each:
            type: loop
            from: trigger
            config: {concurrency: 2}
            steps:
              tool: {type: tools, from: "{{ item }}"}
            output: "{{ tool }}"
        output: "{{ each }}"
        """
    )

    assert run_flow(flow, [ROWS, [], ROWS, ROWS]).output == [[{"calls": 1}], [], [{"calls": 1}], [{"calls": 1}]]
