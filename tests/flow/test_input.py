import pytest

import levada

FLOW = """
    input:
      type: object
      required: [order]
      properties:
        size: {type: integer, default: 3}
        order: {$ref: "#/$defs/order"}
      $defs:
        order:
          type: object
          properties:
            lines: {type: array, items: {properties: {count: {type: integer, default: 1}}}}
    steps: {}
    output: "{{ trigger }}"
"""


def test_defaults_are_filled_in_at_every_depth(run_flow):
    given = {"order": {"lines": [{}, {"count": 10**30}]}}
    assert run_flow(FLOW, given).output == {"size": 3, "order": {"lines": [{"count": 1}, {"count": 10**30}]}}
    assert given == {"order": {"lines": [{}, {"count": 10**30}]}}


def test_an_input_that_does_not_fit_names_every_place(run_flow):
    with pytest.raises(levada.Invalid) as raised:
        run_flow(FLOW, {"size": "3", "order": {"lines": [{"count": 1.5}]}})
    assert len(raised.value.problems) == 2
    assert '"size"' in str(raised.value)
    assert '"order.lines[0].count"' in str(raised.value)


def test_an_input_that_is_no_value_is_refused(run_flow):
    with pytest.raises(levada.Invalid, match="a Python set"):
        run_flow("steps: {}", {"tags": {1}})


@pytest.mark.parametrize("schema", ["{type: nmber}", "{$ref: 'file:///other.json'}"])
def test_a_broken_or_remote_schema_is_a_problem_of_the_flow(run_flow, schema):
    with pytest.raises(levada.Invalid, match="no JSON Schema"):
        run_flow(f"input: {schema}\nsteps: {{}}")
