import pytest

import levada
from levada.testing import flow_tests

STOP = "steps: {stop: {type: stop_and_error, config: {error_message: out of stock, error_code: STOCK}}}"
FLOW = """\
state: {seen: {initial: 0, next: "{{ state.seen + 1 }}"}}
steps:
  greet: {type: log, from: trigger, config: {message: "Hello {{ data }}"}}
  one: {type: loop, from: "{{ [1] }}", steps: {inner: {type: noop}}}
  two: {type: loop, from: "{{ [1] }}", steps: {inner: {type: noop}}}
"""


@pytest.mark.parametrize(
    ("expression", "expected", "mismatches"),
    [
        ("decimal('0.10')", "0.1", []),
        ("2.0", "2", []),
        ("date(2027, 3, 1)", "2027-03-01", []),
        ("datetime('2027-03-01T09:00Z')", "2027-03-01T10:00:00+01:00", []),
        ("1", "true", ["output: expected true, got 1"]),
        ("[true]", "[1]", ["output[0]: expected 1, got true"]),
        ("'1'", "1", ['output: expected 1, got "1"']),
        ("1", "null", ["output: expected null, got 1"]),
        ("0.1 + 0.0000000001", "0.1", ["output: expected 0.1, got 0.1000000001"]),
        ("[{'a': null}]", "[{}]", ["output[0].a: expected no such key, got null"]),
        ("{'a': 1}", "{a: 1, b c: 2}", ['output["b c"]: expected 2, but there is no such key']),
        ("[1, 2]", "[1]", ["output: expected a list of 1, got one of 2: [1,2]"]),
    ],
)
def test_output_compares_exactly(expression, expected, mismatches, judge):
    assert judge(f'steps: {{}}\noutput: "{{{{ {expression} }}}}"', f"{{expect: {{output: {expected}}}}}") == mismatches


@pytest.mark.parametrize(
    ("flow", "test", "mismatch"),
    [
        (STOP, "{}", 'status: expected succeeded, got failed: step "stop" failed: out of stock [STOCK]'),
        (STOP, "{expect: {error: {code: GONE}}}", 'error.code: expected "GONE", got "STOCK"'),
        (STOP, "{expect: {error: {message: sold}}}", 'error.message: expected it to contain "sold", got: out of stock'),
        (FLOW, "{expect: {status: invalid}}", "status: expected invalid, got succeeded"),
        (FLOW, "{expect: {steps: {greet: skipped}}}", "steps.greet: expected skipped, got succeeded"),
        (FLOW, "{state: {seen: 4}, expect: {state: {seen: 4}}}", "state.seen: expected 4, got 5"),
        (FLOW, "{expect: {calls: {one.inner: {times: 2}}}}", "calls.one.inner.times: expected 2, got 1"),
        (FLOW, "{mock: {one: []}, expect: {calls: {one.inner: {}}}}", "calls.one.inner: expected a call, got none"),
        (FLOW, "{input: 1, expect: {calls: {greet: {input: 2}}}}", "calls.greet.input: expected 2, got 1"),
        (
            FLOW,
            "{input: 1, expect: {calls: {greet: {config: {message: Hi}}}}}",
            'calls.greet.config.message: expected "Hi", got "Hello 1"',
        ),
    ],
)
def test_what_is_not_as_expected_is_named(flow, test, mismatch, judge):
    assert judge(flow, test) == [mismatch]


def test_a_body_of_text_compares_as_it_was_filled(judge):
    flow = "steps: {post: {type: webhook_post, config: {url: secret:HOOK, body_template: 'No. {{ trigger }}'}}}"

    assert judge(flow, "{input: 7, mock: {post: 1}, expect: {calls: {post: {config: {body_template: No. 7}}}}}") == []


@pytest.mark.parametrize(
    ("test", "hint"),
    [
        ("{mocks: {}}", 'did you mean "mock"?'),
        ("{mock: {gret: 1}}", 'did you mean "greet"?'),
        ("{mock: {greet.inner: 1}}", "did you mean"),
        ("{mock: {inner: 1}}", '"one.inner", "two.inner"'),
        ("{mock: {greet: 1}, fail: {greet: {}}}", '"turns"'),
        ("{ports: {one: {sumary: 1}}}", 'did you mean "summary"?'),
        ("{turns: {one: [{ports: {error: 1}}]}}", '"fail"'),
        ("{answers: {greet: approved}}", '"mock"'),
        ("{state: {sen: 1}}", 'did you mean "seen"?'),
        ("{expect: {steps: {gret: failed}}}", 'did you mean "greet"?'),
        ("{expect: {steps: {one.inner: failed}}}", '"calls"'),
        ("{expect: {error: {step: gret}}}", 'did you mean "greet"?'),
        ("{expect: {calls: {greet: {config: {mesage: 1}}}}}", 'did you mean "message"?'),
    ],
)
def test_a_test_is_checked_with_its_flow(test, hint, write_flow):
    with pytest.raises(levada.Invalid) as caught:
        levada.load(write_flow(f"{FLOW}tests:\n  - {test}\n"))

    (problem,) = caught.value.problems
    assert problem.line == 7
    assert hint in problem.hint


def test_a_case_that_fails_raises_with_its_place(write_flow):
    (case,) = flow_tests(write_flow("steps: {}\ntests:\n  - {name: gives one, expect: {output: 1}}"))

    with pytest.raises(AssertionError, match=r"flow.yaml:3: gives one\n  output: expected 1, got null"):
        case.run()
