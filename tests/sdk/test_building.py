import asyncio
import sys
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest

import levada
from levada import Bulker, Extractor, Filter, Flow, Invalid, Loader, Transformer, nodes, step
from levada.node import node
from levada.testing import run_flow

ROWS = [{"n": 1}, {"n": 2}, {"n": 3}]


def output(flow, input=None):
    return flow.run(input).raise_for_status().output


def double(number):
    return number * 2


def explode(_):
    raise KeyError("fuse")


def test_the_first_step_takes_the_trigger_and_the_last_gives_the_output():
    assert output(Flow(nodes.sort(by=["-n"]) >> nodes.limit(count=1)), ROWS) == [{"n": 3}]


def test_ids_come_from_types_and_functions_and_avoid_given_ones():
    flow = Flow(nodes.noop() >> double >> nodes.noop() >> nodes.noop("noop") >> (lambda value: value))

    assert list(flow.run(1).steps) == ["noop_2", "double", "noop_3", "noop", "function"]


def test_a_list_fans_out_and_in():
    flow = Flow(nodes.noop() >> [step(double, "a") >> step(double, "b"), step(double, "c")] >> nodes.merge("both"))

    assert flow.checked.graph.steps["both"].keys.source == ["b", "c"]


def test_a_fan_out_has_no_output_of_its_own():
    assert output(Flow(nodes.noop() >> [nodes.noop(), nodes.noop()]), 1) is None


def test_a_mapping_feeds_named_inputs():
    sides = {"left": "{{ trigger.a }}", "right": "{{ trigger.b }}" >> nodes.noop()}
    flow = Flow(sides >> nodes.data_join(left_key="n", right_key="n"))

    assert output(flow, {"a": ROWS, "b": [{"n": 2, "name": "two"}]}) == [{"n": 2, "name": "two"}]


def test_a_chain_goes_on_from_a_port():
    check = nodes.conditional_branch(
        conditions=[{"field": lambda data: data, "operator": "NUMBER_IS_EQUAL_TO", "value": 1}]
    )
    flow = Flow(check["true"] >> nodes.noop("one"), check["false"] >> nodes.noop("other"))

    assert flow.run(1).steps == {"conditional_branch": "succeeded", "one": "succeeded", "other": "skipped"}


def test_steps_behind_an_error_port_are_not_the_output():
    work = step(double)

    assert output(Flow(work, work["error"] >> nodes.noop() >> nodes.noop()), 4) == 8


def test_step_keys_do_not_clash_with_settings():
    first = nodes.noop("first")
    fetch = nodes.http_fetch("fetch", url="http://127.0.0.1:1", timeout=timedelta(seconds=5))
    flow = Flow(fetch.options(timeout="1m", retry={"attempts": 2}, after=first, when=lambda trigger: trigger))
    checked = flow.checked.graph.steps["fetch"]

    assert (checked.settings.timeout, checked.keys.timeout, checked.keys.retry.attempts) == (5, 60, 2)
    assert flow.run(False).steps == {"first": "succeeded", "fetch": "skipped"}


def test_a_body_starts_from_its_item_and_sees_the_steps_outside():
    rate = "{{ trigger.rate }}" >> nodes.noop("rate")
    body = nodes.noop() >> nodes.set(values={"price": lambda item, rate: item["n"] * rate})
    flow = Flow(rate, "{{ trigger.rows }}" >> nodes.loop().options(steps=body))

    assert output(flow, {"rate": 10, "rows": ROWS[:2]}) == [{"price": 10}, {"price": 20}]


def test_a_step_in_a_value_stands_for_its_output():
    large = nodes.data_filter(condition="record.n > 2")

    assert output(Flow(output={"large": large, "small": large["unmatched"]}), ROWS) == {
        "large": ROWS[2:],
        "small": ROWS[:2],
    }


def test_on_failure_gets_the_error():
    seen = []
    run = Flow(explode, on_failure=lambda error: seen.append(error["step"])).run()

    assert (run.status, seen) == ("failed", ["explode"])


def test_input_and_tests_are_as_in_a_file():
    flow = Flow("{{ trigger.n }}" >> step(double), input={"type": "object", "properties": {"n": {"default": 4}}})

    assert output(flow, {}) == 8
    assert run_flow(flow, {}, mock={"double": 1}).output == 1


def test_unnamed_flows_share_state_only_if_they_say_the_same():
    def counter(by):
        return Flow(state={"n": {"initial": 0, "next": lambda state: state["n"] + by}}, output="{{ state.n }}")

    assert [output(counter(by)) for by in (1, 1, 5, 1, 5)] == [0, 1, 0, 2, 5]


def test_every_problem_is_placed_at_the_line_that_made_its_step():
    line = sys._getframe().f_lineno
    first = nodes.limit(cuont=1)
    second = nodes.data_filter(condition=lambda recrod: True)
    with pytest.raises(Invalid) as raised:
        Flow(first >> second, concurrency=0)

    places = [(Path(problem.file).name, problem.line - line, problem.step) for problem in raised.value.problems]
    assert places == [(Path(__file__).name, *place) for place in [(1, "limit"), (2, "data_filter"), (4, None)]]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda: [nodes.noop("a"), nodes.noop("a")], 'two steps have the id "a"'),
        (lambda: nodes.noop() >> nodes.noop, r"call it: nodes.noop\(...\)"),
        (lambda: nodes.noop() >> 5, "a Python int cannot be a step"),
        (lambda: nodes.noop() >> Loader, r"write Loader\(\)"),
        (lambda: nodes.noop() >> "trigger", "can only start a chain"),
        (lambda: nodes.noop() >> double >> double, "waits for itself"),
        (lambda: nodes.noop()["nope"] >> double, 'the port "nope"'),
        (lambda: nodes.noop().options(retyr={}), 'did you mean "retry"'),
        (lambda: nodes.limit(count=lambda *names: 1), "cannot be given by name"),
    ],
)
def test_a_slip_is_refused(parts, message):
    with pytest.raises(Invalid, match=message):
        Flow(parts())


