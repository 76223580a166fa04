import pytest

from levada import Invalid
from levada.testing import run_flow

SAVE = "{type: file_writer, from: trigger, config: {path: saved.json}"
CHILD = f"steps: {{save: {SAVE}}}}}\noutput: '{{{{ save }}}}'"
LOOP = "steps: {each: {type: loop, from: trigger, steps: {save: " + SAVE + "}}, output: '{{ save }}'}}\n"
CALL = "steps: {call: {type: subflow, from: trigger, config: {flow_id: child}}}\noutput: '{{ call }}'"


@pytest.mark.parametrize(
    ("flow", "address"),
    [
        ("steps: {save: " + SAVE + ", on_error: continue}}", "save"),
        ("steps: {save: " + SAVE + "}, shrug: {type: noop, from: save.error}}", "save"),
        (LOOP, "each.save"),
        ("steps: {call: {type: subflow, config: {flow_id: child}, on_error: continue}}", "call.save"),
        ("steps: {call: {type: subflow, config: {flow_id: child, wait_for_completion: false}}}", "call.save"),
        ("steps: {stop: {type: stop_and_error}}\non_failure: {steps: {save: " + SAVE + "}}}", "on_failure.save"),
    ],
)
def test_a_write_that_is_not_mocked_does_not_run_and_fails_the_test(flow, address, judge, write_flow, tmp_path):
    write_flow(CHILD, "child.yaml")

    (mismatch,) = judge(flow, "{input: [1]}")

    assert f"mock: {{{address}: " in mismatch
    assert not (tmp_path / "saved.json").exists()


@pytest.mark.parametrize("name", ["each.save", "save"])
def test_a_step_in_a_body_takes_turns_and_the_last_repeats(name, write_flow):
    run = run_flow(write_flow(LOOP + "output: '{{ each }}'"), [1, 2, 3], turns={name: [{"out": "a"}, {"out": "b"}]})

    assert run.output == ["a", "b", "b"]


def test_a_mock_reaches_only_the_step_that_it_names(write_flow):
    write_flow(CHILD, "child.yaml")
    flow = write_flow(
        """
        steps:
          save: {type: noop}
          one: {type: subflow, config: {flow_id: child}}
          two: {type: subflow, config: {flow_id: child}}
        output: "{{ [save, one, two] }}"
        """
    )

    assert run_flow(flow, mock={"save": 0, "one.save": 1, "two.save": 2}).output == [0, 1, 2]


def test_a_wrong_name_in_a_child_flow_fails_the_test(judge, write_flow):
    write_flow(CHILD, "child.yaml")

    (mismatch,) = judge(CALL, "{mock: {call.save: 1}, expect: {calls: {call.sav: {times: 0}}}}")

    assert 'did you mean "call.save"?' in mismatch


def test_a_template_in_a_mock_is_only_text(judge, write_flow):
    write_flow(CHILD, "child.yaml")

    assert judge(CALL, "{mock: {call: '{{ 1 + 1 }}'}, expect: {output: 2}}") == [
        'output: expected 2, got "{{ 1 + 1 }}"'
    ]


def test_a_mock_can_fill_other_ports(write_flow):
    flow = write_flow(
        "steps: {f: {type: data_filter, from: trigger, config: {condition: true}}}\noutput: '{{ ports.f }}'"
    )

    assert run_flow(flow, [], mock={"f": 1}, ports={"f": {"unmatched": 2}}).output == {"out": 1, "unmatched": 2}


def test_a_mocked_writer_does_not_hide_a_failure_in_its_rows(write_flow):
    write_flow("n\n1\n0\n", "numbers.csv")
    flow = write_flow(
        """
        steps:
          read: {type: file_reader, config: {path: numbers.csv}}
          invert: {type: column_mapper, from: read, config: {mappings: [{target: n, expression: 1 / record.n}]}}
          save: {type: file_writer, from: invert, config: {path: out.csv}}
        """
    )

    assert run_flow(flow, mock={"save": {"rows": 2}}).error.step == "invert"


def test_a_table_in_the_output_outlasts_the_store(write_flow):
    write_flow("n\n1\n", "numbers.csv")
    flow = write_flow("steps: {read: {type: file_reader, config: {path: numbers.csv}}}\noutput: '{{ read }}'")

    assert run_flow(flow).output == [{"n": 1}]


def test_real_secrets_and_the_real_store_are_left_alone(write_flow, monkeypatch, home):
    monkeypatch.setenv("LEVADA_SECRET_TOKEN", "the real one")
    flow = write_flow("steps: {}\noutput: [secret:TOKEN, secret:api-key]")

    assert run_flow(flow, secrets={"API_KEY": "given"}).output == ["https://secret.invalid/TOKEN", "given"]
    assert list(home.iterdir()) == []


def test_a_made_up_secret_passes_for_a_url_and_a_token(judge):
    flow = "steps: {post: {type: webhook_post, config: {url: secret:HOOK, auth: {bearer: secret:TOKEN}}}}"

    assert judge(flow, "{mock: {post: 1}}") == []


def test_a_made_up_secret_that_does_not_fit_is_pointed_out(judge):
    flow = "steps: {pause: {type: wait, config: {delay_seconds: secret:PAUSE}}}"

    assert '"PAUSE" had made-up values' in judge(flow, "{}")[-1]
    assert judge(flow, "{secrets: {PAUSE: 2h}}") == []


def test_run_flow_refuses_a_wrong_name_and_an_unmocked_write(write_flow):
    with pytest.raises(Invalid, match='did you mean "save"'):
        run_flow(write_flow(CHILD), mock={"sav": 1})
    with pytest.raises(AssertionError, match="not mocked"):
        run_flow(write_flow(CHILD))
