"""A run that this process is carrying out."""

import asyncio
from collections.abc import Coroutine, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from levada.data.values import to_json
from levada.engine.failures import as_failure
from levada.engine.result import Run, RunError
from levada.engine.scope import Scope
from levada.engine.step import StepRun
from levada.flow.model import CheckedFlow
from levada.node import Level
from levada.problems import Failure
from levada.store import entries
from levada.store.history import History, LogLine, StepRecord, StepStatus
from levada.store.journal import Journal, Unsaved
from levada.store.runs import RunStatus

if TYPE_CHECKING:
    from levada.engine.engine import Engine

T = TypeVar("T")

BREATH_SECONDS = 0.005
"""The longest that a run of quick steps keeps the event loop to itself."""
MOST_UNSAVED_BYTES = 250_000


class ActiveRun:
    leaving = False
    """It is stopping in this process without ending, to be resumed later."""
    has_parked = False
    reopened_at = 0.0
    lazy_names: frozenset[str] = frozenset()
    past: dict[str, dict[str, StepRecord]] = {}
    state: dict[str, Any] = {}

    def __init__(self, engine: "Engine", flow: CheckedFlow, journal: Journal, input: Any) -> None:
        self.engine = engine
        self.clock = engine.clock
        self.flow = flow
        self.journal = journal
        self.id = journal.row.id
        self.input = input
        self.output: Any = None
        self.breathe_at = self.clock.now() + BREATH_SECONDS
        self.scope: Scope | None = None
        self.task: asyncio.Task[Run]

    def begin(self) -> None:
        if self.journal.add(entries.BEGUN, self.input, self.state):
            self.lazy_names = frozenset({"trigger"})

    def continue_from(self, history: History) -> None:
        self.past, self.state = history.scopes, history.state
        if history.input_is_lazy:
            self.lazy_names = frozenset({"trigger"})

    async def drive(self) -> Run:
        # This commit happens when the run first pauses, so a run that never does needs only the one at its end.
        self.journal.flush()
        try:
            await self._go()
            await self.journal.commit()
        except Unsaved as unsaved:
            self._end("failed", unsaved.failure)
        return Run(self.journal.row, self.flow.name, self.output, self.statuses())

    async def _go(self) -> None:
        scope = self.scope = Scope(self, self.flow.graph, "", {"trigger": self.input})
        try:
            if self.flow.keys.timeout is None:
                self.output = await scope.go()
            else:
                start = max(self.journal.row.created_at, self.reopened_at)
                async with self.clock.deadline(start, self.flow.keys.timeout, "the run"):
                    self.output = await scope.go()
            self.journal.add(entries.FINISHED, self.output)
            self._end("succeeded")
        except Exception as error:
            self._end("failed", as_failure(error))
        except asyncio.CancelledError:
            if self.leaving:
                self.journal.row = self.journal.row._replace(owner=None)
            else:
                self._end("cancelled")

    def _end(self, status: RunStatus, failure: Failure | None = None) -> None:
        error = to_json(RunError(failure.step, failure.code, self.masked(failure.message))) if failure else None
        row = self.journal.row
        self.journal.row = row._replace(status=status, owner=None, wake_at=None, ended_at=self.clock.now(), error=error)
        if status != "succeeded":
            self.output = None

    def cancel(self) -> None:
        if self.journal.row.ended_at is None and not self.task.cancelling():
            # A task that is cancelled before it has started would never run, and so never record its end.
            self.engine.loop.call_soon(lambda: self.journal.row.owner and self.task.cancel())

    def leave(self) -> None:
        self.leaving = True
        self.cancel()

    def statuses(self) -> dict[str, StepStatus]:
        known = self.scope.statuses if self.scope else {}
        return {name: known.get(name, "pending") for name in self.flow.graph.steps}

    async def breathe(self) -> None:
        """Let other runs have a turn, and keep the journal from piling up in memory."""
        await (self.journal.commit() if len(self.journal.unsaved) > MOST_UNSAVED_BYTES else asyncio.sleep(0))
        self.breathe_at = self.clock.now() + BREATH_SECONDS

    def tick(self) -> None:
        """Now and then, tell other processes how far a slow run has come."""
        for step in self.scope.running.values() if self.scope else ():
            if not (step.announced or step.ended_at):
                step.record_start()
        self.journal.flush()

    def stirred(self) -> None:
        """Something happened after which every step that has not ended may be waiting."""
        if self.has_parked:
            self.engine.look_for_idle(self)

    def woke(self) -> None:
        if self.journal.row.status == "waiting" and not self.leaving:
            self.journal.row = self.journal.row._replace(status="running", wake_at=None)

    def is_idle(self) -> bool:
        return self.scope is not None and self.scope.is_idle()

    def rest(self) -> None:
        """Every step that has not ended is waiting."""
        assert self.scope
        wake_at = min((parked.until for parked in self.scope.parked() if parked.until is not None), default=None)
        self.journal.row = self.journal.row._replace(status="waiting", wake_at=wake_at)
        self.journal.flush()

    @property
    def files(self) -> Path:
        return self.engine.store.runs.folder(self.id)

    def log(self, path: str, message: str, level: Level) -> None:
        """From any thread."""
        line = LogLine(path, self.clock.now(), level, self.masked(message))

        def add() -> None:
            self.journal.add(entries.LOGGED, *line)
            self.engine.on_log(line)

        self.engine.on_loop(add)

    def secret(self, name: str) -> str:
        raise Failure(f'there is no secret "{name}"', "missing_secret")

    def masked(self, text: str) -> str:
        return text

    def release_file(self, path: Path) -> None:
        """From a step's thread. Spool the tables that scan a file, and commit that, before the file changes."""
        spooled = [step for scope in _scopes(self.scope) if scope.open for step in scope.open.spool_readers_of(path)]
        if spooled:
            self.block_on(_journal_again(spooled))

    def block_on(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self.engine.loop).result()


def _scopes(scope: Scope | None) -> Iterator[Scope]:
    if scope:
        yield scope
        for step in list(scope.running.values()):
            for inner in list(step.inner):
                yield from _scopes(inner)


async def _journal_again(steps: list[StepRun]) -> None:
    for step in steps:
        if step.scope.open:
            step.scope.open.take(step.path)
        step.record_end("succeeded")
        await step.scope.run.journal.commit()
