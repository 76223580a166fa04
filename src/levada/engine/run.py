"""A run that this process is carrying out: what its steps share, and how it is steered. `course.py` drives it."""

import asyncio
import contextvars
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from levada.engine.context import Parked
from levada.engine.copies import Copies
from levada.engine.recovery import Resumption
from levada.engine.result import Question, Run
from levada.engine.scope import Scope
from levada.flow.model import CheckedFlow
from levada.node import Level
from levada.node.context import Reply
from levada.problems import Failure
from levada.store import entries
from levada.store.history import Finished, History, LogLine, StepRecord, StepStatus
from levada.store.journal import Journal, Unsaved
from levada.store.spending import Spending

if TYPE_CHECKING:
    from levada.engine.engine import Engine


BREATH_SECONDS = 0.005
"""The longest that a run of quick steps keeps the event loop to itself."""
MOST_UNSAVED_BYTES = 250_000


class Deadline(NamedTuple):
    when: float
    is_durable: bool
    """It would be the same after a resume. Any other starts anew."""


class ActiveRun:
    cancelled = False
    halted = False
    """Its parent is failing. It ends as cancelled, once its writes in flight have finished."""
    leaving = False
    """It is stopping in this process without ending, to be resumed later."""
    has_parked = False
    was_resumed = False
    reopenings: list[float] = []
    reopened_at = 0.0
    resumption = Resumption()
    lazy_names: frozenset[str] = frozenset()
    state: dict[str, Any] = {}
    stored_keeps: dict[str, Any] = {}
    """Those of `keeps` that are stored with its success."""
    spending: Spending | None = None
    error: dict[str, Any] | None = None
    questions: list[Question] | None = None
    caller: Callable[[Reply], object] | None = None
    """Takes the reply to the request that started the run, once its causes are on the disk. None if nobody waits."""

    def __init__(
        self, engine: "Engine", flow: CheckedFlow, journal: Journal, terms: dict[str, Any], parent: "ActiveRun | None"
    ) -> None:
        self.engine = engine
        self.clock = engine.clock
        self.flow = flow
        self.journal = journal
        self.mask = journal.mask
        self.id = journal.row.id
        self.terms = terms
        """What a parent laid down: `depth`, and whether it has `secrets` and a `deadline`.

        Or what a server did: whether it is `triggered`, when it was `scheduled_at`, what its trigger `reached`, and
        whether to `keep_tables`.
        """
        self.copies = Copies(self) if terms.get("keep_tables") else None
        self.parent = parent
        self.output: Any = None
        self.past: dict[str, dict[str, StepRecord]] = {}
        self.iterations: dict[str, Finished] = {}
        self.troubled: set[str] = set()
        """Steps that failed, or in whose bodies a step did."""
        self.keeps: dict[str, Any] = {}
        """What steps would keep for the next run, by id."""
        self._deadlines: list[Deadline] = []
        self.breathe_at = self.clock.now() + BREATH_SECONDS
        self.scope: Scope
        self.current: Scope
        """The flow's own steps, or those under `on_failure`."""
        self.task: asyncio.Task[Run]

    def begin(self, input: Any) -> None:
        self._open(input, self.journal.add_input(input, self.terms))

    def continue_from(self, history: History) -> None:
        self.was_resumed = True
        self.past, self.iterations, self.spending = history.scopes, history.iterations, history.spending
        self.state, self.error, self.reopenings = history.state or {}, history.error, history.reopenings
        self.reopened_at = max(self.reopenings, default=0)
        records = self.past.get("", {}).items()
        self.troubled = {name for name, record in records if record.notes.get("troubled")}
        self.keeps = {name: record.notes["keep"] for name, record in records if "keep" in record.notes}
        self._open(history.input, history.input_is_lazy)

    def _open(self, input: Any, is_lazy: bool) -> None:
        if is_lazy:
            self.lazy_names = frozenset({"trigger"})
        self.scope = self.current = Scope(self, self.flow.graph, "", {"trigger": input})

    def untie(self) -> None:
        """Once it has stopped, its values go with the last reference to it. The collector counts objects, not bytes."""
        self.scope.run = self.current.run = weakref.proxy(self)

    def give_up(self, failure: Failure) -> Unsaved:
        """What to raise when the store has failed the run: nothing more is committed, so it can be resumed."""
        self.journal.failure = failure
        return Unsaved(failure)

    def cancel(self) -> None:
        """Stop the work, writes too, and end as cancelled."""
        if not self.cancelled:
            self.cancelled = True
            # A task that is cancelled before it has started would never run, and so never record its end.
            self.engine.loop.call_soon(lambda: self.journal.row.owner and self.task.cancel())

    def leave(self) -> None:
        if not self.cancelled:
            self.leaving = True
            self.questions = [parked.as_question() for parked in self.parked() if parked.question is not None]
            self.cancel()

    def halt(self) -> None:
        """As `cancel`, but a write in flight may finish."""
        if self.current.running:
            self.halted = True
            self.current.halt()
        else:
            self.cancel()

    def statuses(self) -> dict[str, StepStatus]:
        known = self.scope.statuses
        return {name: known.get(name, "pending") for name in self.flow.graph.steps}

    async def breathe(self) -> None:
        """Let other runs have a turn, and keep the journal from piling up in memory."""
        await (self.journal.commit() if len(self.journal.unsaved) > MOST_UNSAVED_BYTES else asyncio.sleep(0))
        self.put_off_breath()

    def put_off_breath(self) -> None:
        self.breathe_at = self.clock.now() + BREATH_SECONDS

    def announce(self) -> None:
        """Tell other processes how far the run has come."""
        for step in self.current.running.values():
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
            if self.parent:
                self.parent.woke()

    def is_idle(self) -> bool:
        return self.current.is_idle()

    def parked(self) -> Iterator[Parked]:
        return self.current.parked()

    def scopes(self) -> Iterator[Scope]:
        return self.current.scopes()

    @asynccontextmanager
    async def deadline(self, start: float, seconds: float | None, what: str, is_durable: bool) -> AsyncIterator[None]:
        """Cancel the block `seconds` after `start`, and fail as `timeout`."""
        if seconds is None:
            yield
            return
        self._deadlines.append(deadline := Deadline(start + seconds, is_durable))
        try:
            async with self.clock.deadline(start, seconds, what):
                yield
        finally:
            self._deadlines.remove(deadline)

    def deadlines(self) -> list[Deadline]:
        """Those in force, in child runs too."""
        return [deadline for scope in self.scopes() if scope.outer is None for deadline in scope.run._deadlines]

    def rest(self) -> None:
        """Every step that has not ended is waiting."""
        timers = [parked.until for parked in self.parked() if parked.until is not None]
        wake_at = min(timers + [deadline.when for deadline in self.deadlines()], default=None)
        questions = sum(parked.question is not None for parked in self.parked())
        self.journal.row = self.journal.row._replace(status="waiting", wake_at=wake_at, questions=questions)
        self.announce()

    @cached_property
    def files(self) -> Path:
        return self.engine.store.runs.folder(self.id)

    def log(self, path: str, message: str, level: Level) -> None:
        """From any thread."""
        line = LogLine(path, self.clock.now(), level, self.masked(message))

        def add() -> None:
            self.journal.add(entries.LOGGED, *line)
            # Outside the step's context, where what is printed would come back as another line of the log.
            contextvars.Context().run(self.engine.on_log, self, line)

        self.engine.on_loop(add)

    def secret(self, name: str) -> str:
        if not self.terms.get("secrets", True):
            raise Failure(f'the secret "{name}" is denied: this flow was called without secrets', "missing_secret")
        value = self.engine.secret(name)
        self.mask.add(value)
        return value

    def masked(self, text: str) -> str:
        return self.mask.hide(text) if self.mask.secrets else text
