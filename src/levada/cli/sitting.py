"""Sitting through a run: progress, log lines and signals."""

import asyncio
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import click

from levada.cli.output import plain, stdout_kept_clean
from levada.engine.engine import Engine
from levada.engine.result import Run
from levada.engine.run import ActiveRun
from levada.sdk.engines import current_engine
from levada.store.history import LogLine

_LEVEL_COLOURS = {"warning": "yellow", "error": "red"}


def sit_through(begin: Callable[[Engine], ActiveRun]) -> Run:
    """Ctrl-C cancels the run. SIGTERM leaves it as it is, to be resumed."""

    async def sit() -> Run:
        engine = current_engine()
        engine.on_log = _print_log
        run = begin(engine)
        engine.loop.add_signal_handler(signal.SIGINT, run.cancel)
        engine.loop.add_signal_handler(signal.SIGTERM, run.leave)
        with _progress(run):
            return await run.task

    with stdout_kept_clean():
        return asyncio.run(sit())


def _progress(run: ActiveRun) -> AbstractContextManager[object]:
    if not sys.stderr.isatty():
        return nullcontext()
    from levada.cli.progress import live_progress

    return live_progress(run)


def _print_log(line: LogLine) -> None:
    if line.level != "debug":
        click.secho(plain(f"{line.step}: {line.message}"), fg=_LEVEL_COLOURS.get(line.level), file=sys.stderr)
