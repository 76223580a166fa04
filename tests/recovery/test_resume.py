"""Going on with a run that failed or was killed."""

import os

import pytest
from http_server import Reply
from recovery.driver import eventually
from recovery.flows import first_run, post, stored_runs

import levada
from levada.node import Data, Node
from levada.sdk.engines import current_store

pytestmark = pytest.mark.usefixtures("either_store")

REFUSED, FINE = Reply(status=400), Reply({"ok": True})
WRITTEN = []


class PassOn(Node, type="test_pass_on", effect="write"):
    def run(self, data: Data) -> Data:
        WRITTEN.append(len(data))
        return data


class LoseTrack(Node, type="test_lose_track", effect="write"):
    def run(self) -> None:
        WRITTEN.append(1)
        raise levada.Failure("the connection was lost", "outcome_unknown")


@pytest.fixture
def fail(run_flow, server):
    """Run a flow to its failure. /bad refuses the first request."""
    server.on("/bad", REFUSED, FINE)

    def fail(text):
        run = run_flow(text, {"url": server.url})
        assert run.status == "failed"
        return run

    return fail


@pytest.fixture
def mend(tmp_path):
    def mend(old, new, name="flow.yaml"):
        text = (tmp_path / name).read_text()
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new))

    return mend


def each(body, items="[1, 2, 3]", keys=""):
    return f"{{type: loop, from: '{{{{ {items} }}}}', steps: {{{body}}}, {keys}}}"


def test_a_failed_run_goes_on_from_the_failed_step(fail, server):
    run = fail(f"steps: {{a: {post('a')}, b: {post('bad', 'after: a')}, c: {post('c', 'after: b')}}}")
    resumed = levada.resume(run.id)
    assert (resumed.status, resumed.error, server.paths) == ("succeeded", None, ["/a", "/bad", "/bad", "/c"])


def test_a_failed_loop_goes_on_from_the_failed_step_of_the_failed_iteration(fail, server):
    server.on("/b2", REFUSED, FINE)
    body = f"a: {post('a{{ item }}')}, b: {post('b{{ item }}', 'after: a')}"
    run = fail(f"steps: {{each: {each(body, keys='output: 7')}}}\noutput: '{{{{ each }}}}'")
    assert levada.resume(run.id).output == [7, 7, 7]
    assert server.paths == ["/a1", "/b1", "/a2", "/b2", "/b2", "/a3", "/b3"]


def test_a_loop_that_is_killed_between_its_attempts_keeps_the_attempt_that_it_has_left(start_flow, start, server):
    server.on("/a2", Reply(status=503), FINE)
    loop = each(f"a: {post('a{{ item }}')}", keys="retry: {attempts: 2, delay: 1ms}")
    start_flow(f"steps: {{each: {loop}}}", kill_at="after PARKED each").wait()
    assert start("resume", first_run().id).wait().code == 0
    assert server.paths == ["/a1", "/a2", "/a2", "/a3"]


def test_a_wait_ends_when_it_was_to_end(start_flow, start):
    start_flow("steps: {pause: {type: wait, config: {delay_seconds: 1h}}}", kill_at="after PARKED pause").wait()
    run = first_run()
    until = current_store().history(run.id).scopes[""]["pause"].until
    start("resume", run.id).reach("PARKED pause")
    assert eventually(lambda: first_run().resumes_at).timestamp() == pytest.approx(until, abs=1e-5)


def test_a_resume_keeps_the_text_that_the_run_began_with(fail, mend, server):
    run = fail(f"steps: {{a: {post('bad')}}}")
    mend("/bad", "/other")
    assert (levada.resume(run.id).status, server.paths) == ("succeeded", ["/bad", "/bad"])


def test_latest_redoes_mended_pure_steps_and_keeps_finished_writes(fail, mend, server):
    run = fail(f"""
        steps:
          price: {{type: set, config: {{values: {{n: 1}}}}}}
          double: {{type: noop, from: "{{{{ price.n * 2 }}}}"}}
          a: {post("a", body="'{{ double }}'")}
          b: {post("bad", "after: a", "{n: '{{ double }}'}")}
    """)
    mend("n: 1", "n: 5")
    resumed = levada.resume(run.id, latest=True)
    assert (resumed.status, server.paths) == ("succeeded", ["/a", "/bad", "/bad"])
    assert server.requests[-1].json == {"n": 10}
    assert levada.get_run(run.id).version == resumed.version != run.version


def test_latest_uses_a_loops_mended_body_for_what_is_left(fail, mend, server):
    body = f"n: {{type: noop, from: '{{{{ item * 1 }}}}'}}, a: {post('a{{ n }}')}, b: {post('b{{ n }}', 'after: a')}"
    server.on("/b2", REFUSED)
    run = fail(f"steps: {{each: {each(body)}}}")
    mend("* 1", "* 10")
    assert levada.resume(run.id, latest=True).status == "succeeded"
    assert server.paths == ["/a1", "/b1", "/a2", "/b2", "/b20", "/a30", "/b30"]


