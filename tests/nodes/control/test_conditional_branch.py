import json
from datetime import date
from decimal import Decimal

import pytest

import levada
from levada.problems import Invalid

NO_VALUE = object()
VERDICTS = [
    ("north gate", "TEXT_CONTAINS", "h g", True),
    ("north gate", "TEXT_DOES_NOT_CONTAIN", "Gate", True),
    (404, "TEXT_EXACTLY_MATCHES", "404", True),
    ("true", "TEXT_EXACTLY_MATCHES", True, True),
    (None, "TEXT_EXACTLY_MATCHES", "", False),
    (None, "TEXT_DOES_NOT_EXACTLY_MATCH", "", True),
    ("report.pdf", "TEXT_STARTS_WITH", "pdf", False),
    ("report.pdf", "TEXT_DOES_NOT_START_WITH", "rep", False),
    ("report.pdf", "TEXT_ENDS_WITH", ".pdf", True),
    (None, "TEXT_DOES_NOT_END_WITH", ".pdf", True),
    (" 100 ", "NUMBER_IS_GREATER_THAN", "20", True),
    (Decimal("0.10"), "NUMBER_IS_EQUAL_TO", 0.1, True),
    ("9007199254740993", "NUMBER_IS_NOT_EQUAL_TO", 2**53, True),
    (5, "NUMBER_IS_GREATER_THAN_OR_EQUAL_TO", 5, True),
    (5, "NUMBER_IS_LESS_THAN", 5, False),
    (5, "NUMBER_IS_LESS_THAN_OR_EQUAL_TO", 5, True),
    (None, "NUMBER_IS_LESS_THAN", 5, False),
    ("Yes", "BOOLEAN_IS_TRUE", NO_VALUE, True),
    ("perhaps", "BOOLEAN_IS_TRUE", NO_VALUE, False),
    (False, "BOOLEAN_IS_FALSE", NO_VALUE, True),
    (None, "BOOLEAN_IS_FALSE", NO_VALUE, False),
    (False, "EXISTS", NO_VALUE, True),
    ([], "EXISTS", NO_VALUE, True),
    ("", "DOES_NOT_EXIST", NO_VALUE, True),
    ([1, 2], "LIST_CONTAINS", 2, True),
    ([1, 2], "LIST_DOES_NOT_CONTAIN", True, True),
    (None, "LIST_IS_EMPTY", NO_VALUE, True),
    ([None], "LIST_IS_NOT_EMPTY", NO_VALUE, True),
    ("2027-05-01T23:00:00-03:00", "DATE_IS_AFTER", "2027-05-02", True),
    (None, "DATE_IS_BEFORE", "2027-05-02", False),
    (date(2027, 5, 2), "DATE_IS_EQUAL", "2027-05-02T02:00:00+02:00", True),
]


def condition(operator, value=NO_VALUE, field="data.x"):
    return {"field": field, "operator": operator} | ({} if value is NO_VALUE else {"value": value})


def branch(given, *conditions, **config):
    return levada.run_node("conditional_branch", {"conditions": list(conditions), **config}, given)


@pytest.mark.parametrize(("field", "operator", "value", "holds"), VERDICTS)
def test_an_operator_gives_its_verdict(field, operator, value, holds):
    taken = str(holds).lower()
    outputs = branch({"x": field}, condition(operator, value)).outputs
    assert outputs == {"out": {"branch": taken, "matched": [holds]}, taken: {"x": field}}


def test_case_is_ignored_on_request():
    assert "true" in branch({"x": "ÉVORA"}, condition("TEXT_CONTAINS", "évO"), case_sensitive=False).outputs


@pytest.mark.parametrize("operator", ["NUMBER_IS_NOT_EQUAL_TO", "LIST_CONTAINS"])
def test_a_field_of_the_wrong_kind_is_named_with_its_value(operator):
    error = branch({"x": "plenty"}, condition(operator, 1)).error
    assert '"data.x"' in error
    assert '"plenty"' in error


def test_an_earlier_condition_guards_a_later_one():
    outputs = branch({"x": ""}, condition("EXISTS"), condition("NUMBER_IS_LESS_THAN", 3)).outputs
    assert outputs["out"] == {"branch": "false", "matched": [False, False]}


@pytest.mark.parametrize(("given", "taken"), [("') or true or ('", "false"), (None, "false"), ("{a}", "true")])
def test_a_value_from_a_template_is_data(given, taken):
    assert taken in branch({"x": "{a}", "y": given}, condition("TEXT_CONTAINS", "{{ data.y }}")).outputs


@pytest.mark.parametrize(
    ("written", "says"),
    [
        (condition("TEXT_CONTAINS"), 'needs a "value"'),
        (condition("TEXT_CONTAINS", None), 'needs a "value"'),
        (condition("BOOLEAN_IS_TRUE", False), 'takes no "value"'),
        (condition("NUMBER_IS_LESS_THAN", "few"), "to be a number"),
        (condition("DATE_IS_AFTER", "01/02/2027"), "to be a date"),
        (condition("EXIST"), 'did you mean "EXISTS"'),
        (condition("EXISTS", field="triger.x"), 'did you mean "trigger"'),
    ],
)
def test_a_faulty_condition_is_found_before_the_run(write_flow, written, says):
    flow = {"steps": {"b": {"type": "conditional_branch", "from": "trigger", "config": {"conditions": [written]}}}}
    with pytest.raises(Invalid, match=says):
        levada.load(write_flow(json.dumps(flow)))


def test_a_skipped_step_and_a_dead_port_do_not_exist(run_flow):
    run = run_flow("""
        steps:
          gate: {type: conditional_branch, config: {condition: false}}
          extra: {type: set, after: gate.true, config: {values: {n: 1}}}
          look:
            type: conditional_branch
            config:
              conditions:
                - {field: extra.n, operator: DOES_NOT_EXIST}
                - {field: ports.gate.true, operator: DOES_NOT_EXIST}
        output: "{{ look }}"
    """)
    assert run.output == {"branch": "true", "matched": [True, True]}
