"""Steps whose tables are still lazy. Their successors start, but they end only once their rows are computed."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data.table import Table
from levada.problems import Failure
from levada.store.entries import Unspooled

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun
    from levada.engine.step import StepRun


def tables_in(outputs: dict[str, Any]) -> dict[str, Table]:
    return {port: value for port, value in outputs.items() if Table in type(value).__mro__}


def keep_tables(step: "StepRun", outputs: dict[str, Any]) -> Callable[[], None] | None:
    """The blocking work that a step's tables need before it can go on, if it has any."""
    tables = step.tables = tables_in(outputs)
    if not tables:
        return None
    wanted, has_policy = step.step.wanted, step.step.has_policy

    def keep() -> None:
        for port, table in tables.items():
            table.columns  # noqa: B018 - builds the plan, so that a wrong column fails this step, now
            table.shared |= wanted.get(port, 0) > 1
            if table.step == step.path and step.record and port in step.record.unspooled:
                _check_same_files(step.record.unspooled[port], table)
            # A table that is not kept is made again by a resume, which a write must never be.
            if wanted.get(port) and (step.step.outlives or has_policy or step.is_writing):
                table.spool()
        own = [table for table in tables.values() if table.step == step.path]
        step.scans = [(stamp.path, table) for table in own for stamp in Unspooled.of(table).files]
        if has_policy or not any(wanted.get(port) for port in tables):
            _compute(tables)

    return keep


def _check_same_files(before: Unspooled, table: Table) -> None:
    if changed := set(before.files) ^ set(Unspooled.of(table).files):
        raise Failure(
            f"{min(changed).path} has changed since this run first read it; start a new run", "source_changed"
        )


def _compute(tables: dict[str, Table]) -> None:
    if not is_computed(tables):
        next(iter(tables.values())).compute()


def spool_within(value: Any) -> Any:
    """Spool every table in a value, and give the value."""
    if type(value) in (dict, list):
        for part in value.values() if type(value) is dict else value:
            spool_within(part)
    elif Table in type(value).__mro__:
        value.spool()
    return value


def is_computed(tables: dict[str, Table]) -> bool:
    return any(table.computed for table in tables.values())


def release_file(run: "ActiveRun", path: Path) -> Coroutine[Any, Any, None] | None:
    """Spool the tables that scan a file which is about to change. Gives the work of journaling that, if any."""
    while run.parent:
        run = run.parent
    spooled = [step for scope in run.scopes() if scope.open for step in scope.open.spool_readers_of(path)]
    return _journal_again(spooled) if spooled else None


async def _journal_again(steps: "list[StepRun]") -> None:
    for step in steps:
        if step.scope.open:
            step.scope.open.take(step.path)
        step.record_end("succeeded")
        await step.commit()


class OpenSteps:
    """The table steps of one scope."""

    def __init__(self) -> None:
        self.pending: dict[str, StepRun] = {}
        """Those that have not ended, each after its inputs."""
        self.all: list[StepRun] = []
        self._computing = asyncio.Lock()

    async def settle(self, step_ids: Iterable[str]) -> None:
        """End these steps, computing the rows that nothing has computed yet."""
        for step_id in step_ids:
            if step := self.pending.get(step_id):
                async with self._computing:
                    if not is_computed(step.tables):
                        await step.in_thread(lambda: _compute(step.tables))
                self.end_computed()

    def end_computed(self) -> None:
        for step in [step for step in self.pending.values() if is_computed(step.tables)]:
            del self.pending[step.step.id]
            step.record_end("succeeded")

    def take(self, path: str | None) -> "StepRun | None":
        """The step at that path, which is no longer to end as the others do."""
        step = next((step for step in self.all if step.path == path), None)
        if step:
            self.pending.pop(step.step.id, None)
        return step

    def close(self, leaving: bool) -> None:
        """The scope has ended. Steps whose rows were never computed end with it."""
        self.end_computed()
        for step in () if leaving else self.pending.values():
            del step.scope.outputs[step.step.id]
            step.record_end("cancelled")

    def spool_readers_of(self, path: Path) -> "list[StepRun]":
        """Blocks. Gives the steps whose tables it spooled."""
        real = os.path.realpath(path)
        spooled = []
        for step in list(self.all):
            for scanned, table in step.scans:
                if scanned == real:
                    table.spool()
                    spooled.append(step)
        return spooled
