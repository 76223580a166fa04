import json

import pytest

import levada


@pytest.fixture
def problems(write_flow):
    def check(text, name="flow.yaml"):
        with pytest.raises(levada.Invalid) as raised:
            levada.load(write_flow(text, name))
        return raised.value.problems

    return check


def test_a_problem_shows_its_line_and_a_fix(problems):
    (problem,) = problems("""
        steps:
          first:
            type: limit
            from: trigger
            config:
              cuont: 72
    """)
    assert str(problem).split("flow.yaml")[1] == (
        ':6:7: step "first" (limit) has no setting "cuont"\n'
        "  6 |       cuont: 72\n"
        '    |       ^^^^^ did you mean "count"?'
    )


def test_a_flow_that_is_wrong_throughout_has_every_problem_but_guesses_for_the_first_only(problems):
    steps = {f"step{at}": {"type": "noop", "from": f"stap{(at + 1) % 60}"} for at in range(60)}
    found = problems(json.dumps({"steps": steps}), "flow.json")
    assert found[0].hint == 'did you mean "step1"?'
    assert [problem.hint is not None for problem in found] == [True] * 50 + [False] * 10


def test_every_problem_is_found_at_once_in_file_order(problems):
    found = problems("""
        descripton: x
        steps:
          a: {type: sett}
          b: {type: limit, from: nowhere, config: {count: many, offset: -1}, retry: {attempts: 0}}
          c: {type: noop, from: b.rest, when: "1 +"}
        output: "{{ d }}"
    """)
    assert [(problem.line, problem.step) for problem in found] == [
        (1, None),
        (3, "a"),
        *[(4, "b")] * 4,
        *[(5, "c")] * 2,
        (6, None),
    ]


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("{type: noop, form: a}", 'did you mean "from"?'),
        ("{type: limit, from: a, count: 1}", "belongs under config"),
        ("{type: limit, config: {count: 1}}", "needs an input"),
        ("{from: a}", 'needs the key "type"'),
        ("{type: noop, from: [a, a]}", "takes no list"),
        ("{type: noop, from: trigger.body}", 'write "{{ trigger.body }}"'),
        ("{type: noop, from: {left: a}}", 'has no input "left"'),
        ("{type: data_join, from: {left: a}, config: {left_key: k, right_key: k}}", 'needs the input "right"'),
        ("{type: noop, after: a.true}", 'the ports are "out", "error"'),
        ("{type: noop, timeout: soon}", "a duration such as"),
        ("{type: noop, on_error: contnue}", 'did you mean "continue"?'),
        ("{type: noop, when: '{{ a }}'}", "leave out the {{ }}"),
        ("{type: noop, when: record.x}", "settings that apply to each row"),
        ("{type: data_filter, from: a, config: {condition: country > 1}}", "record.country"),
        ("{type: noop, when: data}", "needs a from"),
        ("{type: noop, when: state.since}", "does not keep"),
        ("{type: noop, when: ports}", "ports.STEP.PORT"),
        ("{type: noop, steps: {}}", "only a loop"),
        ("{type: set}", 'needs one of "values", "assignments"'),
        ("{type: set, config: {values: {x: '{{ triger }}'}}}", 'did you mean "trigger"?'),
        ("{type: set, config: {assignments: [{key: x}]}}", 'needs the setting "value" in "assignments[0]"'),
        ("{type: set, config: {assignments: [{key: 1.10, value: 1}]}}", "put it in quotes"),
        ("{type: log, config: {message: {{ a }}}}", "needs quotes"),
    ],
)
def test_a_slip_is_named_with_its_fix(problems, step, said):
    (problem,) = problems(f"steps:\n  a: {{type: noop}}\n  b: {step}\n")
    assert said in str(problem)
    assert problem.line == 3


@pytest.mark.parametrize("name", ["trigger", "ports", "record", "my-step", "2nd"])
def test_a_step_id_must_be_a_free_identifier(problems, name):
    assert "needs another id" in problems(f"steps:\n  {name}: {{type: noop}}")[0].message


def test_a_step_may_be_named_like_a_function(run_flow):
    run = run_flow("""
        steps:
          sum: {type: set, config: {values: {parts: [1, 2]}}}
        output: "{{ sum(sum.parts) }}"
    """)
    assert run.output == 3


