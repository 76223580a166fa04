"""Copies of a run's lazy tables, for a person to look at.

Spooling the tables themselves would change the run: a fault in rows or columns that nothing reads would fail it, and
the time would count against its deadlines. So twins of them are spooled, beside the run, which never reads those.
"""

import asyncio
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from levada.data.table import Table
from levada.data.work import Work
from levada.engine.failures import as_failure
from levada.store import entries

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun
    from levada.engine.step import StepRun

MOST_COPIES = 1000
"""A loop may make tables without end."""
COPYING_SECONDS = 30
"""For each table. One that a `limit` cuts short may be of any size."""


class Copies:
    def __init__(self, run: "ActiveRun") -> None:
        self._run = run
        self._count = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()
        self._twins: WeakKeyDictionary[Table, Table] = WeakKeyDictionary()

    def add(self, step: "StepRun") -> None:
        """Have the tables copied that a step has just given."""
        for port, table in step.tables.items():
            if self._count < MOST_COPIES:
                self._count += 1
                task = asyncio.create_task(self._copy(step, port, table))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    async def finish(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks)

    def abandon(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _copy(self, step: "StepRun", port: str, table: Table) -> None:
        run = self._run
        try:
            async with self._turn, asyncio.timeout(COPYING_SECONDS):
                work = Work(step.path, run.files, spool_key=run.journal.spool_key)
                copy = await run.engine.threads.call(partial(self._spooled, table), work)
            # Whoever reads the entry learns what to hide in the rows.
            secrets = list(run.mask.secrets) if copy.spooled and copy.spooled.key else []
            run.journal.add(entries.COPIED, step.path, step.started_at, port, copy, secrets)
            return
        except TimeoutError:
            cause = f"that took more than {COPYING_SECONDS} s"
        except Exception as error:
            cause = run.masked(as_failure(error).message)
        run.journal.add(entries.COPIED, step.path, step.started_at, port, f"it could not be copied: {cause}", [])

    def _spooled(self, table: Table) -> Table:
        """A twin reads the twins of its inputs, so a chain is computed once however long it is."""
        twin = self._twin_of(table)
        twin.spool()
        return twin

    def _twin_of(self, root: Table) -> Table:
        pending = [root]
        while pending:
            table = pending.pop()
            # In this order, as a table that is spooled meanwhile loses its inputs.
            (build, inputs, files), spool = table.recipe, table.spooled
            if spool:
                self._twins[table] = Table.from_spool(spool)
            elif missing := [each for each in inputs if each not in self._twins or self._is_behind(each)]:
                pending += [table, *missing]
            elif table not in self._twins:
                self._twins[table] = Table(build, *(self._twins[each] for each in inputs), files=files)
        return self._twins[root]

    def _is_behind(self, table: Table) -> bool:
        """The run has spooled it since, perhaps because its file is about to change."""
        return bool(table.spooled) and not self._twins[table].spooled
