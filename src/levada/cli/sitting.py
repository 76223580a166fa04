"""Sitting through runs: progress, log lines, questions and signals."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

import click

from levada.cli.output import stdout_kept_clean
from levada.data.controls import plain
from levada.engine.engine import Engine
from levada.engine.result import Run
from levada.engine.run import ActiveRun
from levada.flow.model import CheckedFlow
from levada.sdk.engines import current_engine, reached
from levada.store.history import LogLine

_LEVEL_COLOURS = {"warning": "yellow", "error": "red"}


def sit_through(
    begin: Callable[[Engine], Awaitable[list[ActiveRun]]], cluster: str | None
) -> list[tuple[Run, CheckedFlow]]:
    """Ctrl-C cancels the runs. SIGTERM, or a terminal that closes, leaves them to be resumed."""

    async def sit() -> list[tuple[Run, CheckedFlow]]:
        engine = current_engine(await reached(cluster))
        engine.on_log = _print_log
        stops = {signal.SIGINT: ActiveRun.cancel, signal.SIGTERM: ActiveRun.leave, signal.SIGHUP: ActiveRun.leave}
        for number, stop in stops.items():
            if signal.getsignal(number) is not signal.SIG_IGN:
                engine.loop.add_signal_handler(number, _stop_all, engine, stop)
        runs = await begin(engine)
        with ExitStack() as stack:
            if sys.stderr.isatty():
                _attend(engine, runs, stack)
            await engine.drain()
        return [(run.task.result(), run.flow) for run in runs]

    with stdout_kept_clean():
        return asyncio.run(sit())


def _stop_all(engine: Engine, stop: Callable[[ActiveRun], None]) -> None:
    for run in engine.active.values():
        stop(run)


def _attend(engine: Engine, runs: list[ActiveRun], stack: ExitStack) -> None:
    """Someone is watching."""
    from levada.cli.asking import Asker
    from levada.cli.progress import Progress

    progress = stack.enter_context(Progress(runs))
    if sys.stdin.isatty():
        engine.on_question = Asker(progress.paused).ask


def _print_log(run: ActiveRun, line: LogLine) -> None:
    if line.level != "debug":
        text = f"{line.step}: {line.message}" if line.step else line.message
        click.secho(plain(text), fg=_LEVEL_COLOURS.get(line.level), file=sys.stderr)
