import pytest

import levada

ROUTES = """
    steps:
      route:
        type: switch
        from: trigger
        config:
          match: "{{ data }}"
          branches: [{name: true, value: true}, {name: 2, value: 2}, {name: late, value: "2"}]
      a: {type: noop, from: route.true}
      b: {type: noop, from: route.2}
      c: {type: noop, from: route.late}
      d: {type: noop, from: route.fallback}
    output: "{{ route.taken }}"
"""


@pytest.mark.parametrize(
    ("given", "taken", "ran"), [("true", "true", ["a"]), (2, "2", ["b"]), ("2", "2", ["b"]), (None, "no_match", [])]
)
def test_only_the_first_branch_with_the_same_text_runs(run_flow, given, taken, ran):
    run = run_flow(ROUTES, given)
    assert (run.output, [step for step in "abcd" if run.steps[step] == "succeeded"]) == (taken, ran)


def test_conditions_after_the_one_taken_are_not_evaluated():
    branches = [{"name": "none", "condition": "data == 0"}, {"name": "some", "condition": "1 / data > 0"}]
    assert levada.run_node("switch", {"branches": branches}, 0).outputs == {"out": {"taken": "none"}, "none": 0}


@pytest.mark.parametrize(
    ("branches", "says"),
    [
        ([{"name": "error", "value": 1}], "another name"),
        ([{"name": "a", "value": 1}, {"name": "a", "value": 2}], 'two branches named "a"'),
        ([{"name": "{{ data }}", "value": 1}], "written out"),
        ("{{ data }}", "written out"),
        ([{"name": "a", "condition": "true"}], "only together"),
        ([{"name": "a"}], "needs one of"),
        ([{"value": 1}, 7], 'needs the setting "name"'),
    ],
)
def test_faulty_branches_are_refused(branches, says):
    assert says in levada.run_node("switch", {"match": 1, "branches": branches}, 1).error
