"""The engine's side of a module that runs in a worker. Everything here blocks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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


class Driver:
    """The module handles one event while the caller makes the next."""

    def __init__(self, worker: Worker, setup: Setup, change: Change, stack: ExitStack) -> None:
        self.files: dict[int, pa.NativeFile] = {}
        """Where the rows of each output are written."""
        self.is_hosted = False
        self._worker = worker
        self._setup = setup
        self._change = change
        self._stack = stack
        self._inboxes: list[Any] = []
        self._turns = cycle((0, 1))
        self._pending: Event | None = None

    def start(self, keeps_rows: bool, shares_memory: bool) -> None:
        """The files lose their names before they hold any data, so a kill leaves none of it behind."""
        ports = [port for port, wire in enumerate(self._setup.outputs) if wire.format == "arrow" and keeps_rows]
        with ExitStack() as names:
            inboxes = [names.enter_context(_named_file()) for _ in range(2 * shares_memory)]
            paths = {port: names.enter_context(_named_file()) for port in ports}
            self._inboxes = [self._stack.enter_context(path.open("r+b")) for path in inboxes]
            self.files = {port: pa.OSFile(str(path)) for port, path in paths.items()}
            self._worker.submit(hosting.start, self._setup, inboxes, paths)
            self._answer("to start", _STARTING_SECONDS)

    def tell(self, event: Event, port: int = 0, content: bytes | pa.Schema | pa.RecordBatch = b"") -> None:
        payload = self._payload(content)
        self._settle()
        self._submit(event, port, payload)

    def stop(self) -> dict[int, Any]:
        self._settle()
        self._worker.submit(hosting.stop)
        results: dict[int, Any] = self._answer("to stop", _STARTING_SECONDS)
        self.is_hosted = False
        return results

    def _payload(self, content: bytes | pa.Schema | pa.RecordBatch) -> bytes | hosting.Shared:
        if isinstance(content, bytes):
            return content
        if isinstance(content, pa.Schema) or not self._inboxes or content.get_total_buffer_size() < _SMALL_BYTES:
            return as_stream(content).to_pybytes()
        # The worker may still be reading the other one. Writing through a mapping would crash on a full disk.
        file = self._inboxes[turn := next(self._turns)]
        try:
            file.seek(0)
            write_stream(file, content)
            file.flush()
        except OSError as error:
            raise disk_failure(error, "write in", current_work().folder) from None
        return hosting.Shared(turn, file.tell())

    def _submit(self, event: Event, port: int, payload: bytes | hosting.Shared) -> None:
        self._worker.submit(hosting.handle, event, port, payload)
        self._pending = event

    def _settle(self) -> None:
        """Wait for the event in hand, and for those that its changes to the settings lead to."""
        while self._pending is not None:
            event, self._pending = self._pending, None
            changes = self._answer(f"over its {event.name.lower()} event", _GRACE_SECONDS)
            if changes and (settings := self._change(changes)) is not None:
                self._submit(Event.SETTINGS, 0, to_json_bytes(settings))

    def _answer(self, doing: str, extra_seconds: float) -> Any:
        # When a call fails, the worker has let the module go.
        self.is_hosted = False
        try:
            answer = self._worker.result(self._setup.seconds + extra_seconds)
        except TimeoutError:
            message = f'the module took more than {self._setup.seconds:g} s {doing}; raise "limits.seconds"'
            raise Failure(message, "timeout") from None
        self.is_hosted = True
        return answer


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
