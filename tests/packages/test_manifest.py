import json

import pytest

from levada.packages.manifest import read_manifest
from levada.problems import Invalid

ARROW = {"transport": "Buffer", "data_format": "application/vnd.apache.arrow.stream"}
COMMENTED = """\
{ // A note, with "quotes" and a ] in it
  "NodeType": {"V1": {
    /* Another,
       over two lines */
    "name": "See http://localhost/*x*/, ]",
    "module": "main",
    "tags": ["a", "b", /* last */ ],
  },},
}
"""


def manifest(**keys):
    return json.dumps({"NodeType": {"V1": {"name": "Sample", "module": "main", **keys}}}, indent=1)


def port(name, **keys):
    return {"name": name, "specification": ARROW, **keys}


def setting(name, type="IntegerInput", **keys):
    return {"name": name, "setting_type": {"type": type, **keys}}


def managed(by):
    return {"growth_policy": {"Managed": by}}


def problems(text):
    with pytest.raises(Invalid) as raised:
        read_manifest(text, "manifest.json")
    return raised.value.problems


def pointed_at(text, problem):
    return text.split("\n")[problem.line - 1][problem.column - 1 :]


@pytest.mark.parametrize("text", [COMMENTED, "\ufeff" + COMMENTED, COMMENTED.replace("\n", "\r\n")])
def test_comments_and_trailing_commas_are_passed_over_but_not_within_text(text):
    node = read_manifest(text, "manifest.json")[""]
    assert (node.name, node.tags) == ("See http://localhost/*x*/, ]", ("a", "b"))


def test_several_nodes_are_given_by_id():
    nodes = {id: {"V1": {"name": id.title(), "module": "main"}} for id in ("first", "v2")}
    found = read_manifest(json.dumps({"NodeType": nodes}), "manifest.json")
    assert {id: node.name for id, node in found.items()} == {"first": "First", "v2": "V2"}


@pytest.mark.parametrize(
    ("text", "line", "column", "says"),
    [
        ("", 1, 1, "is empty"),
        ('{\n "a": 1\n "b": 2}', 3, 2, "comma"),
        ('\ufeff{\r\n /* x\r\n */ "a" 1}', 3, 9, "colon"),
        ('{"a": [1,,]}', 1, 10, "needs a value"),
        ('{"a": [,]}', 1, 8, "needs a value"),
        ('{"a": "b,\n"c": 1}', 1, 10, "line break"),
        ('{"a": 1 /* open', 1, 9, "never closed"),
        ('{"a": [1\n', 1, 9, "ends before"),
        ('{"a": 1,\n "a": 2}', 2, 2, "twice"),
        ('{"a": "\\ud800"}', 1, 7, "half a character"),
        ("[" * 5000, 1, 41, "nested"),
        ("[]", 1, 1, "a mapping"),
        ("{}", 1, 1, 'needs the key "NodeType"'),
        ('{"NodeType": {"V2": {}}}', 1, 15, 'only "V1"'),
        ('{"NodeType": {"a.b": {"V1": {"name": "", "module": "m"}}}}', 1, 15, 'the id "a.b"'),
        pytest.param(" " * 1_000_001, 1, 1, "longer than", id="huge"),
    ],
)
def test_a_malformed_manifest_names_line_and_column(text, line, column, says):
    (problem,) = problems(text)
    assert (problem.file, problem.line, problem.column) == ("manifest.json", line, column)
    assert says in problem.message


@pytest.mark.parametrize(
    ("keys", "at", "says"),
    [
        ({"setings": []}, '"setings"', 'did you mean "settings"'),
        ({"module": "../main"}, '"../main"', "within the package"),
        ({"settings": [setting("A", "Slider")]}, '"Slider"', "IntegerInput"),
        ({"settings": [setting("A", default=7, range=[1, 3])]}, "7", "from 1 to 3"),
        ({"settings": [setting("A", default=10**30)]}, "1000", "whole number"),
        ({"settings": [setting("A", range=[3, 1])]}, "[", "[least, most]"),
        ({"settings": [setting("A", "RadioButton", options=[["x", ""]], default="y")]}, '"y"', "its options"),
        ({"settings": [setting("A", "RadioButton", options=[["x"]])]}, "[", "[value, description]"),
        ({"settings": [setting("Row Count"), setting("rowCount")]}, '"rowCount"', '"row_count"'),
        ({"settings": [setting("Limits")]}, '"Limits"', "has already"),
        ({"settings": [setting("A", "TextInput"), setting("B") | managed("A")]}, '"A"', "no single IntegerInput"),
        ({"settings": [setting("N", default=999)], "inputs": [port("a", **managed("N"))]}, '"N"', "0 to 100"),
        ({"settings": [setting("N")], "inputs": [port("a", **managed("N")), port("a1")]}, '"a1"', "may grow to"),
        ({"inputs": [port("a", specification={"data_format": "text/csv"})]}, '"text/csv"', "text/plain"),
        ({"inputs": [port("a", specification=ARROW | {"transport": "Pipe"})]}, '"Pipe"', "Buffer"),
        ({"outputs": [port("a", linked_to_input={"input_index": 4})]}, "4", "does not have"),
        ({"outputs": [port("a"), port("Error")]}, '"Error"', "has already"),
        ({"outputs": [port("a"), port("Out")]}, '"Out"', "not the first"),
    ],
)
def test_a_wrong_meaning_is_pointed_at(keys, at, says):
    text = manifest(**keys)
    (problem,) = problems(text)
    assert pointed_at(text, problem).startswith(at)
    assert says in str(problem)


def test_all_problems_are_given_in_the_order_of_the_text():
    text = manifest(outputs=[port("a"), port("error")], settings=[setting("?")])
    assert [pointed_at(text, problem) for problem in problems(text)] == ['"error",', '"?",']


def test_defaults_that_would_multiply_beyond_reason_are_refused():
    group = [setting("Leaf")]
    for _ in range(3):
        group = [setting("N", default=5000), {"name": "Rows", "settings": group, **managed("N")}]
    assert "needs the default" in problems(manifest(settings=group))[0].message


def test_a_node_s_only_ports_are_in_and_out():
    node = read_manifest(manifest(inputs=[port("Sales")], outputs=[port("Totals")]), "manifest.json")[""]
    assert [each.name for each in node.inputs_for({}) + node.outputs_for({})] == ["in", "out"]


def test_a_link_follows_its_input_as_those_before_it_grow():
    text = manifest(
        settings=[setting("Parts", default=1)],
        inputs=[port("Part", **managed("Parts")), port("Price List", is_required=True)],
        outputs=[port("Priced", tags=["money"], linked_to_input={"input_index": 1})],
    )
    node = read_manifest(text, "manifest.json")[""]
    inputs, (output,) = node.inputs_for({"parts": 2}), node.outputs_for({"parts": 2})
    assert [(each.name, each.required) for each in inputs] == [("part0", False), ("part1", False), ("price_list", True)]
    assert (output.linked_input, output.tags) == (2, ("money",))
