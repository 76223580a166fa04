"""The module interface, which is the same in each runtime: the events that a module gets, and what it may call.

A port is its position among the step's inputs or outputs, once those have grown. What crosses one is bytes, in the
port's data format: for Arrow, a whole IPC stream of the schema and at most one batch.
"""

from enum import IntEnum
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

Runtime = Literal["wasm", "javascript", "python"]
Payload = bytes | memoryview


class Event(IntEnum):
    """WebAssembly modules are compiled against these numbers, so they never change."""

    SETTINGS = 0
    """First, and again after the module has changed them. The payload is the settings, as JSON."""
    INPUT = 1
    """For each wired input, before any batch. The payload is its schema alone, if its format is Arrow."""
    BATCH = 2
    END = 3
    """An input has no more batches."""
    FINISH = 4
    """All inputs have ended."""


class Wire(NamedTuple):
    """A port of one step."""

    name: str
    format: Literal["arrow", "json", "text", "bytes"]


class Setup(NamedTuple):
    """All that a runtime needs to start a module for one step. It is sent to a worker."""

    runtime: Runtime
    root: Path
    """The unpacked package. The folder is named for the package's digest, and never changes."""
    file: str
    """The module, from `root`."""
    node: str
    """The node's id in the manifest; empty if it defines just one."""
    inputs: tuple[Wire, ...]
    outputs: tuple[Wire, ...]
    cache: Path
    """A folder for what is compiled."""
    seconds: float = 30
    """For each event."""
    memory_mb: int = 512


class Host(Protocol):
    """A payload is only good during the call. Each method raises `Failure` if the module misuses it."""

    def send(self, port: int, payload: Payload) -> None: ...

    def log(self, text: str) -> None: ...

    def change_settings(self, changes: bytes) -> None:
        """A JSON object, whose keys replace those of the settings."""


class Module(Protocol):
    """One step's instance of a module, in a worker. It keeps its state from the first event to `close`."""

    def __init__(self, setup: Setup, host: Host) -> None: ...

    def handle(self, event: Event, port: int, payload: Payload) -> None:
        """Raises `Failure` if the module fails, traps or passes a limit."""

    def close(self) -> None: ...
