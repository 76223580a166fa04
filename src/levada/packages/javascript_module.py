"""A module in JavaScript, in the sandbox of the `code` node. `javascript_node.js` is the other side.

QuickJS cannot time code that calls out of it, so the limit on time is kept by stopping the worker.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from levada.data.values import describe, from_json, to_json_bytes
from levada.packages.addressing import output_position
from levada.packages.batches import as_stream
from levada.packages.javascript_batches import Outlet, columns_of, pieces_of
from levada.packages.misspellings import near_misses
from levada.packages.module import Event, Host, Payload, Setup, Wire
from levada.problems import Failure
from levada.sandbox import host as sandbox
from levada.sandbox.javascript import JavaScript, Realm
from levada.sandbox.program import Program

_PRELUDE = Path(__file__).with_name("javascript_node.js")


def _find_entry(others: Iterable[str]) -> str:
    """What a module does not export can only be found by its name."""
    names = [*(event.name.lower() for event in Event), *others]
    declared = ", ".join(f'{name}: typeof {name} === "function" && {name}' for name in names)
    return f"""
;import * as $module from "<input>";
globalThis.$entry = $serve($module.default, $module, {{{declared}}});
"""


class _Outside(sandbox.Host):
    """What the module can reach: `utils`, and the calls of `node`."""

    def __init__(self, setup: Setup, host: Host) -> None:
        self._outputs = setup.outputs
        self._host = host
        self.schemas: list[pa.Schema] = []
        self._outlets = [Outlet(self.schemas) for _ in setup.outputs]
        self.fault: BaseException | None = None
        """What the host raised. It cannot pass through QuickJS, and fails the step even if the module goes on."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def log(self, text: str) -> None:
        self._tell(self._host.log, text.removesuffix("\n"))

    def call(self, name: str, given: list[Any], named: dict[str, Any]) -> Any:
        if name not in ("node.send", "node.changeSettings"):
            return super().call(name, given, named)
        try:
            return self._send(*given) if name == "node.send" else self._change_settings(*given)
        except (Failure, LookupError) as error:
            raise ValueError(f"{name}: {error}") from None

    def flush(self) -> None:
        for port, outlet in enumerate(self._outlets):
            if outlet.unsent is not None:
                self._send_rows(port, outlet.unsent)

    def _tell(self, method: Callable[..., None], *arguments: Any) -> None:
        try:
            method(*arguments)
        except BaseException as error:
            self.fault = self.fault or error
            raise

    def _change_settings(self, changes: Any) -> None:
        if not isinstance(changes, dict):
            raise Failure(f"the changes must be an object, not {describe(changes)}")
        self._tell(self._host.change_settings, to_json_bytes(changes))

    def _send(self, port: Any, data: Any) -> None:
        position = output_position(port, self._outputs)
        wire = self._outputs[position]
        if wire.format != "arrow":
            self._tell(self._host.send, position, _written(wire, data))
        elif (batch := self._outlets[position].convert(data)) is not None:
            self._send_rows(position, batch)

    def _send_rows(self, port: int, batch: pa.RecordBatch) -> None:
        self._tell(self._host.send, port, memoryview(as_stream(batch)).cast("B"))


def _written(wire: Wire, data: Any) -> bytes:
    if wire.format == "json":
        return to_json_bytes(data)
    if wire.format == "text" and isinstance(data, str):
        return data.encode()
    if wire.format == "bytes" and isinstance(data, bytes):
        return data
    wanted = "text" if wire.format == "text" else "a Uint8Array"
    raise Failure(f'the output "{wire.name}" takes {wanted}, not {describe(data)}')


class JavaScriptModule:
    def __init__(self, setup: Setup, host: Host) -> None:
        try:
            source = (setup.root / setup.file).read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise Failure(f"{setup.file} is not UTF-8 text", "invalid_config") from None
        program = Program("javascript", source, setup.memory_mb, setup.memory_mb, setup.file, "limits.memory_mb")
        self._inputs = setup.inputs
        self._outside = _Outside(setup, host)
        self._script = JavaScript(program, source)
        misses = near_misses(source)
        self._realm: Realm | None = self._script.realm(self._outside, _find_entry(misses), [_PRELUDE])
        inputs, outputs = ([wire.name for wire in wires] for wires in (setup.inputs, setup.outputs))
        self._call("start", {"id": setup.node, "inputs": inputs, "outputs": outputs}, misses)

    def handle(self, event: Event, port: int, payload: Payload) -> None:
        if event == Event.SETTINGS:
            self._call("settings", from_json(bytes(payload)))
        elif event == Event.INPUT:
            self._input(self._inputs[port], payload)
        elif event == Event.BATCH:
            self._batch(self._inputs[port], payload)
        elif event == Event.END:
            self._call("end", self._inputs[port].name)
        else:
            self._call("finish")
            self._outside.flush()

    def close(self) -> None:
        self._realm = None

    def _input(self, wire: Wire, payload: Payload) -> None:
        columns = None
        if wire.format == "arrow":
            schema = pa.ipc.open_stream(pa.py_buffer(payload)).schema
            self._outside.schemas.append(schema)
            columns = columns_of(schema)
        self._call("input", wire.name, columns)

    def _batch(self, wire: Wire, payload: Payload) -> None:
        if wire.format == "arrow":
            for batch in pa.ipc.open_stream(pa.py_buffer(payload)):
                for piece in pieces_of(batch):
                    self._call("batch", wire.name, piece)
        elif wire.format == "json":
            self._call("batch", wire.name, from_json(bytes(payload)))
        else:
            self._call("batch", wire.name, str(payload, "utf-8") if wire.format == "text" else bytes(payload))

    def _call(self, *message: Any) -> None:
        assert self._realm
        try:
            self._script.call_in(self._realm, message)
        finally:
            if self._outside.fault:
                raise self._outside.fault
