import pytest

import levada
from levada.data import items


def test_nested_loops_see_the_outside_and_an_empty_one_is_data(run_flow):
    run = run_flow(
        """
        steps:
          unit: {type: set, config: {values: {name: kg}}}
          crates:
            type: loop
            from: trigger
            config: {item_variable: crate}
            steps:
              weights:
                type: loop
                from: "{{ crate.weights }}"
                steps:
                  text: {type: set, config: {values: {x: "{{ crate.id }}{{ index }}:{{ item }}{{ unit.name }}"}}}
                output: "{{ text.x }}"
            output: "{{ weights }}"
          done: {type: noop, from: crates}
        output: "{{ done }}"
        """,
        [{"id": "a", "weights": [5, 6]}, {"id": "b", "weights": []}],
    )
    assert run.output == [["a0:5kg", "a1:6kg"], []]


def test_a_body_that_names_a_skipped_step_is_skipped_but_the_loop_is_not(run_flow):
    flow = """
        steps:
          never: {type: noop, when: false}
          each: {type: loop, from: trigger, steps: {x: {type: noop, from: never}}, output: "{{ x }}"}
        output: "{{ each }}"
    """
    assert run_flow(flow, [1, 2]).output == [None, None]


def test_items_overlap_up_to_the_concurrency_and_keep_their_order(run_flow, events):
    flow = """
        steps:
          each:
            type: loop
            from: trigger
            config: {concurrency: 2}
            steps: {nap: {type: probe, config: {name: "{{ index }}", seconds: "{{ item }}"}}}
            output: "{{ index }}"
        output: "{{ each }}"
    """
    assert run_flow(flow, [0.3, 0.01, 0.01]).output == [0, 1, 2]
    assert events == ["start 0", "start 1", "end 1", "start 2", "end 2", "end 0"]


FLAKY = """
    steps:
      each:
        type: loop
        from: trigger
        %s
        steps: {post: {type: probe, config: {name: "{{ item }}", writes: true, fail_times: "{{ int(item == 'b') }}"}}}
        output: "{{ item }}"
    output: {out: "{{ each }}", failed: "{{ ports.each.failed }}", summary: "{{ ports.each.summary }}"}
"""


def test_a_failed_item_fails_the_loop_and_is_named(run_flow, events):
    run = run_flow(FLAKY % "", ["a", "b", "c"])
    assert run.error == levada.RunError("each", "upstream_error", 'item 1, step "post": b broke')
    assert "start c" not in events


def test_continue_on_error_reports_what_failed(run_flow, events):
    output = run_flow(FLAKY % "config: {continue_on_error: true}", ["a", "b", "c"]).output
    assert (output["out"], output["summary"]) == (["a", None, "c"], {"total": 3, "failed": 1})
    assert [(row["index"], row["item"], row["error"]["step"]) for row in output["failed"]] == [(1, "b", "post")]


def test_a_retry_of_the_loop_goes_on_from_the_failed_item(run_flow, events):
    assert run_flow(FLAKY % "retry: {delay: 0}", ["a", "b", "c"]).output["out"] == ["a", "b", "c"]
    assert [event for event in events if "start" in event] == ["start a", "start b", "start b", "start c"]


def test_when_an_item_fails_the_writes_of_others_finish_and_nothing_starts(run_flow, events):
    flow = """
        steps:
          each:
            type: loop
            from: trigger
            config: {concurrency: 2}
            steps:
              post:
                type: probe
                config: {name: "{{ index }}", seconds: "{{ item }}", writes: true, fail_times: "{{ index }}"}
              next: {type: probe, after: post, config: {name: next}}
    """
    assert run_flow(flow, [0.2, 0.01, 0]).status == "failed"
    assert events == ["start 0", "start 1", "end 0"]


def test_until_sees_the_last_result(run_flow):
    flow = """
        steps:
          poll:
            type: loop
            config: {until: item.n >= 3, max_iterations: "{{ trigger }}"}
            steps: {next: {type: set, config: {values: {n: "{{ default(item.n, 0) + 1 }}"}}}}
            output: "{{ next }}"
        output: "{{ [each.n for each in poll] }}"
    """
    assert run_flow(flow, 3).output == [1, 2, 3]
    assert run_flow(flow, 2).error.code == "limit_exceeded"


def test_time_moves_on_for_until():
    until = "now() > run.started_at and index >= 2"
    assert levada.run_node("loop", {"body_expression": "index", "until": until}).outputs["out"] == [0, 1]


def test_too_many_items_fail_before_any_runs():
    assert "3 items" in levada.run_node("loop", {"body_expression": "1 / 0", "max_iterations": 2}, [1, 2, 3]).error


@pytest.mark.parametrize("given", [5, "abc"])
def test_what_is_no_list_is_refused(given):
    assert "needs a list" in levada.run_node("loop", {"body_expression": "item"}, given).error


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("from: trigger", '"steps" or'),
        ("config: {body_expression: item}", '"from", or'),
        ("from: trigger, steps: {}, config: {item_variable: trigger}", "taken"),
        ("from: trigger, steps: {x: {type: noop, from: each}}", "waits for itself"),
        ("from: trigger, steps: " + "{x: {type: loop, from: item, steps: " * 8 + "{}" + "}}" * 8, "more than 8 deep"),
    ],
)
def test_a_loop_that_cannot_work_is_refused_before_it_runs(run_flow, keys, said):
    with pytest.raises(levada.Invalid, match=said):
        run_flow(f"steps:\n  each: {{type: loop, {keys}}}")


@pytest.mark.parametrize("concurrency", [1, 7])
def test_a_table_is_streamed_and_long_results_stay_on_disk(run_flow, tmp_path, monkeypatch, concurrency):
    monkeypatch.setattr(items, "MOST_ITEMS_IN_MEMORY", 100)
    (tmp_path / "a.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(4500)))
    run = run_flow(f"""
        steps:
          rows: {{type: file_reader, config: {{path: a.csv}}}}
          each:
            type: loop
            from: rows
            config: {{concurrency: {concurrency}}}
            steps: {{twice: {{type: set, config: {{values: {{m: "{{{{ item.n * 2 }}}}"}}}}}}}}
            output: "{{{{ twice }}}}"
          save: {{type: file_writer, from: each, config: {{path: b.csv}}}}
        output: {{all: "{{{{ each }}}}", last: "{{{{ each[-1].m }}}}", some: "{{{{ each[99:102] }}}}"}}
    """)
    assert (tmp_path / "b.csv").read_text() == "m\n" + "".join(f"{n * 2}\n" for n in range(4500))
    assert (run.output["last"], run.output["some"]) == (8998, [{"m": 198}, {"m": 200}, {"m": 202}])
    assert isinstance(run.output["all"], items.Items)
    assert levada.get_run(run.id).output["all"] == [{"m": n * 2} for n in range(4500)]


def test_a_table_that_enters_a_body_is_the_same_for_every_item(run_flow, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n2\n")
    flow = """
        steps:
          rows: {type: file_reader, config: {path: a.csv}}
          each:
            type: loop
            from: trigger
            steps:
              some: {type: data_filter, from: rows, config: {condition: record.n >= item}}
              save: {type: file_writer, from: some, config: {path: a.csv}}
            output: "{{ some }}"
        output: "{{ each }}"
    """
    assert run_flow(flow, [2, 1]).output == [[{"n": 2}], [{"n": 1}, {"n": 2}]]
