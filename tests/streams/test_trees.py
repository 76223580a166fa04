"""A tree starts, fails and restarts as one."""

import os

import pytest

import levada
from levada.testing import flow_tests

CHAIN = {
    "n": ("extractor", None, "numbers"),
    "check": ("transformer", "n", "fussy"),
    "save": ("loader", "check", "save"),
}
COUNTING = """
class Counting(Extractor):
    def extract(self):
        record("starts", self.last_checkpoint)
        for n in range(self.last_checkpoint or 0, 300):
            yield n
            self.checkpoint(n + 1)
def is_first_time():
    marker = Path(__file__).with_name("marker")
    return not marker.exists() and not marker.touch()
"""


def test_an_error_names_the_step_the_item_and_the_users_line(stream, place):
    run = stream(CHAIN | {"check": ("transformer", "n", "fussy", place)})

    assert run.error.step == "check"
    assert run.error.message.startswith("item 7 (7): ValueError: not seven\n  parts.py, line")
    assert run.error.message.count("\n") == 1
    assert run.steps == {"n": "cancelled", "check": "failed", "save": "cancelled"}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (("transformer", "trigger", "fussy", {"input_key": "nme"}), 'no key "nme", which input_key names; did you'),
        (("debulker", "trigger"), "not dict"),
        (("transformer", "{{ 5 }}", "fussy"), "must be a stream, a table, a list or one record"),
        (("transformer", "trigger", "lock"), "item 0 (<unlocked"),
        (("transformer", "trigger", "lock", {"workers": 2}), "lock"),
        (("transformer", "trigger", "crash", {"workers": 2}), "worker process"),
        (("transformer", "trigger", "leave"), "SystemExit"),
        (("transformer", "trigger", "Loader"), 'a class with the method "transform"'),
        (("extractor", None, "nothing"), "not NoneType"),
    ],
)
def test_bad_input_is_explained(stream, step, message):
    code = """
    def lock(item): return threading.Lock()
    def crash(item): os._exit(3)
    def leave(item): raise SystemExit(1)
    def nothing(): pass
    """
    error = stream({"bad": step}, code, [{"name": "a"}], output="{{ bad }}").error

    assert error.step == "bad"
    assert message in error.message


def test_all_that_started_is_finalized_after_a_failure(stream, place, recorded):
    code = """
    def opened():
        try: yield from itertools.count()
        finally: record("ends", "source")
    class Save(Loader):
        def load(self, item): pass
        def finalize(self): record("ends", "save")
    """
    stream(CHAIN | {"n": ("extractor", None, "opened", place), "save": ("loader", "check", "Save", place)}, code)

    assert recorded("ends") == ["source", "save"]


def test_a_failure_leaves_by_the_error_port_of_the_step_that_raised(stream):
    steps = CHAIN | {"told": ("noop", "check.error"), "later": ("noop", "save")}

    run = stream(steps, output="{{ told.step }}")

    assert (run.output, run.steps["later"]) == ("check", "skipped")


def test_a_member_waits_for_other_steps_and_may_be_skipped(stream, recorded):
    steps = {
        "n": ("extractor", None, "numbers"),
        "size": ("set", None, None, {"values": {"n": 6}}),
        "bulks": ("bulker", "n", None, {"size": "{{ size.n }}"}),
        "check": ("transformer", "n", "fussy", {}, {"when": "size.n > 100"}),
        "save": ("loader", "check", "save"),
    }

    run = stream(steps, output="{{ [len(bulk) for bulk in bulks] }}")

    assert (run.output, run.steps["save"], recorded()) == ([6, 4], "skipped", [])


@pytest.mark.parametrize("keys", [{"after": "n"}, {"when": "len(data) > 1"}, {"after": "count"}])
def test_a_member_cannot_wait_for_its_own_tree(stream_file, keys):
    steps = CHAIN | {"count": ("noop", "n"), "check": ("transformer", "n", "fussy", {}, keys)}

    with pytest.raises(levada.Invalid, match='runs in the stream from "n"'):
        levada.load(stream_file(steps))


