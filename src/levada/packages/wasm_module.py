"""A package's module as WebAssembly, on wasmtime. It reaches nothing but its own memory and the host's few calls."""

import json
import math
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

import wasmtime

from levada.packages.module import Event, Host, Payload, Setup
from levada.packages.wasm_compiling import WASI, cause, compiled, new_engine
from levada.problems import Failure
from levada.sandbox.program import FAILED, MEGABYTE

_LONGEST_TEXT = 8_192
"""Bytes of one log line or message."""
_MOST_PIECES = 1_024
"""Of one write to stdout. Our own loops over what a module passes cannot be interrupted, so they are bounded."""
_WATCH_SECONDS = 0.05
_STDOUT, _STDERR = 1, 2
_OK, _BAD_DESCRIPTOR = 0, 8


class WasmModule:
    def __init__(self, setup: Setup, host: Host) -> None:
        self._setup, self._host = setup, host
        self._memory: wasmtime.Memory | None = None
        self._started = False
        self._deadline = math.inf
        self._printed = {_STDOUT: b"", _STDERR: b""}
        """The line that each has begun."""
        with ExitStack() as owned:
            # An epoch belongs to an engine: with one of its own, a module's time limit stops no other.
            self._engine = owned.enter_context(new_engine())
            module = owned.enter_context(compiled(self._engine, setup))
            self._store = owned.enter_context(wasmtime.Store(self._engine))
            self._store.set_limits(setup.memory_mb * MEGABYTE, table_elements=1_000_000, tables=4, memories=1)
            self._store.set_wasi(wasmtime.WasiConfig())
            linker = owned.enter_context(wasmtime.Linker(self._engine))
            self._define_imports(linker)
            owned.enter_context(self._watching())
            with self._guarded():
                self._start(linker.instantiate(self._store, module))
            self._owned = owned.pop_all()

    def handle(self, event: Event, port: int, payload: Payload) -> None:
        with self._guarded():
            self._call("levada_event", int(event), port, *self._put(payload))

    def close(self) -> None:
        self._memory = None
        self._owned.close()

    def _start(self, instance: wasmtime.Instance) -> None:
        self._exports = instance.exports(self._store)
        memory = self._exports["memory"]
        assert isinstance(memory, wasmtime.Memory)
        self._memory = memory
        if "_initialize" in self._exports:
            self._call("_initialize")
        step = {
            "node": self._setup.node,
            "inputs": [wire.name for wire in self._setup.inputs],
            "outputs": [wire.name for wire in self._setup.outputs],
        }
        self._call("levada_start", *self._put(json.dumps(step, ensure_ascii=False).encode()))
        self._started = True

    def _call(self, name: str, *arguments: int) -> int:
        function = self._exports[name]
        assert isinstance(function, wasmtime.Func)
        return function(self._store, *arguments) or 0

    def _put(self, payload: Payload) -> tuple[int, int]:
        """Copy a payload into the module, and give its address and size."""
        source = memoryview(payload).cast("B")
        size = len(source)
        if not size:
            return 0, 0
        address = self._call("levada_buffer", size) if size < self._setup.memory_mb * MEGABYTE else 0
        if not address:
            raise self._failure(f"it has no room for {size:,} bytes of input; {self._memory_advice}")
        self._view(address, size)[:] = source
        return address, size

    def _view(self, address: int, size: int) -> memoryview:
        """Part of the module's memory, good until the module next runs."""
        if self._memory is None:
            raise self._failure("it called the host from its start function; do that in _initialize")
        # WebAssembly's addresses are unsigned, and reach us as signed.
        address, size = address % 2**32, size % 2**32
        if address + size > self._memory.data_len(self._store):
            raise self._failure(f"it pointed at {size:,} bytes from address {address:,}, outside its memory")
        return memoryview(self._memory.get_buffer_ptr(self._store, size, address) if size else b"").cast("B")

    def _text(self, address: int, size: int) -> str:
        view = self._view(address, size)
        return str(view[:_LONGEST_TEXT], "utf-8", "replace") + ("..." if len(view) > _LONGEST_TEXT else "")

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """A thread interrupts the module once its deadline has passed. A timer for each event would slow batches."""
        closed = threading.Event()

        def watch() -> None:
            while not closed.wait(_WATCH_SECONDS):
                if time.monotonic() > self._deadline:
                    self._engine.increment_epoch()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            closed.set()
            watcher.join()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Run the module's code under its time limit, and explain a trap."""
        self._store.set_epoch_deadline(1)
        self._deadline = time.monotonic() + self._setup.seconds
        try:
            yield
        except wasmtime.Trap as trap:
            raise self._trapped(trap) from None
        except wasmtime.WasmtimeError as error:
            advice = f"; {self._memory_advice}" if "memory limits" in str(error) else ""
            raise self._failure(cause(error) + advice) from None
        finally:
            self._deadline = math.inf
            for descriptor, begun in self._printed.items():
                if begun:
                    self._print(descriptor, b"\n")

    def _trapped(self, trap: wasmtime.Trap) -> Failure:
        place = next((f" in {frame.func_name[:100]}" for frame in trap.frames if frame.func_name), "")
        if trap.trap_code is wasmtime.TrapCode.INTERRUPT:
            reason = f'it ran for more than {self._setup.seconds:g} s{place}; raise "limits.seconds"'
            return self._failure(reason, "timeout")
        reason = f"it trapped{place}: {cause(trap).removeprefix('wasm trap: ')}"
        # wasmtime does not tell us that it refused more memory, after which most programs abort.
        used = self._memory.data_len(self._store) // MEGABYTE if self._memory else 0
        if used >= self._setup.memory_mb / 2:
            reason += f". It had taken {used} MB; {self._memory_advice}"
        return self._failure(reason)

    @property
    def _memory_advice(self) -> str:
        return f'if it needs more than {self._setup.memory_mb} MB of memory, raise "limits.memory_mb"'

    def _failure(self, reason: str, code: str = FAILED) -> Failure:
        return Failure(f"{self._setup.file} failed: {reason}", code)

    def _define_imports(self, linker: wasmtime.Linker) -> None:
        def define(origin: str, name: str, takes: int, gives: int, function: Callable[..., int | None]) -> None:
            parameters, results = ([wasmtime.ValType.i32() for _ in range(count)] for count in (takes, gives))
            linker.define_func(origin, name, wasmtime.FuncType(parameters, results), function)

        define("levada", "send", 3, 0, lambda port, *place: self._host.send(port, self._handed_over(*place)))
        define("levada", "change_settings", 2, 0, lambda *at: self._host.change_settings(bytes(self._handed_over(*at))))
        define("levada", "log", 2, 0, lambda *place: self._host.log(self._text(*place)))
        define("levada", "fail", 2, 0, lambda *place: self._fail(self._text(*place)))
        linker.define_wasi()
        linker.allow_shadowing = True
        define(WASI, "fd_write", 4, 1, self._write)
        define(WASI, "proc_exit", 1, 0, lambda status: self._fail(f"it exited with status {status}"))
        # An epoch does not interrupt a sleep.
        define(WASI, "poll_oneoff", 4, 1, lambda *_: self._fail("it tried to sleep or wait, which a module may not"))

    def _handed_over(self, address: int, size: int) -> memoryview:
        if not self._started:
            self._fail("it may send, or change its settings, only during an event")
        return self._view(address, size)

    def _fail(self, reason: str) -> NoReturn:
        raise self._failure(reason)

    def _write(self, descriptor: int, pieces: int, count: int, written: int) -> int:
        """WASI's fd_write. It may take less than it is offered, and the caller then offers the rest."""
        if descriptor not in self._printed:
            return _BAD_DESCRIPTOR
        taken = b""
        for address, size in struct.iter_unpack("<II", self._view(pieces, 8 * min(count % 2**32, _MOST_PIECES))):
            taken += self._view(address, size)[: _LONGEST_TEXT - len(taken)]
        self._view(written, 4)[:] = struct.pack("<I", len(taken))
        self._print(descriptor, taken)
        return _OK

    def _print(self, descriptor: int, text: bytes) -> None:
        *lines, begun = (self._printed[descriptor] + text).split(b"\n")
        if len(begun) >= _LONGEST_TEXT:
            lines, begun = [*lines, begun], b""
        self._printed[descriptor] = begun
        for line in lines:
            self._host.log(line.decode(errors="replace"))
