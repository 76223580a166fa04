"""The worker's side of a step: it holds the module, hands it events, and is its `Host`."""

import mmap
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from levada.packages.module import Event, Module, Payload, Setup
from levada.packages.outlets import RowsOutlet, ValueOutlet
from levada.problems import Failure
from levada.workers.prints import MOST_LOG_CHARACTERS

SENT_PER_MEMORY = 8
"""In one event a module may send so many times its memory. That stops it before it fills the disk."""
MOST_CHANGED_BYTES = 16 * 2**20
"""Of changes to the settings, in one event."""

_CLASSES = {"wasm": "WasmModule", "javascript": "JavaScriptModule", "python": "PythonModule"}


class Shared(NamedTuple):
    """A payload at the start of a file that both processes have open."""

    inbox: int
    size: int


class _Inbox:
    def __init__(self, path: Path) -> None:
        self.file = path.open("r+b", buffering=0)
        self._view = memoryview(b"")

    def read(self, size: int) -> memoryview:
        if size > len(self._view):
            self._view = memoryview(mmap.mmap(self.file.fileno(), 0))
        return self._view[:size]


class _Hosted:
    def __init__(self, setup: Setup, inboxes: Sequence[Path], files: dict[int, Path]) -> None:
        self._setup = setup
        self._inboxes = list(map(_Inbox, inboxes))
        self._outlets = [
            RowsOutlet(files.get(port, Path(os.devnull)))
            if wire.format == "arrow"
            else ValueOutlet(wire, setup.memory_mb)
            for port, wire in enumerate(setup.outputs)
        ]
        self._changes: list[bytes] = []
        self._sent = self._changed = self._logged = 0
        self._misuse: Failure | None = None
        self._module: Module | None = None
        self.round = 0
        """How many events have ended with changes to the settings."""

    def load(self) -> None:
        runtime = self._setup.runtime
        self._module = getattr(import_module(f"levada.packages.{runtime}_module"), _CLASSES[runtime])(self._setup, self)

    def handle(self, event: Event, port: int, payload: bytes | Shared) -> list[bytes]:
        assert self._module
        given = self._inboxes[payload.inbox].read(payload.size) if isinstance(payload, Shared) else payload
        self._module.handle(event, port, given)
        if self._misuse:
            # A module that caught this and went on would lose rows silently.
            raise self._misuse
        changes, self._changes = self._changes, []
        self._sent = self._changed = 0
        self.round += bool(changes)
        return changes

    def results(self) -> dict[int, Any]:
        results = {}
        for port, outlet in enumerate(self._outlets):
            with self._sending(port):
                for result in outlet.result():
                    results[port] = result
        return results

    def close(self) -> None:
        self._outlets.clear()
        while self._inboxes:
            self._inboxes.pop().file.close()
        if self._module:
            self._module.close()
            self._module = None

    def send(self, port: int, payload: Payload) -> None:
        if not 0 <= port < len(self._outlets):
            raise Failure(f"the module sent to output {port}, but it has {len(self._outlets)}, from 0", "node_error")
        with self._sending(port):
            self._sent += self._outlets[port].take(payload)
            if self._sent > (most := SENT_PER_MEMORY * self._setup.memory_mb) << 20:
                message = f'it passes {most:,} MB in one event, {SENT_PER_MEMORY} times "limits.memory_mb"; raise that'
                raise Failure(message, "limit_exceeded")

    @contextmanager
    def _sending(self, port: int) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            message = f'what the module sent to "{self._setup.outputs[port].name}" is refused: {failure.message}'
            self._misuse = Failure(message, failure.code)
            raise self._misuse from None

    def log(self, text: str) -> None:
        # The engine bounds the log, and says so. Here it is only spared what it would drop.
        if self._logged <= 2 * MOST_LOG_CHARACTERS:
            line = text[: 2 * MOST_LOG_CHARACTERS].removesuffix("\n") + "\n"
            self._logged += len(line)
            sys.stdout.write(line)

    def change_settings(self, changes: bytes) -> None:
        self._changed += len(changes) + 1
        if self._changed > MOST_CHANGED_BYTES:
            message = f"the module changed its settings by more than {MOST_CHANGED_BYTES >> 20} MB in one event"
            raise Failure(message, "limit_exceeded")
        self._changes.append(bytes(changes))


_hosted: list[_Hosted] = []
"""A worker serves one step at a time."""


@contextmanager
def _stopping_on_failure() -> Iterator[_Hosted]:
    try:
        yield _hosted[0]
    except BaseException:
        _hosted.pop().close()
        raise


def start(setup: Setup, inboxes: Sequence[Path], files: dict[int, Path]) -> None:
    """Once this returns the files are open, and need their names no more. Rows with no file are dropped."""
    _hosted[:] = [_Hosted(setup, inboxes, files)]
    with _stopping_on_failure() as hosted:
        hosted.load()


def handle(round: int, event: Event, port: int, payload: bytes | Shared) -> list[bytes]:
    """Gives the changes that the module made to its settings.

    Events that were already on their way when it failed, or changed its settings, are passed over.
    """
    if not _hosted or round != _hosted[0].round:
        return []
    with _stopping_on_failure() as hosted:
        return hosted.handle(event, port, payload)


def stop() -> dict[int, Any]:
    """For each output that was sent anything: its value, or `Written`."""
    with _stopping_on_failure() as hosted:
        results = hosted.results()
    _hosted.pop().close()
    return results
