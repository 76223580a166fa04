"""Approvals, asked on the terminal while the run goes on waiting for any other answer too."""

import asyncio
import getpass
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

import click

from levada.data.controls import plain
from levada.data.values import parse_boolean
from levada.engine import control
from levada.engine.context import Parked
from levada.engine.run import ActiveRun
from levada.problems import Invalid


class Asker:
    def __init__(self, quiet: Callable[[], AbstractContextManager[object]]) -> None:
        """Within `quiet`, nothing else draws on the terminal."""
        self._quiet = quiet
        self._turn = asyncio.Lock()
        self._asked: dict[Parked, asyncio.Task[None]] = {}

    def ask(self, run: ActiveRun) -> None:
        for parked in run.parked():
            if parked not in self._asked:
                task = self._asked[parked] = asyncio.create_task(self._ask(run, parked))
                parked.woken.add_done_callback(lambda _, task=task: task.cancel())  # type: ignore[misc]

    async def _ask(self, run: ActiveRun, parked: Parked) -> None:
        async with self._turn:
            with self._quiet():
                approved = None
                while approved is None:
                    click.echo(f"{plain(parked.question)} [yes, no, later] ", nl=False, err=True)
                    word = (await _read_line()).strip().lower() or "?"
                    if word in ("l", "later"):
                        run.leave()
                        return
                    approved = {"y": True, "n": False}.get(word, parse_boolean(word))
            question = parked.as_question()
            # Someone else may have answered meanwhile, and then that answer holds.
            with suppress(Invalid):
                control.answer(run.engine.store, question.run_id, question.step, approved, getpass.getuser())
            run.engine.deliver_signals()


async def _read_line() -> str:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return os.read(sys.stdin.fileno(), 4096).decode(errors="replace") or "later"
