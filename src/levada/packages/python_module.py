"""A module in Python. It is trusted: it may do all that the worker may, and only its time is limited."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from levada.data.arrow import outbound
from levada.data.values import from_json, to_json_bytes
from levada.packages.batches import as_stream
from levada.packages.module import Event, Host, Payload, Setup
from levada.problems import Failure, suggest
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
        self._wires = setup.outputs
        self._host = host

    def send(self, port: str | int, data: Any) -> None:
        position = self._position(port)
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

    def log(self, text: object) -> None:
        self._host.log(str(text))

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        self._host.change_settings(to_json_bytes(as_value(changes, "the changes")))

    def _position(self, port: str | int) -> int:
        names = [wire.name for wire in self._wires]
        if port in names:
            return names.index(str(port))
        if port == "out" and names:
            return 0
        if isinstance(port, int) and 0 <= port < len(names):
            return port
        raise LookupError(f'the node has no output "{port}"; {suggest(str(port), names, "outputs")}')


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


class PythonModule:
    def __init__(self, setup: Setup, host: Host) -> None:
        path = setup.root / setup.file
        try:
            source = path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise Failure(f"{setup.file} is not UTF-8 text", "invalid_config") from None
        self._code = UserCode.of(source, None, path.parent, entry=None).load()
        self._inputs = setup.inputs
        self._node = ModuleNode(setup, host)

    def handle(self, event: Event, port: int, payload: Payload) -> None:
        if event == Event.SETTINGS:
            self._node.settings = from_json(bytes(payload))
        if not (function := getattr(self._code, event.name.lower(), None)):
            return
        if event in (Event.SETTINGS, Event.FINISH):
            function(self._node)
        elif event == Event.END:
            function(self._node, self._inputs[port].name)
        else:
            # A copy, as the module may keep it.
            function(self._node, self._inputs[port].name, self._read(event, port, bytes(payload)))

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