def test_latest_redoes_the_whole_of_a_mended_loop_that_wrote_nothing(fail, mend):
    loop = each("n: {type: noop, from: '{{ 6 // (item - 2) }}'}", keys="output: '{{ n }}'")
    run = fail(f"steps: {{each: {loop}}}\noutput: '{{{{ each }}}}'")
    mend("item - 2", "item")
    assert levada.resume(run.id, latest=True).output == [6, 3, 2]


def test_latest_refuses_other_items_for_a_loop_that_has_written(fail, mend, server):
    server.on("/a2", REFUSED, FINE)
    run = fail(f"steps: {{each: {each('a: ' + post('a{{ item }}'))}}}")
    mend("[1, 2, 3]", "[3, 2, 1]")
    with pytest.raises(levada.Invalid, match="changes the items"):
        levada.resume(run.id, latest=True)
    assert levada.resume(run.id).status == "succeeded"


def test_latest_reaches_a_child_run(fail, mend, write_flow, server):
    write_flow(f"steps: {{a: {post('a')}, b: {post('bad', 'after: a')}}}", "child.yaml")
    run = fail("steps: {call: {type: subflow, from: trigger, config: {flow_id: child}}}")
    mend("/bad", "/good", "child.yaml")
    assert (levada.resume(run.id, latest=True).status, server.paths) == ("succeeded", ["/a", "/bad", "/good"])


PAY = f"pay: {post('pay', 'on_crash: fail')}, tell: {post('tell', 'after: pay')}"
PLACES = {
    "top": (f"steps: {{{PAY}}}", "pay"),
    "loop": (
        f"steps: {{each: {each(PAY, '[1]', 'retry: {delay: 0}, config: {continue_on_error: true}')}}}",
        "each/0/pay",
    ),
    "child": ("steps: {call: {type: subflow, from: trigger, retry: {delay: 0}, config: {flow_id: child}}}", "pay"),
}
VERDICTS = [("--repeat", ["/pay", "/pay", "/tell"]), ("--assume-done", ["/pay", "/tell"])]


@pytest.mark.parametrize(("verdict", "paths"), VERDICTS)
@pytest.mark.parametrize("place", PLACES)
def test_only_a_person_settles_a_write_of_unknown_outcome(start_flow, start, write_flow, server, place, verdict, paths):
    write_flow(PLACES["top"][0], "child.yaml")
    flow, path = PLACES[place]
    start_flow(flow, kill_at=f"before {'child: ' * (place == 'child')}ENDED {path}").wait()
    run_id = first_run().id
    assert start("resume", run_id, "--json").wait().json["error"]["code"] == "outcome_unknown"
    refused = start("resume", run_id).wait()
    assert (refused.code, "--assume-done" in refused.stderr, server.paths) == (2, True, ["/pay"])
    assert (start("resume", run_id, verdict).wait().code, server.paths) == (0, paths)


@pytest.mark.parametrize(("verdict", "paths"), VERDICTS)
def test_a_verdict_may_come_with_the_first_resume(start_flow, start, server, verdict, paths):
    start_flow(PLACES["top"][0], kill_at="before ENDED pay").wait()
    assert (start("resume", first_run().id, verdict).wait().code, server.paths) == (0, paths)


def test_a_verdict_does_not_cover_a_second_crash(start_flow, start):
    start_flow(PLACES["top"][0], kill_at="before ENDED pay").wait()
    start("resume", first_run().id, "--repeat", kill_at="before ENDED pay").wait()
    assert start("resume", first_run().id, "--json").wait().json["error"]["code"] == "outcome_unknown"


TABLE = f"""
    steps:
      rows: {{type: file_reader, config: {{path: a.csv}}}}
      count: {post("bad", body="{n: '{{ len(rows) }}'}")}
      save: {{type: file_writer, from: rows, after: count, config: {{path: b.csv}}}}
"""


def test_a_source_that_has_changed_fails_every_resume_until_it_is_put_back(fail, tmp_path):
    source = tmp_path / "a.csv"
    source.write_text("n\n1\n")
    before = source.stat()
    run = fail(TABLE)
    source.write_text("n\n1\n2\n")
    errors = [levada.resume(run.id).error for _ in range(2)]
    assert [error and (error.step, error.code) for error in errors] == [("rows", "source_changed")] * 2
    source.write_text("n\n1\n")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (levada.resume(run.id).status, (tmp_path / "b.csv").read_text()) == ("succeeded", "n\n1\n")