def test_a_function_that_raises_shows_the_users_frame_and_none_of_ours():
    error = Flow(nodes.data_filter(condition=lambda record: record["m"])).run(ROWS).error

    assert (error.step, "KeyError: 'm'" in error.message) == ("data_filter", True)
    assert [line.split(",")[0].strip() for line in error.message.split("\n")[1:]] == ["test_building.py"]


def test_a_long_chain_needs_no_stack():
    chain = nodes.noop()
    for _ in range(1200):
        chain >>= nodes.noop()

    assert output(Flow(chain), 7) == 7


def test_item_streams_fan_out():
    singles, bulks = [], []

    class Numbers(Extractor):
        def extract(self):
            yield from range(5)

    class Double(Transformer):
        def transform(self, item):
            return item * 2

    class Big(Filter):
        def filter(self, item):
            return item > 4

    class Save(Loader):
        def __init__(self, into):
            self.load = into.append

    doubled = Numbers(bucket_size=2) >> Double(run_in_main_process=False)
    output(Flow(doubled >> [Big() >> Save(singles), Bulker(3) >> Save(bulks)]))

    assert (singles, bulks) == ([6, 8], [[0, 2, 4], [6, 8]])


def test_a_stream_that_nothing_loads_is_not_kept_as_the_output():
    class Things(Extractor):
        def extract(self):
            yield object()

    assert output(Flow(Things())) is None


def test_a_chain_that_is_thrown_away_is_refused():
    first, second = step(double), step(double)

    with pytest.raises(TypeError, match="by itself it does nothing"):
        first >> second
    with pytest.raises(TypeError, match="by itself it does nothing"):
        [first] >> second


def test_a_step_does_not_run_again_for_being_named_without_its_options():
    second = step(double)

    with pytest.raises(Invalid, match="with and without its options"):
        Flow(step(double) >> second.options(retry={"attempts": 2}), output=second)


@pytest.mark.parametrize("original_is_inside", [True, False])
def test_a_step_is_not_both_with_and_without_its_options_across_a_loop(original_is_inside):
    original = step(double)
    changed = original.options(retry={"attempts": 2})
    outside, inside = (changed, original) if original_is_inside else (original, changed)

    with pytest.raises(Invalid, match="with and without its options"):
        Flow(outside >> nodes.loop().options(steps=inside))


def test_an_empty_list_does_not_hand_the_trigger_to_the_next_step():
    with pytest.raises(Invalid, match="is empty"):
        Flow(step(double) >> [] >> double)


def test_a_step_cannot_be_formatted_into_text():
    with pytest.raises(TypeError, match="template"):
        nodes.file_writer(path=f"{step(double)['out']}.csv")


def test_a_function_or_an_object_that_is_a_step_stands_for_its_result_in_the_output():
    class Drop(Loader):
        def load(self, item):
            pass

    drop = Drop()

    assert output(Flow(nodes.noop() >> double >> drop, output=[double, {"n": drop}]), [1]) == [
        [1, 1],
        {"n": {"rows": 2}},
    ]


def test_nodes_of_your_own_chain_with_each_other():
    @node(effect="pure")
    def raised(number: int, *, by: int) -> int:
        return number + by

    last = raised(by=10)

    assert output(Flow(raised(by=1) >> last, output={"sum": last}), 100) == {"sum": 111}


@pytest.mark.parametrize(
    ("part", "advice"),
    [
        ("revenue.yaml", "call levada.load"),
        (nodes.sql_transform(query=lambda trigger: "FROM input"), "as SQL text, not a function"),
        (nodes.python_function(import_path=double), 'itself as "code"'),
    ],
)
def test_a_slip_is_told_what_to_write(part, advice):
    with pytest.raises(Invalid, match=advice):
        Flow(part)


def test_an_input_may_hold_what_a_function_may_return():
    @dataclass
    class Order:
        file: Path
        sizes: range

    echo = Flow(nodes.noop())

    assert output(echo, (Order(Path("a.csv"), range(2)),)) == [{"file": "a.csv", "sizes": [0, 1]}]
    with pytest.raises(Invalid, match=r"its value.*sizes.* is a Python set"):
        echo.run(Order(Path(), {1}))


def test_a_run_stands_for_its_id_and_a_function_for_a_node():
    run = Flow(step(double)).run(2)

    assert levada.get_run(run).output == levada.resume(run).output == 4
    assert levada.run_node(double, {"pure": True}, 2).outputs == {"out": 4}


def test_a_step_may_be_the_condition_of_another():
    flow = Flow(step(double).options(when=step(lambda number: number > 1)))

    assert [output(flow, number) for number in (1, 2)] == [None, 4]


def test_a_branch_that_is_wired_without_a_port_is_warned_of_at_its_line():
    with pytest.warns(UserWarning, match="true") as caught:
        Flow(nodes.conditional_branch(condition="data > 5") >> double)

    assert caught[0].filename == __file__


def test_a_task_group_fails_with_the_error_of_its_task():
    async def task():
        raise KeyError("fuse")

    async def together(_):
        async with asyncio.TaskGroup() as group:
            group.create_task(task())

    assert Flow(step(together)).run().error.message.startswith("KeyError: 'fuse'\n  test_building.py")
