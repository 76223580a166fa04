import json

import pyarrow as pa
import pytest

import levada
from levada.node.declaration import DECLARED
from levada.node.docs import entry
from levada.node.registry import find_node
from levada.packages.declaring import declare
from levada.packages.package import open_package
from levada.problems import Invalid

VALUE = {"transport": "Buffer", "data_format": "application/json"}
ARROW = {"transport": "Buffer", "data_format": "application/vnd.apache.arrow.stream"}
FIELD = [
    {"name": "Label", "setting_type": {"type": "TextInput"}},
    {"name": "Align", "setting_type": {"type": "RadioButton", "options": [["left", "West"], ["right", "East"]]}},
]
SETTINGS = [
    {"name": "Field Count", "description": "How many", "setting_type": {"type": "IntegerInput", "default": 1}},
    {
        "name": "Fields",
        "growth_policy": {"Managed": "Field Count"},
        "settings": [{"name": "Field", "style": "Table", "settings": FIELD}],
    },
    {"name": "Run", "setting_type": {"type": "CodeEditor", "language": "sql", "required": True, "default": "x"}},
]
NODES = {
    "echo": {"settings": SETTINGS, "outputs": [{"name": "Seen", "specification": VALUE}]},
    "label": {"settings": SETTINGS, "inputs": [{"name": "Rows", "specification": ARROW, "is_required": True}]},
    "swap": {
        "settings": [{"name": "Ways", "setting_type": {"type": "IntegerInput", "default": 2, "range": [1, 4]}}],
        "inputs": [{"name": "Way", "specification": VALUE, "is_required": True, "growth_policy": {"Managed": "Ways"}}],
        "outputs": [{"name": "Exit", "specification": VALUE, "growth_policy": {"Managed": "Ways"}}],
    },
}
MODULES = {
    "echo.js": "function finish(node) { node.send(0, node.settings) }",
    "label.js": """function input(node, port, columns) {
        node.changeSettings({field_count: columns.length, fields: columns.map(each => ({label: each.name}))})
    }""",
    "swap.js": """function batch(node, port, data) {
        const at = typeof port == "number" ? port : node.inputs.indexOf(port)
        node.send(node.outputs.length - 1 - at, data)
    }""",
}
BLANK = {"label": "", "align": "left"}


@pytest.fixture
def tools(write_package):
    nodes = {id: {"V1": {"name": id, "module": id, "version": "2.1", "tags": ["t"], **NODES[id]}} for id in NODES}
    return write_package({"NodeType": nodes}, MODULES)


@pytest.fixture
def load(tools):
    def load(node, config, source=None, output="{{ it }}"):
        step = {"type": f"tools.{node}", "config": config} | ({"from": source} if source else {})
        file = tools.parent / "flow.yaml"
        file.write_text(json.dumps({"packages": ["tools"], "steps": {"it": step}, "output": output}))
        return levada.load(file)

    return load


@pytest.mark.parametrize(
    ("config", "fields"),
    [
        ({}, [BLANK]),
        ({"fields": []}, []),
        ({"fields": [{}, {"align": "right"}]}, [BLANK, BLANK | {"align": "right"}]),
        ({"field_count": 2, "fields": [{"label": "a"}]}, [BLANK | {"label": "a"}, BLANK]),
        ({"field_count": "{{ trigger }}", "fields": [{"label": "{{ trigger }}"}]}, [BLANK | {"label": "2"}, BLANK]),
    ],
)
def test_a_managed_list_is_as_long_as_its_count(load, config, fields):
    assert load("echo", config).run(2).output == {"field_count": len(fields), "fields": fields, "run": "x"}


def test_code_takes_no_templates(load):
    assert load("echo", {"run": "{{ trigger }}"}).run(1).output["run"] == "{{ trigger }}"