def test_a_timeout_stops_code_that_hangs(stream):
    steps = CHAIN | {"check": ("transformer", "n", "hang", {}, {"timeout": "500ms"})}

    error = stream(steps, "def hang(item):\n    while True: pass").error

    assert (error.step, error.code) == ("check", "timeout")


def test_a_failure_elsewhere_stops_an_endless_stream(stream, recorded):
    code = """
    class Drop(Loader):
        async def load(self, item): await asyncio.sleep(600)
        def finalize(self): record("ends", "drop")
    """
    steps = {
        "n": ("extractor", None, "endless"),
        "drop": ("loader", "n", "Drop"),
        "pause": ("wait", None, None, {"delay_seconds": "300ms"}),
        "stop": ("stop_and_error", "pause", None, {"error_message": "enough"}),
    }

    assert stream(steps, code).steps["drop"] == "cancelled"
    assert recorded("ends") == ["drop"]


def test_a_retry_goes_on_from_a_checkpoint_that_no_partial_bulk_precedes(stream, place, recorded):
    code = """
def once(item):
    assert item != 250 or not is_first_time()
def save_all(bulk):
    for item in bulk: save(item)
"""
    steps = {
        "n": ("extractor", None, "Counting", {"bucket_size": 10}),
        "bulks": ("bulker", "n", None, {"size": 70}),
        "save": ("loader", "bulks", "save_all", place),
        "once": ("loader", "n", "once", {}, {"retry": {"attempts": 2, "delay": 0}}),
    }

    assert stream(steps, COUNTING + code).status == "succeeded"
    assert 150 < int(recorded("starts")[1]) <= 210
    assert set(map(int, recorded())) == set(range(300))


def test_a_tree_with_a_spool_restarts_from_its_beginning(stream):
    code = "def once(item):\n    assert item != 250 or not is_first_time()"
    steps = {"n": ("extractor", None, "Counting"), "once": ("loader", "n", "once", {}, {"retry": {"delay": 0}})}

    assert stream(steps, COUNTING + code, output="{{ n }}").output == list(range(300))


def test_after_a_kill_every_item_is_loaded_and_not_all_again(stream_file, cli, recorded):
    code = """
def slow(item):
    time.sleep(0.005)
    if item == 250 and is_first_time():
        time.sleep(0.5)
        os.kill(os.getpid(), 9)
    save(item)
"""
    flow = stream_file({"n": ("extractor", None, "Counting"), "save": ("loader", "n", "slow")}, COUNTING + code)

    assert cli("run", flow).returncode == -9
    assert cli("resume", "--all").returncode == 0
    assert 0 < int(recorded("starts")[1]) <= 250
    assert set(map(int, recorded())) == set(range(300))


def test_a_finished_tree_is_not_run_again_by_a_resume(stream, recorded):
    steps = {
        "n": ("extractor", None, "numbers"),
        "save": ("loader", "n", "save"),
        "once": ("transformer", "save", "once"),
    }
    run = stream(steps, COUNTING + "def once(item):\n    assert not is_first_time()")

    assert (run.status, levada.resume(run.id).status, len(recorded())) == ("failed", "succeeded", 10)


def test_a_tree_runs_in_each_iteration_of_a_loop(run_flow):
    flow = """
    steps:
      each:
        type: loop
        from: trigger
        steps:
          n: {type: extractor, from: item, config: {code: "def extract(last): return range(last)"}}
          pairs: {type: bulker, from: n, config: {size: 2}}
        output: "{{ pairs }}"
    output: "{{ each }}"
    """
    assert run_flow(flow, [1, 3]).output == [[[0]], [[0, 1], [2]]]