def test_every_cycle_is_reported(problems):
    found = problems("""
        steps:
          a: {type: noop, from: b}
          b: {type: noop, after: a}
          c: {type: set, config: {values: {x: "{{ c.x }}"}}}
    """)
    assert ["waits for itself" in problem.message for problem in found] == [True, True]


def test_a_duplicate_key_names_both_lines(problems):
    (problem,) = problems("steps:\n  a: {type: noop}\n  a: {type: log}\n")
    assert (problem.line, problem.message) == (3, 'the key "a" is already given on line 2')


@pytest.mark.parametrize("text", ["", "- a", "name: x", "steps: [", "steps:\n\ta: 1", "steps: {}\n---\n", "a: \x00"])
def test_what_is_no_flow_is_refused_with_a_line(problems, text):
    assert problems(text)[0].line


def test_a_missing_file_suggests_its_neighbour(write_flow):
    path = write_flow("steps: {}", "revenue.yaml")
    with pytest.raises(levada.Invalid, match=r'did you mean "revenue\.yaml"'):
        levada.load(path.with_name("revenu.yaml"))


def test_words_and_codes_stay_text(run_flow):
    run = run_flow(
        "steps: {}\noutput: [on, NO, 12:30, 00420, 2027-01-04, 1e3, 0x10, ~, true, '1', \\{{ x }}]".replace(
            "\\{{ x }}", "'\\{{ x }}'"
        )
    )
    assert run.output == ["on", "NO", "12:30", "00420", "2027-01-04", 1000.0, 16, None, True, "1", "{{ x }}"]


def test_anchors_and_merges_share_settings(run_flow):
    run = run_flow("""
        steps:
          a: &base {type: set, config: {values: {x: 1}}}
          b: {<<: *base, label: again}
        output: "{{ b }}"
    """)
    assert run.output == {"x": 1}


def test_aliases_that_multiply_are_refused(problems):
    levels = "".join(f"  - &l{n + 1} [{', '.join([f'*l{n}'] * 10)}]\n" for n in range(9))
    assert "aliases repeat" in problems(f"steps: {{}}\noutput:\n  - &l0 x\n{levels}")[0].message


def test_a_json_flow_is_read_as_json_tools_write_it(write_flow):
    flow = {"steps": {"a": {"type": "noop", "from": "trigger"}}, "output": ["{{ a }}", "🌊 / \\ud83c"]}
    assert levada.load(write_flow(json.dumps(flow, indent="\t"), "flow.json")).run(1).output == [1, "🌊 / \\ud83c"]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "flow.yaml").write_bytes(b"\xef\xbb\xbfsteps: {}\r\noutput: |\r\n  a\r\n  b\r\n")
    assert levada.load(tmp_path / "flow.yaml").run().output == "a\nb\n"


@pytest.mark.parametrize(
    ("later", "warns"),
    [
        ("{type: noop, from: ask}", True),
        ("{type: noop, after: ask}", True),
        ("{type: noop, from: ask.approved}", False),
        ("{type: noop, when: ask.decision == 'approved'}", False),
    ],
)
def test_a_decision_that_nothing_heeds_is_warned_of(cli, write_flow, later, warns):
    done = cli("validate", write_flow(f"steps:\n  ask: {{type: human_approval}}\n  pay: {later}"))
    assert (done.returncode, '"ask.approved"' in done.stderr) == (0, warns)


def test_a_secret_reference_within_text_is_warned_of(write_flow):
    flow = levada.load(write_flow("steps: {a: {type: log, config: {message: 'Bearer secret:api'}}}"))
    assert '{{ secret("api") }}' in str(flow.checked.warnings[0])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("steps:\n  a:\n    type: noop\n    when:\n", 'empty "when"'),
        ("steps:\n\ta: {type: noop}\n", "not tabs"),
        ("steps: {a: {type: zzqx}}", "nodes list"),
        ("state: {s: {initial: '{{ run.id }}', next: 1}}\nsteps: {}", "default(state.s"),
    ],
)
def test_other_slips_are_named(problems, text, said):
    assert said in str(problems(text)[0])
