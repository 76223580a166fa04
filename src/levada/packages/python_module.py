"""A module in Python. It is trusted: it may do all that the worker may, and only its time is limited."""

from collections.abc import Iterable, Mapping
from inspect import isasyncgenfunction, iscoroutinefunction, isfunction, isgeneratorfunction
from typing import Any

import pyarrow as pa

from levada.data.arrow import outbound
from levada.data.values import from_json, to_json_bytes
from levada.packages.addressing import output_position
from levada.packages.batches import as_stream
from levada.packages.misspellings import near_misses
from levada.packages.module import Event, Host, Payload, Setup
from levada.problems import Failure
from levada.workers.results import as_value
from levada.workers.user_code import UserCode


class ModuleNode:
    """The `node` that a module's functions are given."""

    def __init__(self, setup: Setup, host: Host) -> None:
        self.id = setup.node
        self.settings: dict[str, Any] = {}
        self.state: Any = {}
        self.inputs = [wire.name for wire in setup.inputs]
        self.outputs = [wire.name for wire in setup.outputs]
        self.has_sent = False
        self._wires = setup.outputs
        self._host = host

    def send(self, port: str | int, data: Any) -> None:
        position = output_position(port, self._wires)
        name, format = self._wires[position]
        payloads: Iterable[Payload]
        if format == "arrow":
            payloads = (memoryview(as_stream(rows)).cast("B") for rows in _batches(data, name))
        elif format == "json":
            payloads = [to_json_bytes(as_value(data, "what was sent"))]
        elif isinstance(data, str if format == "text" else bytes | bytearray | memoryview):
            payloads = [data.encode() if isinstance(data, str) else bytes(data)]
        else:
            raise TypeError(f'the output "{name}" takes {format}, not {type(data).__name__}')
        for payload in payloads:
            self._host.send(position, payload)
        self.has_sent = True

    def log(self, text: object) -> None:
        self._host.log(str(text))

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        self._host.change_settings(to_json_bytes(as_value(changes, "the changes")))


def _batches(data: Any, port: str) -> Iterable[pa.Schema | pa.RecordBatch]:
    if isinstance(data, pa.RecordBatch | pa.Schema):
        yield data
    elif isinstance(data, list):
        from levada.data.records import to_arrow

        columns, rows = to_arrow(as_value(data, "what was sent"))
        yield from outbound(columns, rows.to_reader())
    elif hasattr(data, "__arrow_c_stream__"):
        reader = data if isinstance(data, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(data)
        yield reader.schema
        yield from reader
    else:
        raise TypeError(f'the output "{port}" takes Arrow data or a list of records, not {type(data).__name__}')


def _functions_of(code: object, source: str, file: str) -> dict[Event, Any]:
    """Refuses a module whose code would never run, as its step would succeed with no rows."""
    functions = {event: found for event in Event if callable(found := getattr(code, event.name.lower(), None))}
    if not functions:
        names = ", ".join(event.name.lower() for event in Event)
        raise Failure(f"{file} defines none of the functions {names}", "invalid_config")
    for name, meant in near_misses(source).items():
        if Event[meant.upper()] not in functions and isfunction(getattr(code, name, None)):
            raise Failure(f'{file}: nothing calls "{name}"; did you mean "{meant}"?', "invalid_config")
    for event, function in functions.items():
        if isgeneratorfunction(function) or iscoroutinefunction(function) or isasyncgenfunction(function):
            advice = "write a plain function that calls node.send(port, data)"
            raise Failure(f"{file}: {event.name.lower()} cannot be async or yield; {advice}", "invalid_config")
    return functions


class PythonModule:
    def __init__(self, setup: Setup, host: Host) -> None:
        path = setup.root / setup.file
        try:
            source = path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise Failure(f"{setup.file} is not UTF-8 text", "invalid_config") from None
        self._functions = _functions_of(UserCode.of(source, None, path.parent, entry=None).load(), source, setup.file)
        self._file = setup.file
        self._returner: str | None = None
        self._inputs = setup.inputs
        self._node = ModuleNode(setup, host)

    def handle(self, event: Event, port: int, payload: Payload) -> None:
        if event == Event.SETTINGS:
            self._node.settings = from_json(bytes(payload))
        result = self._call(event, port, payload) if event in self._functions else None
        if result is not None and event not in (Event.SETTINGS, Event.INPUT):
            self._returner = event.name.lower()
        if event == Event.FINISH and self._returner and not self._node.has_sent:
            advice = "call node.send(port, data)"
            raise Failure(f"{self._file}: {self._returner} returned a value, but nothing was sent; {advice}")

    def _call(self, event: Event, port: int, payload: Payload) -> Any:
        function = self._functions[event]
        if event in (Event.SETTINGS, Event.FINISH):
            return function(self._node)
        if event == Event.END:
            return function(self._node, self._inputs[port].name)
        # A copy, as the module may keep it.
        return function(self._node, self._inputs[port].name, self._read(event, port, bytes(payload)))

    def _read(self, event: Event, port: int, payload: bytes) -> Any:
        format = self._inputs[port].format
        if format == "arrow":
            reader = pa.ipc.open_stream(payload)
            return reader.schema if event == Event.INPUT else reader.read_next_batch()
        if event == Event.INPUT:
            return None
        return from_json(payload) if format == "json" else payload.decode() if format == "text" else payload

    def close(self) -> None:
        self._node.state = None
