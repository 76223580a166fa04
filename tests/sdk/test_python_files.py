import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import levada
from levada import Flow, Invalid, nodes
from levada.testing import flow_tests

STEPS = """
import os, signal, sys
from pathlib import Path
from levada import Flow, nodes

def note(word):
    with open(Path(__file__).with_name("notes"), "a") as notes:
        notes.write(word + " ")

def first(_):
    note("first")
    return 20

def die_once(number):
    if not (mark := Path(__file__).with_name("died")).exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number + 1

chain = nodes.noop() >> first >> die_once
"""
GUARDED = STEPS + "flow = Flow(chain)\nif __name__ == '__main__':\n    note('main')\n    flow.run()\n"
IN_FUNCTION = STEPS + "def main():\n    Flow(chain, name='one', concurrency=1).run()\nmain()\n"


@pytest.fixture
def crash(write_flow, tmp_path):
    """Run a script, which kills itself."""

    def run(text, *arguments):
        script = write_flow(text, "script.py")
        assert subprocess.run([sys.executable, script, *arguments], timeout=60).returncode == -signal.SIGKILL
        return script

    return run


def resumed(cli, *options):
    return json.loads(cli("resume", "--all", "--json", *options).stdout)


def test_the_commands_take_a_python_file(cli, write_flow):
    write_flow("def shout(text):\n    return text.upper()\n", "tools.py")
    write_flow(
        """
        from levada import Flow, step
        from tools import shout
        print("noise")
        loud = Flow(
            step(shout, pure=True),
            state={"last": {"next": "{{ shout }}"}},
            tests=[{"input": "a", "expect": {"output": "A"}}],
        )
        """,
        "flows.py",
    )

    assert json.loads(cli("run", "flows.py:loud", "--input", '"hi"', "--json").stdout)["output"] == "HI"
    assert json.loads(cli("state", "show", "flows.py").stdout.removeprefix("noise")) == {"last": "HI"}
    assert [cli(command, "flows.py").returncode for command in ("validate", "explain", "test")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("a = Flow()\nb = Flow()", "f.py", "name one, as f.py:a"),
        ("orders = Flow()", "f.py:order", 'did you mean "orders"'),
        ("", "f.py", "has no flow"),
        ("1 / 0", "f.py", "ZeroDivisionError.*\n.*f.py, line 2"),
        ("flow = Flow(nodes.limit(count='x'))", "f.py", r'f.py:2: step "limit"'),
    ],
)
def test_a_file_without_the_flow_is_refused(write_flow, text, name, message):
    file = write_flow(f"from levada import Flow, nodes\n{text}", "f.py")

    with pytest.raises(Invalid, match=message):
        levada.load(file.with_name(name))


def test_paths_start_at_the_defining_file_and_a_subflow_may_be_python(write_flow, run_flow):
    write_flow("n\n1\n", "rows.csv")
    write_flow("from levada import Flow, nodes\nrows = Flow(nodes.file_reader(path='rows.csv'))", "child.py")

    run = run_flow("steps: {a: {type: subflow, config: {flow_id: 'child.py:rows'}}}\noutput: '{{ a }}'")

    assert run.output == [{"n": 1}]


def test_a_killed_script_resumes_with_its_old_text_and_without_its_main_part(crash, cli, tmp_path):
    crash(GUARDED).write_text(GUARDED.replace("number + 1", "number + 2"))

    assert [run["output"] for run in resumed(cli)] == [21]
    assert (tmp_path / "notes").read_text() == "main first "


def test_latest_takes_the_new_text_and_keeps_finished_writes(crash, cli, tmp_path):
    crash(GUARDED).write_text(GUARDED.replace("number + 1", "number + 2"))

    assert [run["output"] for run in resumed(cli, "--latest")] == [22]
    assert (tmp_path / "notes").read_text() == "main first "


def test_a_script_without_a_guard_is_run_only_up_to_its_first_run(crash, cli, tmp_path):
    crash(STEPS + "flow = Flow(chain)\nflow.run()\nnote('after')\n")

    assert [run["output"] for run in resumed(cli)] == [21]
    assert (tmp_path / "notes").read_text() == "first "


def test_a_flow_that_comes_out_otherwise_needs_latest(crash, cli):
    crash(STEPS + "flow = Flow(chain, output=sys.argv[1])\nflow.run()\n", "given")

    (run,) = resumed(cli)

    assert (run["error"]["code"], "--latest" in run["error"]["message"]) == ("not_resumable", True)
    assert cli("resume", run["run_id"], "--latest").returncode == 0


def test_a_crash_ends_a_flow_that_cannot_be_imported(crash, cli):
    crash(IN_FUNCTION)

    assert [run["error"]["code"] for run in resumed(cli)] == ["not_resumable"]
    assert resumed(cli) == []


def test_the_queue_ends_a_crashed_run_that_cannot_be_imported(crash, cli):
    subprocess.run([sys.executable, crash(IN_FUNCTION)], timeout=60, check=True)

    assert [run["status"] for run in json.loads(cli("runs", "list", "--json").stdout)] == ["succeeded", "failed"]


def test_a_flow_that_cannot_be_imported_is_left_to_its_living_process(cli):
    ask = nodes.human_approval("ask")
    run = Flow(ask["approved"] >> (lambda number: number + os.getpid())).run(1)
    levada.approve(run.id, "ask")

    assert "still alive" in cli("resume", "--all").stderr
    assert levada.resume(run.id).output == 1 + os.getpid()


@pytest.mark.parametrize("case", flow_tests(Path(__file__).parents[2] / "examples/readings/readings.py"), ids=str)
def test_the_python_example_passes_its_own_test(case):
    case.run()