@pytest.mark.parametrize(
    ("node", "config", "source", "says"),
    [
        ("echo", {"field_count": 1, "fields": [{}, {}]}, None, 'has 2 in "fields", but "field_count" is 1'),
        ("echo", {"field_count": 10**9}, None, "at most 10000"),
        ("echo", {"fields": [{"align": "rihgt"}]}, None, 'did you mean "right"'),
        ("echo", {"feilds": []}, None, 'did you mean "fields"'),
        ("echo", {"run": " "}, None, 'needs some text for "run"'),
        ("echo", {"limits": {"seconds": 0}}, None, "limits.seconds"),
        ("label", {}, None, "needs an input"),
        ("swap", {"ways": 5}, "trigger", "at most 4"),
        ("swap", {"ways": "{{ trigger }}"}, "trigger", "written as a number"),
        ("swap", {}, "trigger", 'needs the input "way1"'),
        ("swap", {}, ["trigger"] * 3, "takes only 2"),
        ("swap", {}, {"way0": "trigger", "way2": "trigger"}, 'has no input "way2"'),
        ("swap", {}, {"way0": "trigger", "in": "trigger"}, "twice"),
    ],
)
def test_a_faulty_step_is_refused_before_it_runs(load, node, config, source, says):
    with pytest.raises(Invalid) as raised:
        load(node, config, source)
    (problem,) = raised.value.problems
    assert says in str(problem)


@pytest.mark.parametrize(
    "source", [["{{ 1 }}", "{{ 2 }}", "{{ 3 }}"], {"way2": "{{ 3 }}", "in": "{{ 1 }}", "way1": "{{ 2 }}"}]
)
def test_grown_inputs_are_fed_in_order_or_by_name_and_the_first_output_is_out(load, source):
    output = ["{{ it }}", *(f"{{{{ ports.it.exit{at} }}}}" for at in range(3))]
    assert load("swap", {"ways": 3}, source, output).run().output == [3, 3, 2, 1]


def test_the_catalog_entry_has_what_a_form_needs(tools):
    known = entry(declare(open_package(tools), "label"))
    assert (known["type"], known["category"], known["effect"]) == ("tools.label", "packages", "pure")
    assert (known["version"], known["tags"], known["reconfigures"]) == ("2.1", ["t"], True)
    assert known["inputs"] == [{"name": "in", "takes": "rows", "required": True}]
    count, fields, code, limits = known["settings"]["properties"].values()
    bounds = {"minimum": 0, "maximum": 10_000}
    assert count == {"type": "integer", "title": "Field Count", "description": "How many", "default": 1, **bounds}
    assert (fields["x-count"], fields["x-style"], code["x-language"]) == ("field_count", "table", "sql")
    assert fields["items"]["properties"]["align"]["x-options"][1] == {"value": "right", "description": "East"}
    assert list(limits["properties"]) == ["seconds", "memory_mb"]


def test_two_versions_of_a_package_are_declared_side_by_side(tools):
    old = declare(open_package(tools), "echo")
    assert declare(open_package(tools), "echo") is old
    (tools / "echo.js").write_text("function finish(node) {}")
    assert declare(open_package(tools), "echo") is not old
    assert "tools.echo" not in DECLARED


def test_reconfigure_gives_the_module_s_changes_and_keeps_what_was_written(tools):
    config = {"run": "y", "limits": {"seconds": "{{ trigger }}"}}
    changed = declare(open_package(tools), "label").reconfigure(config, {"in": pa.schema({"a": "int8", "b": "int8"})})
    assert changed == config | {"field_count": 2, "fields": [BLANK | {"label": "a"}, BLANK | {"label": "b"}]}


def test_a_column_s_name_stays_text_in_reconfigured_settings(tools, load):
    names = ["{{ secret('KEY') }}", "secret:KEY", "\\{{ 1 }}", "{{{ 1 }}}"]
    columns = {"in": pa.schema(dict.fromkeys(names, "int8"))}
    config = declare(open_package(tools), "label").reconfigure({}, columns)
    assert [field["label"] for field in load("echo", config).run().output["fields"]] == names


def test_a_built_in_node_names_its_inputs_and_keeps_its_settings():
    node = find_node("noop")
    assert (node.input_names({}), node.reconfigure({"a": 1}, {})) == (["in"], {"a": 1})
