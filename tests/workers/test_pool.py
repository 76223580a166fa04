import asyncio
import os
import subprocess
import sys
import threading
import time

import pytest
from processes import is_gone

from levada.data.work import Cancelled, Work
from levada.problems import Failure
from levada.workers import lease, lease_blocking, printing, run_command


def in_worker(function, *arguments, log=print):
    async def call():
        async with lease(log) as worker:
            return await worker.call(function, *arguments)

    return asyncio.run(call())


def test_a_worker_is_used_again():
    assert in_worker(os.getpid) == in_worker(os.getpid) != os.getpid()


def test_a_worker_sees_the_present_environment_without_our_variables(monkeypatch):
    in_worker(os.getpid)
    monkeypatch.setenv("COLOUR", "teal")

    names = in_worker(lambda: dict(os.environ))

    assert names["COLOUR"] == "teal"
    assert "LEVADA_HOME" not in names


def test_a_worker_loads_the_engine_only_when_the_code_asks_for_it():
    def look():
        before = "levada.engine" in sys.modules
        from levada import Flow

        return before, Flow.__name__

    assert in_worker(look) == (False, "Flow")


def test_all_that_a_worker_prints_is_logged_before_its_result():
    def chatter():
        print("first")
        os.system("echo second >&2")
        print("é" * 50_000, end="")

    lines = []
    in_worker(chatter, log=lines.append)

    assert lines == ["first", "second", "é" * 50_000]


def test_a_crashed_worker_is_replaced():
    with pytest.raises(Failure, match="exited with code 9") as caught:
        in_worker(os._exit, 9)

    assert caught.value.code == "worker_crashed"
    assert in_worker(abs, -1) == 1


def test_a_worker_that_died_while_idle_is_not_leased():
    pid = in_worker(os.getpid)
    os.kill(pid, 9)
    assert is_gone(pid)

    assert in_worker(os.getpid) != pid


def test_large_calls_may_be_submitted_ahead_of_their_results():
    with lease_blocking(print) as worker:
        for letter in b"abc":
            worker.submit(bytes.upper, bytes([letter]) * 3_000_000)

        assert [set(worker.result()) for _ in range(3)] == [{65}, {66}, {67}]


def test_cancelling_a_threads_work_ends_its_worker():
    work, pids = Work(), []

    def wait():
        with lease_blocking(lambda line: (pids.append(line), work.cancel())) as worker:
            worker.submit(lambda: (print(os.getpid()), time.sleep(60)))
            worker.result()

    with pytest.raises(Cancelled):
        work.run(wait)
    assert is_gone(pids[0])


def test_what_cannot_be_pickled_is_named():
    with pytest.raises(Failure, match=r"the code or its input cannot pass.*lock"):
        in_worker(print, threading.Lock())
    with pytest.raises(Failure, match=r"the result cannot pass.*lock"):
        in_worker(lambda: threading.Lock())


def test_a_script_is_not_run_again_and_its_failure_names_its_line(tmp_path):
    (tmp_path / "script.py").write_text(
        "from levada.workers import lease_blocking\n"
        "print('top')\n"
        "with lease_blocking(print) as worker:\n"
        "    worker.submit(lambda: 1 / 0)\n"
        "    worker.result()\n"
    )

    ended = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)

    assert ended.stdout == "top\n"
    assert "script.py, line 4, in <lambda>: worker.submit(lambda: 1 / 0)" in ended.stderr


def test_printing_takes_only_its_own_tasks_text(capsys):
    async def speak(name, lines):
        with printing(lines.append):
            print(name, end=" ")
            await asyncio.sleep(0)
            print("again")

    async def both(first, second):
        await asyncio.gather(speak("a", first), speak("b", second), asyncio.to_thread(print, "outside"))

    asyncio.run(both(first := [], second := []))

    assert (first, second, capsys.readouterr().out) == (["a again"], ["b again"], "outside\n")


def test_a_node_may_run_a_program_without_a_shell():
    completed = asyncio.run(run_command(["cat", "-", "$HOME"], input=b"\xff"))

    assert (completed.stdout, completed.exit_code) == (b"\xff", 1)
    assert b"$HOME" in completed.stderr
