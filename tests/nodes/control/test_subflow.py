import pytest

import levada


@pytest.fixture
def call(run_flow, write_flow):
    def call(child, input=None, config="", keys=""):
        write_flow(child, "child.yaml")
        step = f"{{type: subflow, from: trigger, config: {{flow_id: child, {config}}}, {keys}}}"
        return run_flow(f"steps:\n  call: {step}\noutput: '{{{{ call }}}}'", input)

    return call


def test_a_table_goes_in_and_comes_back(call):
    child = "steps: {first: {type: limit, from: trigger, config: {count: 1}}}\noutput: '{{ first }}'"
    assert call(child, levada.Table.from_records([{"n": 1}, {"n": 2}])).output == [{"n": 1}]


def test_a_childs_failure_is_the_steps(call, events):
    error = call("steps: {bad: {type: probe, config: {name: it, fail_times: 1, code: auth}}}").error
    assert (error.step, error.code) == ("call", "auth")
    assert 'step "bad" failed: it broke' in error.message


def test_a_retry_goes_on_with_the_same_child(call, events):
    child = """
        steps:
          a: {type: probe, config: {name: a, writes: true}}
          b: {type: probe, after: a, config: {name: b, fail_times: 1}}
    """
    assert call(child, keys="retry: {delay: 0}").status == "succeeded"
    assert (events.count("start a"), events.count("start b")) == (1, 2)


def test_a_timeout_stops_the_child(call, events):
    run = call("steps: {a: {type: probe, config: {name: a, seconds: 30, blocks: true}}}", config="timeout_seconds: 0.2")
    assert (run.error.code, events[-1]) == ("timeout", "left thread a")


def test_a_child_that_is_not_awaited_still_runs(call, events):
    run = call("steps: {a: {type: probe, config: {seconds: 0.05}}}", config="wait_for_completion: false")
    assert levada.get_run(run.output["run_id"]).status == "succeeded"


def test_secrets_can_be_denied(call, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_API", "made-up-value")
    child = "steps: {}\noutput: \"{{ len(secret('api')) }}\""
    assert call(child).output == 13
    assert call(child, config="pass_secrets: false").error.code == "missing_secret"


def test_a_version_that_has_run_can_be_pinned(call, write_flow):
    version = levada.load(write_flow("steps: {}\noutput: old", "child.yaml")).run().version
    assert call("steps: {}\noutput: new", config=f"flow_version: '{version}'").output == "old"


def test_an_approval_in_a_child_parks_the_parent(call):
    run = call("steps: {ask: {type: human_approval}}\noutput: '{{ ask.decision }}'")
    (question,) = run.questions
    assert (run.status, levada.get_run(run.id).questions) == ("waiting", [question])
    levada.approve(question.run_id, question.step)
    resumed = levada.resume(question.run_id)
    assert (resumed.id, resumed.output) == (run.id, "approved")


def test_a_flow_that_calls_itself_for_ever_is_stopped(call):
    assert (
        call("concurrency: 1\nsteps: {again: {type: subflow, config: {flow_id: child}}}").error.code == "limit_exceeded"
    )


def test_a_broken_child_is_shown_with_its_line(call):
    assert "child.yaml:1:" in call("steps: {a: {type: nop}}").error.message
