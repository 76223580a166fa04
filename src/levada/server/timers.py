"""Long waits live in the store. Runs are put away there, and taken up when they are due or have lost their owner."""

import asyncio
import logging

from levada.engine.engine import Engine
from levada.engine.recovery import Resumption
from levada.engine.run import ActiveRun
from levada.problems import Failure, Invalid
from levada.store.runs import RunRow
from levada.store.signals import CANCEL
from levada.store.unattended import Unattended

LONGEST_WAIT_IN_MEMORY_SECONDS = 5
DEFAULT_REPLY_SECONDS = 30
LONGEST_POSTPONEMENT_SECONDS = 3600
MOST_RUNS_IN_MEMORY = 10_000
BATCH = 100

log = logging.getLogger("levada.server")


class Timers:
    def __init__(self, engine: Engine, unattended: Unattended) -> None:
        self._engine = engine
        self._unattended = unattended
        self._setbacks: dict[str, int] = {}
        """How many times in a row a run could not be resumed or committed."""
        self._mislaid: dict[str, str] = {}
        """Runs that the store may still show as this process's, each with what went wrong."""
        self._put_away: dict[str, set[tuple[str, str]]] = {}
        """Runs that have just been put away, each with the signals that it would have acted on."""

    def put_away_if_slow(self, run: ActiveRun) -> None:
        """For a run whose steps all wait. A caller who is waiting for its reply sees it stop as `waiting`."""
        row = run.journal.row
        horizon = run.clock.now() + LONGEST_WAIT_IN_MEMORY_SECONDS
        if run.caller:
            webhooks = [trigger.webhook for trigger in run.flow.keys.triggers if trigger.webhook]
            horizon = row.created_at + max((hook.reply_timeout for hook in webhooks), default=DEFAULT_REPLY_SECONDS)
        if (row.wake_at is None or row.wake_at > horizon) and all(deadline.is_durable for deadline in run.deadlines()):
            run.leave()

    def run_has_stopped(self, run: ActiveRun) -> None:
        if run.parent:
            return
        if run.journal.failure:
            if run.journal.failure.code == "not_owner":
                log.warning("run %s stops here: %s", run.id, run.journal.failure.message)
            self._mislaid[run.id] = run.journal.failure.message
            return
        self._setbacks.pop(run.id, None)
        if run.leaving:
            self._put_away[run.id] = {(run.id, CANCEL), *(question[:2] for question in run.questions or ())}

    async def take_up_due(self) -> bool:
        """Tells whether more may be due. Raises `Failure` if the store is away."""
        await self._postpone_mislaid()
        await self._look_for_late_signals()
        # Runs that are due have a batch of places to themselves, so that new ones cannot crowd them out.
        room = max(0, min(BATCH, MOST_RUNS_IN_MEMORY + BATCH - len(self._engine.active)))
        rows = await asyncio.to_thread(self._unattended.due, self._engine.clock.now(), room)
        with self._engine.store.runs.claiming([row for row in rows if not self._engine.holds(row.id)]):
            async with asyncio.TaskGroup() as group:
                resumed = [group.create_task(self.take_up(row)) for row in rows]
        return sum(task.result() is not None for task in resumed) == BATCH

    async def take_up(self, row: RunRow) -> ActiveRun | None:
        # A run that was lost in a freeze must have stopped here before it can be this process's again.
        if self._engine.holds(row.id):
            return None
        try:
            return await self._engine.resume(row, Resumption())
        except Exception as error:  # One damaged run must not hold up the rest.
            if not isinstance(error, Failure | Invalid):
                log.exception("run %s cannot be resumed", row.id)
            self._mislaid[row.id] = str(error)
            return None

    async def _postpone_mislaid(self) -> None:
        for run_id, reason in list(self._mislaid.items()):
            setbacks = self._setbacks.get(run_id, 0)
            delay = min(2**setbacks, LONGEST_POSTPONEMENT_SECONDS)
            # Not in a thread: the run must not be claimed between this look and the write.
            if not self._engine.holds(run_id) and self._unattended.wake(run_id, self._engine.clock.now() + delay):
                self._setbacks[run_id] = setbacks + 1
                log.warning("run %s will be tried again in %d s: %s", run_id, delay, reason)
            del self._mislaid[run_id]
            await asyncio.sleep(0)

    async def _look_for_late_signals(self) -> None:
        """A signal makes its run due, but the commit that puts the run away sets the timer anew."""
        if not (put_away := dict(self._put_away)):
            return
        run_ids = list({run_id for awaited in put_away.values() for run_id, _ in awaited})
        signals = await asyncio.to_thread(self._engine.store.signals.of, run_ids)
        for root, awaited in put_away.items():
            if any(path in signals.get(run_id, ()) for run_id, path in awaited) and not self._engine.holds(root):
                self._unattended.wake(root, self._engine.clock.now())
            if self._put_away[root] is awaited:
                del self._put_away[root]
