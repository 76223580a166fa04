"""A run's progress as server-sent events. They are read from the store, so any process may have the run."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from io import BytesIO
from itertools import islice
from typing import Annotated, Any

import msgspec

from levada.data import codec
from levada.data.values import to_json_bytes
from levada.problems import Failure
from levada.server.api.routes import Routes
from levada.server.api.runs import as_line, find_run, summary
from levada.server.service import Service
from levada.store import entries
from levada.store.history import LogLine
from levada.store.masking import Mask
from levada.store.store import Store

routes = Routes()

POLL_SECONDS = 0.2
KEEP_ALIVE_SECONDS = 15
COMMITS_AT_A_TIME = 20


@routes.add("GET", "/runs/{run_id}/events", media_type="text/event-stream")
def follow_run(
    service: Service, run_id: str, last_event_id: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None = None
) -> AsyncIterator[bytes]:
    """A run's events, from its start until it ends.

    They are `step`, `log`, `run` whenever the run's status changes, and last `end`.
    """
    after = -1 if last_event_id is None else last_event_id
    return _stream(_Follower(service.store, find_run(service, run_id).id, after))


async def _stream(follower: "_Follower") -> AsyncIterator[bytes]:
    sent_at = time.monotonic()
    while not follower.is_done:
        try:
            news = await asyncio.to_thread(lambda: b"".join(follower.news()))
        except Failure:
            # The status is sent already. A client that finds no `end` connects again, and is told why then.
            return
        if news or time.monotonic() - sent_at > KEEP_ALIVE_SECONDS:
            sent_at = time.monotonic()
            yield news or b":\n\n"
        if not follower.is_done and not follower.is_behind:
            await asyncio.sleep(POLL_SECONDS)


class _Follower:
    def __init__(self, store: Store, run_id: str, position: int) -> None:
        self.is_done = False
        self.is_behind = False
        self._store = store
        self._run_id = run_id
        self._position = position
        self._status = ""

    def news(self) -> Iterator[bytes]:
        runs = self._store.runs
        # The row before the journal: if it says that the run has ended, the journal is whole.
        row = runs.find(self._run_id)
        commits = list(islice(runs.journal(self._run_id, self._position), COMMITS_AT_A_TIME))
        for position, data in commits:
            self._position = position
            opened = BytesIO(Mask(self._store.cipher).open(data))
            for kind, *fields in codec.decode_all(opened, lambda code, data: None):
                yield _of_entry(kind, fields)
            yield b"id: %d\n\n" % self._position
        self.is_behind = len(commits) == COMMITS_AT_A_TIME
        self.is_done = row is None or (row.ended_at is not None and not self.is_behind)
        if row and not self.is_behind and row.status != self._status and (flow := runs.flow(row.digest)):
            self._status = row.status
            yield _event("end" if self.is_done else "run", summary(row, flow.name))


def _of_entry(kind: int, fields: list[Any]) -> bytes:
    """Messages and questions were masked before they were journaled. No other value is sent."""
    match kind, fields:
        case entries.STARTED, [scope, step, *_]:
            return _event("step", {"step": scope + step, "status": "running"})
        case entries.PARKED, [scope, step, _, question, _]:
            return _event("step", {"step": scope + step, "status": "waiting", "question": question})
        case entries.ENDED, [scope, step, status, _, _, attempts, _, _, error]:
            reason = error and {"code": error["code"], "message": error["message"]}
            return _event("step", {"step": scope + step, "status": status, "attempts": attempts, "error": reason})
        case entries.LOGGED, _:
            return _event("log", as_line(LogLine(*fields)))
    return b""


def _event(name: str, data: Any) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name.encode(), to_json_bytes(data))
