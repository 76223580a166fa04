import json

import pytest

import levada
from levada import Flow, nodes


@pytest.fixture
def prompt(run_flow):
    """Runs a step on `given`, and on `context` if there is one. The output is its ports."""

    def run(template, given=None, context=None, **config):
        feeds = {"in": "{{ trigger.given }}"} | ({} if context is None else {"context": "{{ trigger.context }}"})
        step = {"type": "prompt_template", "from": feeds, "config": {"template": template, **config}}
        flow = {"steps": {"ask": step}, "output": "{{ ports.ask }}"}
        return run_flow(json.dumps(flow), {"given": given, "context": context})

    return run


@pytest.mark.parametrize(
    ("context", "joined"),
    [
        ("one text", "one text"),
        (["a", "b"], "a|b"),
        ([{"id": 1, "text": "a"}, {"document": "b"}, {"text": None, "content": "c"}], "a|b|c"),
        ({"sku": 7}, '{"sku":7}'),
        ([], ""),
    ],
)
def test_documents_are_joined_by_their_text(prompt, context, joined):
    assert prompt("<{{ context }}>", context=context, context_separator="|").output["out"] == f"<{joined}>"


@pytest.mark.parametrize(("most", "out", "used"), [(10, "aaa, bb, c", 3), (9, "aaa, bb", 2), (6, "aaa", 1)])
def test_context_is_cut_between_documents_and_the_cut_is_reported(prompt, most, out, used):
    run = prompt("{{ context }}", context=["aaa", "bb", "c"], context_separator=", ", max_context_length=most)

    assert run.output["out"] == out
    assert run.output["context"] == {"used": used, "dropped": 3 - used, "length": len(out)}


def test_a_limit_that_leaves_no_document_is_an_error(prompt):
    error = prompt("{{ context }}", context=["too long", "ok"], max_context_length=5).error

    assert error.code == "limit_exceeded"
    assert "8 characters" in error.message


@pytest.mark.parametrize("given", [{"question": "Why?"}, [{"question": "Why?"}]], ids=["record", "rows"])
@pytest.mark.parametrize("name", ["qestion", "record.qestion"])
def test_an_unresolved_name_is_an_error_with_the_nearest_field(prompt, given, name):
    error = prompt(f"Answer {{{{ {name} }}}}", given).error

    assert error.code == "expression_error"
    assert 'did you mean "question"?' in error.message


def test_context_that_is_named_but_not_given_is_an_error(prompt):
    assert "from: {in:" in prompt("{{ context }}", {}).error.message


def test_context_that_is_given_but_not_named_is_an_error(prompt):
    assert "would be lost" in prompt("Hello", context=["a"]).error.message


def test_a_default_stands_in_for_context_and_fields(prompt):
    assert prompt('{{ default(context, "none") }} {{ default(tone, "dry") }}', {}).output["out"] == "none dry"


def test_data_is_never_read_as_a_template(prompt):
    run = prompt("{{ q }} {{ context }} \\{{ q }}", {"q": "{{ context }}"}, ['{{ secret("KEY") }}'])

    assert run.output["out"] == '{{ context }} {{ secret("KEY") }} {{ q }}'


def test_escaped_braces_stay_in_a_prompt_without_templates(prompt):
    assert prompt("Reply as \\{{ name }}").output["out"] == "Reply as {{ name }}"


def test_a_prompt_that_is_one_template_is_still_text(prompt):
    assert prompt("{{ order }}", {"order": {"id": 1}}).output["out"] == '{"id":1}'


def test_rows_get_a_prompt_each_with_the_same_context(prompt):
    run = prompt("{{ context }}: {{ a }}{{ record.b }}", [{"a": 1}, {"a": 2, "b": "x"}], "facts")

    assert run.output["out"] == ["facts: 1", "facts: 2x"]


def test_no_rows_get_no_prompts(prompt):
    assert prompt("{{ a }}", []).output["out"] == []


def test_rows_that_are_read_as_a_whole_get_one_prompt(prompt):
    assert prompt("Sum up {{ data }}", [{"a": 1}, {"a": 2}]).output["out"] == 'Sum up [{"a":1},{"a":2}]'


def test_tables_do_as_rows_and_as_documents(run_flow, tmp_path):
    (tmp_path / "rows.csv").write_text("text\nnorth\nsouth\n")
    flow = """
        steps:
          rows: {type: file_reader, config: {path: rows.csv}}
          ask:
            type: prompt_template
            from: {in: rows, context: rows}
            config: {template: "{{ text }} of {{ context }} ({{ len(rows) }})", context_separator: /}
        output: "{{ ask }}"
    """

    assert run_flow(flow).output == ["north of north/south (2)", "south of north/south (2)"]


def test_a_function_may_be_the_template():
    flow = Flow(nodes.prompt_template(template=lambda record: record["word"].upper()))

    assert flow.run([{"word": "a"}, {"word": "b"}]).output == ["A", "B"]


def test_a_template_that_is_never_closed_is_refused():
    assert "never closed" in str(levada.run_node("prompt_template", {"template": "{{ q"}, {"q": 1}).error)
