def test_it_fails_the_run_with_the_fields_of_its_input(run_flow):
    flow = """
        steps:
          halt: {type: stop_and_error, from: trigger, config: {error_message: "{{sku}} is sold out"}}
    """
    error = run_flow(flow, {"sku": "B-2"}).error
    assert (error.step, error.code, error.message) == ("halt", "WORKFLOW_STOPPED", "B-2 is sold out")


def test_it_is_not_retried(run_flow):
    run = run_flow("""
        steps:
          halt: {type: stop_and_error, config: {error_code: CLOSED}, retry: {attempts: 4, delay: 1ms}}
          seen: {type: noop, from: halt.error}
        output: ["{{ seen.code }}", "{{ seen.attempts }}"]
    """)
    assert run.output == ["CLOSED", 1]
