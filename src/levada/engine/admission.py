"""The queue of a flow that may have only so many runs at once, over all processes."""

import asyncio
from collections import defaultdict
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from levada.engine.recovery import Resumption
from levada.problems import Failure, Invalid
from levada.store.runs import RunRow, Runs

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun

POLL_SECONDS = 0.2
"""How often the head of a queue looks whether a run of another process has ended."""


class Queues:
    def __init__(self) -> None:
        self._heads: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._room: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def wait_for_turn(self, run: "ActiveRun", most: int) -> None:
        runs, key = run.engine.store.runs, run.flow.key
        await run.journal.commit()
        tried: dict[str, object] = {}
        # An older run that has just been adopted must not line up behind the run that adopted it.
        async with nullcontext() if run.was_resumed else self._heads[key]:
            room, announced = self._room[key], False
            while True:
                room.clear()
                try:
                    if not (ahead := await asyncio.to_thread(runs.admit, run.journal.row, most)):
                        return
                    if not announced:
                        announced = True
                        run.log("", f"queued behind run {ahead[0].id}", "info")
                    for row in ahead:
                        await _adopt_if_orphaned(run, row, tried)
                except Failure as failure:
                    raise run.give_up(failure) from None
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await room.wait()

    def run_has_stopped(self, run: "ActiveRun") -> None:
        if run.flow.key in self._room:
            self._room[run.flow.key].set()


async def _adopt_if_orphaned(run: "ActiveRun", row: RunRow, tried: dict[str, object]) -> None:
    """A run whose process has died would hold its place for ever, so the next in line finishes it.

    One that waits for a person is soon left again, and is not tried anew until there is news.
    """
    engine = run.engine
    store = engine.store
    if store.owners.is_alive(row.owner):
        return
    signals = store.signals.of(_with_open_children(store.runs, row.id))
    news = row.owner, signals, row.wake_at is not None and row.wake_at <= run.clock.now()
    root = store.runs.root_of(row)
    if engine.holds(root.id):
        return
    if tried.get(row.id) != news and root.ended_at is None and not store.owners.is_alive(root.owner):
        tried[row.id] = news
        try:
            await engine.resume(root, Resumption())
        except Invalid as invalid:
            run.log("", f"run {root.id} is ahead and cannot be resumed here, so cancel it: {invalid}", "warning")


def _with_open_children(runs: Runs, run_id: str) -> list[str]:
    children = (child.id for child in runs.children(run_id) if child.ended_at is None)
    return [run_id, *(each for child in children for each in _with_open_children(runs, child))]