def test_a_source_whose_rows_failed_may_be_mended(fail, tmp_path):
    (tmp_path / "a.csv").write_text("n\n0\n")
    run = fail("""
        steps:
          rows: {type: file_reader, config: {path: a.csv}}
          part: {type: column_mapper, from: rows, config: {mappings: [{target: n, expression: 6 // record.n}]}}
        output: "{{ part }}"
    """)
    (tmp_path / "a.csv").write_text("n\n2\n3\n")
    assert levada.resume(run.id).output == [{"n": 3}, {"n": 2}]


def test_a_finished_write_is_not_repeated_for_the_sake_of_the_table_that_it_gave(fail, tmp_path):
    WRITTEN.clear()
    (tmp_path / "a.csv").write_text("n\n1\n")
    run = fail(f"""
        steps:
          rows: {{type: file_reader, config: {{path: a.csv}}}}
          write: {{type: test_pass_on, from: rows}}
          bad: {post("bad", "after: write")}
        output: "{{{{ write }}}}"
    """)
    assert (levada.resume(run.id).output, WRITTEN) == ([{"n": 1}], [1])


def test_a_table_that_a_write_was_reading_is_made_again_with_the_same_time(start_flow, start, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    flow = """
        steps:
          rows: {type: file_reader, config: {path: a.csv}}
          dated: {type: column_mapper, from: rows, config: {mappings: [{target: at, expression: now()}]}}
          save: {type: file_writer, from: dated, config: {path: b.csv}}
    """
    start_flow(flow, kill_at="after REPLACED b.csv").wait()
    first = (tmp_path / "b.csv").read_text()
    assert "REPLACED b.csv" in start("resume", first_run().id).wait().events
    assert (tmp_path / "b.csv").read_text() == first


def test_a_run_that_fails_as_it_is_resumed_leaves_no_child_open(start_flow, start, write_flow):
    write_flow("steps: {pause: {type: wait, config: {delay_seconds: 1h}}}", "child.yaml")
    flow = "steps: {call: {type: subflow, config: {flow_id: child}}, other: {type: wait, config: {delay_seconds: 1h}}}"
    start_flow(flow, kill_at="after child: PARKED pause").wait()
    write_flow("steps: {stop: {type: stop_and_error, config: {error_message: no}}}")
    start("resume", first_run().id, "--latest").wait()
    assert [run.status for run in stored_runs()] == ["failed", "cancelled"]


@pytest.mark.parametrize(
    ("between", "point"),
    [
        ("{type: noop, from: count}", "after STARTED swap"),
        ("{type: merge, from: [rows, count]}", "after REPLACED a.csv"),
    ],
    ids=["made again first", "spooled by another step"],
)
def test_a_table_outlasts_a_kill_and_the_write_that_replaces_its_source(start_flow, start, tmp_path, between, point):
    (tmp_path / "a.csv").write_text("n\n1\n2\n")
    flow = """
        steps:
          rows: {type: file_reader, config: {path: a.csv}}
          count: {type: set, config: {values: {n: "{{ len(rows) }}"}}}
          between: BETWEEN
          swap: {type: file_writer, from: count, after: between, config: {path: a.csv}}
          copy: {type: file_writer, from: rows, after: swap, config: {path: b.csv}}
    """
    start_flow(flow.replace("BETWEEN", between), kill_at=point).wait()
    assert start("resume", first_run().id).wait().code == 0
    assert [(tmp_path / name).read_text() for name in ("a.csv", "b.csv")] == ["n\n2\n", "n\n1\n2\n"]


def test_latest_gives_a_failed_child_its_mended_input(fail, mend, write_flow, server):
    last = post("{{ path }}", "after: a")
    write_flow(
        f"steps: {{path: {{type: noop, from: '{{{{ trigger.to }}}}'}}, a: {post('a')}, b: {last}}}", "child.yaml"
    )
    run = fail("""
        steps:
          given: {type: set, config: {values: {url: "{{ trigger.url }}", to: bad}}}
          call: {type: subflow, from: given, config: {flow_id: child}}
    """)
    mend("to: bad", "to: good")
    assert (levada.resume(run.id, latest=True).status, server.paths) == ("succeeded", ["/a", "/bad", "/good"])


def test_latest_refuses_other_items_that_come_through_default(fail, mend, server):
    server.on("/a2", REFUSED, FINE)
    loop = each("a: " + post("a{{ item }}"), "default(ids, [])")
    run = fail(f"steps: {{ids: {{type: noop, from: '{{{{ [1, 2] }}}}'}}, each: {loop}}}")
    mend("[1, 2]", "[2, 1]")
    with pytest.raises(levada.Invalid, match="changes the items"):
        levada.resume(run.id, latest=True)


def test_a_write_of_unknown_outcome_is_not_repeated_because_another_step_failed_first(fail):
    WRITTEN.clear()
    run = fail("steps: {write: {type: test_lose_track}, bad: {type: noop, from: '{{ 1 / 0 }}'}}")
    assert (run.error.step, WRITTEN) == ("bad", [1])
    assert (levada.resume(run.id).error.code, WRITTEN) == ("outcome_unknown", [1])