def test_a_flow_test_mocks_the_ends_and_runs_the_middle(stream_file, recorded):
    test = {
        "name": "ends",
        "mock": {"n": [1, 2], "save": {"rows": 2}},
        "expect": {"output": 2, "calls": {"save": {"input": [1, 2]}}},
    }
    (case,) = flow_tests(stream_file(CHAIN, output="{{ save.rows }}", tests=[test]))

    case.run()

    assert recorded() == []


def test_a_flow_test_fails_if_a_loader_is_not_mocked(stream_file, cli, recorded):
    result = cli("test", stream_file(CHAIN, tests=[{"name": "bare", "expect": {"status": "succeeded"}}]))

    assert 'step "save" (loader) writes, and is not mocked' in result.stdout + result.stderr
    assert recorded() == []


def test_explain_draws_the_tree(stream_file, cli):
    flow = stream_file(CHAIN | {"pairs": ("bulker", "n", None, {"size": 2})})

    assert "n >> [check >> save, pairs]" in cli("explain", flow).stdout


def test_counts_and_prints_are_in_the_runs_log(stream, cli):
    code = "def odd(n):\n    print('looking at', n)\n    return n % 2 == 1"
    run = stream({"n": ("extractor", None, "numbers"), "odd": ("filter", "n", "odd")}, code)

    shown = cli("runs", "show", run.id).stdout

    assert "10 in, 5 out" in shown
    assert "looking at 9" in shown


def test_a_loader_that_a_mended_flow_adds_gets_every_item(stream, stream_file, recorded):
    code = COUNTING + "def once(item):\n    assert item != 250 or not is_first_time()"
    steps = {"n": ("extractor", None, "Counting"), "once": ("loader", "n", "once")}
    run = stream(steps, code)
    stream_file(steps | {"save": ("loader", "n", "save")}, code)

    assert levada.resume(run.id, latest=True).status == "succeeded"
    assert len(recorded()) == 300


def test_a_cancel_stops_code_in_the_main_process_at_its_next_item(stream, recorded):
    code = """
    def slow(item):
        if item > 3000:
            save(item)
            time.sleep(0.05)
    """
    steps = {
        "n": ("extractor", None, "endless"),
        "slow": ("loader", "n", "slow"),
        "pause": ("wait", None, None, {"delay_seconds": "300ms"}),
        "stop": ("stop_and_error", "pause", None, {"error_message": "enough"}),
    }

    assert stream(steps, code).steps["slow"] == "cancelled"
    assert len(recorded()) < 50


def test_a_bad_row_fails_the_table_step_and_not_the_stream_that_reads_it(stream, tmp_path):
    (tmp_path / "in.csv").write_text("n\n1\n0\n")
    steps = {
        "rows": ("file_reader", None, None, {"path": "in.csv"}),
        "ratio": ("data_filter", "rows", None, {"condition": "1 / record.n > 0"}),
        "check": ("transformer", "ratio", "fussy"),
        "save": ("loader", "check", "save", {}, {"on_error": "continue"}),
    }

    run = stream(steps)

    assert (run.error.step, run.steps["save"]) == ("ratio", "cancelled")


def test_a_retry_reads_a_table_again(stream, tmp_path):
    (tmp_path / "in.csv").write_text("n\n" + "1\n" * 50_000)
    steps = {
        "rows": ("file_reader", None, None, {"path": "in.csv"}),
        "once": ("loader", "rows", "once", {}, {"retry": {"delay": 0}}),
    }
    code = "seen = []\ndef once(row):\n    seen.append(row)\n    assert len(seen) != 5"

    assert stream(steps, code, output="{{ once.rows }}").output == 50_000


def test_the_timeout_of_a_loop_puts_its_streams_in_workers(run_flow):
    flow = """
    steps:
      each:
        type: loop
        from: trigger
        timeout: 1m
        steps:
          pid: {type: extractor, config: {code: "import os\\ndef extract(): yield os.getpid()"}}
        output: "{{ pid[0] }}"
    output: "{{ each[0] }}"
    """
    assert run_flow(flow, [1]).output not in (None, os.getpid())
