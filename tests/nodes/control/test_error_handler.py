import levada

FLOW = """
    steps:
      stock: {type: stop_and_error, when: trigger, config: {error_message: none left, error_code: EMPTY}}
      handle: {type: error_handler, from: stock.error, config: CONFIG}
    output: "{{ handle }}"
"""


def test_by_default_the_run_goes_on_with_the_error(run_flow):
    run = run_flow(FLOW.replace("CONFIG", "{}"), True)
    assert (run.status, run.output["message"]) == ("succeeded", "none left")


def test_it_is_skipped_when_nothing_fails(run_flow):
    assert run_flow(FLOW.replace("CONFIG", "{}"), False).steps["handle"] == "skipped"


def test_a_fallback_sees_the_error(run_flow):
    config = '{strategy: fallback, fallback_value: {why: "{{ data.code }}"}}'
    assert run_flow(FLOW.replace("CONFIG", config), True).output == {"why": "EMPTY"}


def test_a_fallback_must_be_given_but_may_be_null():
    assert "fallback_value" in levada.run_node("error_handler", {"strategy": "fallback"}, {}).error
    assert levada.run_node("error_handler", {"strategy": "fallback", "fallback_value": None}, {}).outputs == {
        "out": None
    }


def test_a_fallback_value_is_not_ignored_for_want_of_a_strategy():
    assert "strategy: fallback" in levada.run_node("error_handler", {"fallback_value": 1}, {}).error


def test_raise_keeps_the_code_and_names_the_step(run_flow):
    error = run_flow(FLOW.replace("CONFIG", "{strategy: raise}"), True).error
    assert (error.step, error.code, error.message) == ("handle", "EMPTY", 'step "stock" failed: none left')
