import asyncio

import levada


def test_independent_steps_overlap_and_a_slow_one_delays_only_its_successors(run_flow, events):
    run_flow("""
        steps:
          last: {type: probe, after: [slow, second], config: {name: last}}
          slow: {type: probe, config: {name: slow, seconds: 0.2}}
          second: {type: probe, after: first, config: {name: second}}
          first: {type: probe, config: {name: first}}
    """).raise_for_status()
    assert events.index("start slow") < events.index("end second") < events.index("end slow")
    assert events[-2:] == ["start last", "end last"]


def test_a_skip_spreads_along_edges_and_names_but_not_through_default(run_flow):
    run = run_flow("""
        steps:
          never: {type: set, when: false, config: {values: {x: 1}}}
          fed: {type: noop, from: never}
          later: {type: noop, after: fed}
          naming: {type: set, config: {values: {x: "{{ never.x }}"}}}
          covered: {type: set, config: {values: {x: "{{ default(never.x, 2) }}", there: "{{ exists(ports.fed.out) }}"}}}
        output: {dead: "{{ never.x }}", text: "a{{ never.x }}b", live: "{{ covered }}"}
    """)
    assert run.steps == dict.fromkeys(["never", "fed", "later", "naming"], "skipped") | {"covered": "succeeded"}
    assert run.output == {"dead": None, "text": "ab", "live": {"x": 2, "there": False}}


def test_null_and_an_empty_list_are_data(run_flow):
    flow = "steps: {a: {type: noop, from: trigger}, b: {type: noop, from: a}}"
    assert [run_flow(flow, given).steps["b"] for given in (None, [])] == ["succeeded"] * 2


def test_a_failure_cancels_reads_lets_a_write_finish_and_starts_nothing(run_flow, events):
    run = run_flow("""
        steps:
          read: {type: probe, config: {name: read, seconds: 30, blocks: true}}
          write: {type: probe, config: {name: write, seconds: 0.3, writes: true}}
          next: {type: probe, after: write, config: {name: next}}
          bad: {type: probe, config: {name: bad, seconds: 0.1, fail_times: 1}}
    """)
    assert run.error == levada.RunError("bad", "upstream_error", "bad broke")
    assert run.steps == {"read": "cancelled", "write": "succeeded", "next": "pending", "bad": "failed"}
    assert {"left thread read", "end write"} <= set(events)
    assert not {"end read", "start next"} & set(events)


def test_a_wired_error_port_handles_the_failure(run_flow, events):
    run = run_flow("""
        steps:
          bad: {type: probe, config: {name: bad, fail_times: 9}, retry: {attempts: 2, delay: 0}}
          fine: {type: noop, from: bad}
          caught: {type: noop, from: bad.error}
        output: "{{ caught }}"
    """)
    assert run.steps == {"bad": "failed", "fine": "skipped", "caught": "succeeded"}
    assert run.output == {
        "step": "bad",
        "code": "upstream_error",
        "message": "bad broke",
        "attempts": 2,
        "output": {"partial": True},
    }


def test_on_error_continue_gives_null(run_flow, events):
    run = run_flow("""
        steps:
          bad: {type: probe, config: {fail_times: 1}, on_error: continue}
          next: {type: set, from: bad, config: {values: {got: "{{ data }}"}}}
        output: "{{ next }}"
    """)
    assert (run.status, run.steps["bad"], run.output) == ("succeeded", "failed", {"got": None})


def test_retries_go_on_until_one_succeeds(run_flow, events):
    run = run_flow("steps: {a: {type: probe, config: {name: a, fail_times: 2}, retry: {attempts: 3, delay: 1ms}}}")
    assert (run.status, events) == ("succeeded", ["start a"] * 3 + ["end a"])


def test_what_cannot_change_is_not_retried(run_flow, events):
    run_flow("steps: {a: {type: probe, config: {name: a, fail_times: 9, code: invalid_config}, retry: {attempts: 3}}}")
    assert events == ["start a"]


def test_a_timeout_stops_blocking_work(run_flow, events):
    run = run_flow("steps: {a: {type: probe, config: {name: a, seconds: 30, blocks: true}, timeout: 100ms}}")
    assert (run.error.code, events) == ("timeout", ["start a", "left thread a"])


def test_each_attempt_has_its_own_timeout(run_flow, events):
    run = run_flow("steps: {a: {type: probe, config: {name: a, seconds: 30}, retry: {timeout: 20ms, delay: 0}}}")
    assert (run.error.code, events) == ("timeout", ["start a"] * 3)


def test_a_run_that_times_out_fails_outside_any_step(run_flow, events):
    run = run_flow("timeout: 50ms\nsteps: {a: {type: probe, config: {seconds: 30}}, b: {type: noop}}")
    assert (run.error.step, run.error.code, run.steps["a"]) == (None, "timeout", "cancelled")


def test_a_fault_in_the_output_fails_outside_any_step(run_flow):
    run = run_flow("steps: {}\noutput: '{{ trigger.emial }}'", {"email": "x"})
    assert run.error.step is None
    assert "email" in run.error.message


def test_cancelling_the_caller_cancels_the_run(write_flow, events, cli):
    flow = levada.load(
        write_flow("steps: {a: {type: probe, config: {seconds: 30}}, b: {type: probe, config: {seconds: 30}}}")
    )

    async def give_up():
        task = asyncio.create_task(flow.arun())
        while len(events) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(give_up())
    assert "cancelled" in cli("runs", "list").stdout


def test_run_works_inside_a_running_event_loop(run_flow):
    async def notebook_cell():
        return run_flow("steps: {}\noutput: 1")

    assert asyncio.run(notebook_cell()).output == 1


def test_the_key_differs_by_step_and_by_run(run_flow):
    flow = """
        steps:
          a: {type: set, config: {values: {key: "{{ run.key }}"}}}
          b: {type: set, config: {values: {key: "{{ run.key }}"}}}
        output: ["{{ a.key }}", "{{ b.key }}"]
    """
    assert len({*run_flow(flow).output, *run_flow(flow).output}) == 4


def test_an_exception_in_a_node_names_its_own_line(run_flow):
    class Broken(levada.node.Node, type="test_broken"):
        def run(self):
            return {}["key"]

    error = run_flow("steps: {a: {type: test_broken}}").error
    assert error.code == "node_error"
    assert error.message.startswith("KeyError: 'key' (in test_scheduling.py, line ")


def test_a_result_that_is_no_value_fails_its_step(run_flow):
    class Odd(levada.node.Node, type="test_odd"):
        def run(self):
            return {"a": object()}

    run = run_flow("steps: {a: {type: test_odd}, b: {type: noop, from: a}}")
    assert run.steps == {"a": "failed", "b": "pending"}
    assert "a Python object cannot be kept" in run.error.message


def test_a_timeout_stops_a_long_expression(run_flow):
    slow = "{{ len([1 for a in range(3000) for b in range(3000)]) }}"
    assert (
        run_flow(f"steps: {{a: {{type: log, timeout: 20ms, config: {{message: '{slow}'}}}}}}").error.code == "timeout"
    )
