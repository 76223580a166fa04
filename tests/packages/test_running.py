import json
import os
from datetime import UTC, date, datetime
from decimal import Decimal
from textwrap import dedent

import pyarrow as pa
import pytest

from levada import Table, run_node
from levada.packages.installed import install
from levada.packages.package import open_package
from levada.packages.running import reconfigure

FORMATS = {
    "arrow": "application/vnd.apache.arrow.stream",
    "json": "application/json",
    "text": "text/plain",
    "bytes": "application/octet-stream",
}
PASS_ON = "def batch(node, port, data): node.send(0, data)"
LINKED = {"linked_to_input": {"input_index": 0}}
SIZE = {"name": "Size", "setting_type": {"type": "IntegerInput", "default": 1, "range": [1, 5000]}}
ROWS = [{"n": 1}, {"n": 2}]


def port(name, format="arrow", **more):
    return {"name": name, "specification": {"transport": "Buffer", "data_format": FORMATS[format]}, **more}


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Installs the code as the node `mine`."""
    monkeypatch.chdir(tmp_path)

    def make(code, inputs=None, outputs=None, settings=(SIZE,)):
        folder = tmp_path / "mine"
        folder.mkdir(exist_ok=True)
        node = {"name": "Mine", "description": "For a test", "author": "Levada", "version": "1.0.0", "module": "main"}
        node["inputs"] = [port("Rows")] if inputs is None else inputs
        node |= {"outputs": outputs or [port("Result")], "settings": list(settings)}
        (folder / "manifest.json").write_text(json.dumps({"NodeType": {"V1": node}}))
        (folder / "main.py").write_text("import os, time\nimport pyarrow as pa\n" + dedent(code))
        install(package := open_package(folder))
        return package

    return make


def out(input=None, **settings):
    result = run_node("mine", settings, input)
    assert result.success, result.error
    return result.outputs["out"]


def failure(input=ROWS, **settings):
    result = run_node("mine", settings, input)
    assert not result.success
    return result.error_type, result.error


def numbers(count):
    return Table.from_arrow(pa.table({"n": pa.array(range(count), pa.int64())}))


def test_a_list_comes_back_as_a_list_with_exact_values(module):
    module(PASS_ON)
    row = {"id": 2**62, "price": Decimal("1.10"), "on": date(2024, 2, 29), "at": datetime(2024, 1, 1, tzinfo=UTC)}
    rows = [row | {"raw": b"\0", "parts": [{"a": 1}], "mixed": mixed, "none": None} for mixed in (1, "x")]
    assert type(result := out(rows)) is list
    assert result == rows
    assert out([]) == []


def test_batches_that_a_module_keeps_outlast_later_ones(module):
    module("""
        def batch(node, port, data): node.state.setdefault("held", []).append(data)
        def finish(node):
            assert len(node.state["held"]) > 10
            for data in node.state["held"]: node.send("out", data)
    """)
    result = out(numbers(200_000))
    assert isinstance(result, Table)
    assert result.to_arrow()["n"].to_pylist() == list(range(200_000))


def test_events_come_in_order_and_only_for_wired_inputs(module):
    code = """
        def settings(node): node.state = [f"settings {node.settings}"]
        def input(node, port, columns): node.state.append(f"input {port} {columns and columns.names}")
        def batch(node, port, data): node.state.append(f"batch {port}")
        def end(node, port): node.state.append(f"end {port}")
        def finish(node): node.send(0, node.state)
    """
    module(code, [port("A"), port("B", is_required=False), port("C", "text")], [port("Seen", "json")])
    assert run_node("mine", inputs={"a": ROWS, "c": "hi"}).outputs["out"] == [
        *("settings {'size': 1}", "input a ['n']", "input c None"),
        *("batch a", "end a", "batch c", "end c"),
    ]


def test_pieces_of_text_and_bytes_are_joined_and_a_silent_output_is_dead(module):
    code = """
        def batch(node, port, data):
            for word in data:
                node.send("words", word)
                node.send("raw", word.encode())
    """
    module(code, [port("In", "json")], [port("Words", "text"), port("Raw", "bytes"), port("Never", "json")])
    output = run_node("mine", input=["é", "b"]).outputs
    assert (output["words"], output["raw"]) == ("éb", "éb".encode())
    assert "never" not in output


def test_a_linked_output_inherits_metadata_and_adds_its_tags(module):
    code = "def batch(node, port, data): node.send(0, pa.record_batch({'n': data['n'], 'new': data['n']}))"
    module(code, outputs=[port("Result", tags=["Role"], **LINKED)])
    schema = pa.schema([pa.field("n", pa.int64(), metadata={"unit": "kg", "levada.tags": '["Old"]'})])
    result = out(Table.from_arrow(pa.table({"n": [1]}, schema=schema)))
    assert [column.metadata for column in result.columns] == [
        {"unit": "kg", "levada.tags": '["Old","Role"]'},
        {"levada.tags": '["Role"]'},
    ]


def test_an_output_with_no_batch_is_empty_with_the_linked_columns(module):
    module("def finish(node): pass", outputs=[port("Result", **LINKED)])
    result = out(numbers(3))
    assert (len(result), [column.name for column in result.columns]) == (0, ["n"])


def test_a_schema_alone_gives_an_empty_table_with_those_columns(module):
    module("def finish(node): node.send(0, pa.schema({'own': pa.string()}))")
    assert out(numbers(3)).to_arrow().to_pydict() == {"own": []}


def test_dictionaries_and_small_floats_keep_their_values(module):
    module("""
        def finish(node):
            for word in "ab":
                words, floats = pa.array([word]).dictionary_encode(), pa.array([0.1], pa.float32())
                node.send(0, pa.record_batch({"word": words, "x": floats}))
    """)
    assert out(ROWS) == [{"word": "a", "x": 0.1}, {"word": "b", "x": 0.1}]


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("node.send(0, [{'a': 1}]); node.send(0, [{'a': 'x'}])", "its columns are (a: string), but were (a: int64)"),
        ("node.send(0, pa.record_batch({'a': pa.array([b'\\xff']).view(pa.string())}))", "not a valid Arrow stream"),
        ("node.send(0, pa.record_batch([[1], [2]], ['a', 'a']))", '2 columns are called "a"'),
        ("node._host.send(0, b'not arrow')", "not a valid Arrow stream"),
        ("node._host.send(0, compressed())", "it is compressed"),
        ("node.send('reslt', [])", 'did you mean "result"'),
        ("node.send(0, 'text')", "takes Arrow data or a list of records, not str"),
        ("node.send('value', 1); node.send('value', 2)", "a JSON output takes one"),
        ("1 / 0", "ZeroDivisionError"),
        ("node.change_settings({'size': 0})", '"size"'),
        ("node.change_settings({'sise': 2})", '"sise"'),
        ("node.change_settings({'limits': {'seconds': 999}})", "limits"),
        ("node.change_settings([])", "must be a JSON object"),
    ],
)
def test_a_misuse_fails_the_step_and_names_the_cause(module, body, told):
    code = f"""
        def compressed():
            sink, rows = pa.BufferOutputStream(), pa.table({{"a": [1]}})
            with pa.ipc.new_stream(sink, rows.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
                writer.write(rows)
            return sink.getvalue().to_pybytes()
        def finish(node): {body}
    """
    module(code, outputs=[port("Result"), port("Value", "json")])
    assert told in failure()[1]


def test_a_refused_batch_fails_the_step_though_the_module_catches_it(module):
    module("""
        def finish(node):
            node.send(0, [{"a": 1}])
            try: node.send(0, [{"b": 1}])
            except Exception: pass
    """)
    assert "but were (a: int64)" in failure()[1]


def test_a_module_that_sends_without_end_meets_a_limit(module):
    module("def batch(node, port, data):\n    while True: node.send(0, data)")
    code, message = failure(numbers(10_000), limits={"memory_mb": 16})
    assert code == "limit_exceeded"
    assert "128 MB in one event" in message


def test_a_blocked_module_is_killed_and_the_next_step_runs(module, tmp_path):
    module(f"""
        def batch(node, port, data):
            if node.settings["size"] == 1:
                with open({str(tmp_path / "pid")!r}, "w") as file: file.write(str(os.getpid()))
                time.sleep(600)
            node.send(0, data)
    """)
    code, message = failure(limits={"seconds": 0.2})
    assert code == "timeout"
    assert "0.2 s over its batch event" in message
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
    assert out(ROWS, size=2) == ROWS


def test_a_steps_timeout_stops_the_module(module, run_flow):
    module("def finish(node): time.sleep(600)", inputs=[])
    run = run_flow("name: slow\nsteps:\n  mine: {type: mine, timeout: 0.5}")
    assert run.error.code == "timeout"
    assert "limits.seconds" not in run.error.message


def test_a_crash_fails_only_its_step(module):
    module("def finish(node):\n    if node.settings['size'] == 1: os._exit(3)")
    assert failure()[0] == "worker_crashed"
    assert out(ROWS, size=2) == []


def test_steps_share_a_worker_even_after_a_failure_but_no_state(module):
    code = """
        def finish(node):
            node.send(0, [os.getpid(), dict(node.state)])
            node.state["used"] = True
        def input(node, port, columns): assert node.settings["size"] == 1
    """
    module(code, outputs=[port("Result", "json")])
    first = out(ROWS)
    assert failure(size=2)[0] == "node_error"
    assert out(ROWS) == first == [first[0], {}]


def test_changed_settings_arrive_before_the_next_event(module):
    module("""
        def input(node, port, columns): node.change_settings({"size": 7})
        def batch(node, port, data): node.send(0, [node.settings])
    """)
    assert out(ROWS) == [{"size": 7}]


def test_each_batch_is_handled_once_and_in_order_while_settings_change(module):
    module("""
        def batch(node, port, data):
            node.send(0, [{"size": node.settings["size"], "first": data["n"][0].as_py(), "rows": len(data)}])
            node.change_settings({"size": node.settings["size"] + 1})
    """)
    seen = out(numbers(200_000)).load()
    assert [each["size"] for each in seen] == list(range(1, len(seen) + 1))
    assert [each["first"] + each["rows"] for each in seen] == [*(each["first"] for each in seen[1:]), 200_000]


def test_settings_that_never_settle_meet_a_limit(module):
    module("def settings(node): node.change_settings({'size': node.settings['size'] + 1})")
    assert failure()[0] == "limit_exceeded"


def test_ports_may_grow_while_editing_but_not_in_a_run(module):
    code = "def input(node, port, columns): node.change_settings({'size': len(columns) + 1})"
    size = {"name": "Size", "setting_type": {"type": "IntegerInput", "default": 1, "range": [1, 5]}}
    package = module(code, outputs=[port("Part", growth_policy={"Managed": "Size"})], settings=[size])
    assert reconfigure(package, "", {"size": 1}, {"in": pa.schema({"n": pa.int64()})})["size"] == 2
    assert "ports" in failure()[1]


def test_the_log_is_bounded(module, cli, write_flow):
    module("def finish(node):\n    node.log('first')\n    for n in range(20_000): print('line', n)", inputs=[])
    ran = cli("run", write_flow("name: loud\nsteps:\n  mine: {type: mine}"))
    assert ran.returncode == 0, ran.stderr
    assert all(text in ran.stderr for text in ("first", "line 9998", "The rest is not logged"))
    assert "line 9999" not in ran.stderr
