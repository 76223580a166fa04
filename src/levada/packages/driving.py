"""The engine's side of a module that runs in a worker. Everything here blocks."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import pyarrow as pa

from levada.data.disk import disk_failure
from levada.data.values import to_json_bytes
from levada.data.work import current_work
from levada.packages import hosting
from levada.packages.batches import as_stream, write_stream
from levada.packages.module import Event, Setup
from levada.problems import Failure
from levada.workers import Log, Worker, lease_blocking
from levada.workers.prints import bounded

Change = Callable[[list[bytes]], dict[str, Any] | None]
"""Given a module's changes, gives the settings after them; None if they are as they were."""

_STARTING_SECONDS = 20
"""On top of an event's time, as a start may have to launch the worker and compile the module."""
_GRACE_SECONDS = 0.5
"""A runtime that can stop its own module gets to do so, which saves the worker."""
_SMALL_BYTES = 16 * 1024
_AHEAD = 6
"""So many events may be on their way, each with an inbox of its own, so that neither process waits for the other."""


class Driver:
    """The module handles events while the caller makes the next."""

    def __init__(self, worker: Worker, setup: Setup, change: Change, stack: ExitStack) -> None:
        self.files: dict[int, pa.NativeFile] = {}
        """Where the rows of each output are written."""
        self.is_hosted = False
        self._worker = worker
        self._setup = setup
        self._change = change
        self._stack = stack
        self._inboxes: list[Any] = []
        self._turns = cycle(range(_AHEAD))
        self._pending: deque[tuple[Event, int, bytes | hosting.Shared]] = deque()
        self._round = 0

    def start(self, keeps_rows: bool, shares_memory: bool) -> None:
        """The files lose their names before they hold any data, so a kill leaves none of it behind."""
        ports = [port for port, wire in enumerate(self._setup.outputs) if wire.format == "arrow" and keeps_rows]
        with ExitStack() as names:
            inboxes = [names.enter_context(_named_file()) for _ in range(_AHEAD * shares_memory)]
            paths = {port: names.enter_context(_named_file()) for port in ports}
            self._inboxes = [self._stack.enter_context(path.open("r+b")) for path in inboxes]
            self.files = {port: pa.OSFile(str(path)) for port, path in paths.items()}
            self._worker.submit(hosting.start, self._setup, inboxes, paths)
            self.is_hosted = True
            self._answer("to start", _STARTING_SECONDS)

    def tell(self, event: Event, port: int = 0, content: bytes | pa.Schema | pa.RecordBatch = b"") -> None:
        while len(self._pending) >= _AHEAD:
            self._settle_oldest()
        self._post(event, port, self._payload(content))

    def stop(self) -> dict[int, Any]:
        while self._pending:
            self._settle_oldest()
        self._worker.submit(hosting.stop)
        results: dict[int, Any] = self._answer("to stop", _STARTING_SECONDS)
        self.is_hosted = False
        return results

    def _payload(self, content: bytes | pa.Schema | pa.RecordBatch) -> bytes | hosting.Shared:
        if isinstance(content, bytes):
            return content
        if isinstance(content, pa.Schema) or not self._inboxes or content.get_total_buffer_size() < _SMALL_BYTES:
            return as_stream(content).to_pybytes()
        # Not through a mapping, which would crash on a full disk.
        file = self._inboxes[turn := next(self._turns)]
        try:
            file.seek(0)
            write_stream(file, content)
            file.flush()
        except OSError as error:
            raise disk_failure(error, "write in", current_work().folder) from None
        return hosting.Shared(turn, file.tell())

    def _post(self, event: Event, port: int, payload: bytes | hosting.Shared) -> None:
        self._worker.post(hosting.handle, self._round, event, port, payload)
        self._pending.append((event, port, payload))

    def _settle_oldest(self) -> None:
        """If the module changed its settings, the events behind that one are sent again, after the new settings."""
        event = self._pending.popleft()[0]
        if changes := self._answer(f"over its {event.name.lower()} event", _GRACE_SECONDS):
            again = list(self._pending)
            self._drop_pending()
            self._round += 1
            if (settings := self._change(changes)) is not None:
                self._post(Event.SETTINGS, 0, to_json_bytes(settings))
            for each in again:
                self._post(*each)

    def _drop_pending(self) -> None:
        while self._pending:
            self._pending.pop()
            self._answer("to answer", _STARTING_SECONDS)

    def _answer(self, doing: str, extra_seconds: float) -> Any:
        try:
            return self._worker.result(self._setup.seconds + extra_seconds)
        except TimeoutError:
            message = f'the module took more than {self._setup.seconds:g} s {doing}; raise "limits.seconds"'
            raise Failure(message, "timeout") from None
        except Failure:
            # The worker has let the module go, and can serve another step once it owes no answer.
            self.is_hosted = False
            with suppress(Failure):
                self._drop_pending()
            raise


@contextmanager
def _named_file() -> Iterator[Path]:
    work = current_work()
    try:
        path = work.new_file(".arrows")
        path.touch(0o600)
    except OSError as error:
        raise disk_failure(error, "write in", work.folder) from None
    try:
        yield path
    finally:
        path.unlink()


@contextmanager
def driving(setup: Setup, change: Change, log: Log) -> Iterator[Driver]:
    with lease_blocking(bounded(log)) as worker, ExitStack() as stack:
        driver = Driver(worker, setup, change, stack)
        try:
            yield driver
        finally:
            if driver.is_hosted:
                worker.end()
