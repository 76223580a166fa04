"""In a worker: what a module sends on one output, checked and kept."""

from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from levada.data.arrow import conformed, inbound, scannable
from levada.data.disk import disk_failure
from levada.data.values import from_json
from levada.packages.batches import read_untrusted
from levada.packages.module import Payload, Wire
from levada.problems import Failure


class Written(NamedTuple):
    """The rows in an output's file, an Arrow stream whose columns are called `c0`, `c1`, ..."""

    schema: pa.Schema
    length: int
    row_bytes: int


class RowsOutlet:
    """Writes straight to the file that the step's table will read, so the rows never cross back."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = pa.OSFile(str(path), "wb")
        self._writer: Any = None
        self._first = self._schema = pa.schema([])
        self._names: list[str] = []
        self._length = self._row_bytes = 0

    def take(self, payload: Payload) -> int:
        """Gives its weight in bytes. A row weighs at least one, though rows of nulls take no room."""
        schema, batches = read_untrusted(payload)
        rows = sum(batch.num_rows for batch in batches)
        try:
            if not self._writer:
                self._begin(schema)
            elif schema != self._first:
                raise Failure(f"its columns are ({_listed(schema)}), but were ({_listed(self._first)}) before")
            for batch in batches:
                self._writer.write_batch(conformed(batch, self._schema).rename_columns(self._names))
        except OSError as error:
            raise disk_failure(error, "write", self._path) from None
        self._length += rows
        self._row_bytes = max(self._row_bytes, len(payload) // rows if rows else 0)
        return max(len(payload), rows)

    def _begin(self, schema: pa.Schema) -> None:
        self._first = schema
        self._schema = pa.schema(field.with_type(scannable(field.type)) for field in schema)
        inbound(self._schema)
        self._names = [f"c{position}" for position in range(len(schema))]
        stored = pa.schema(field.with_name(name) for field, name in zip(self._schema, self._names, strict=True))
        self._writer = pa.ipc.new_stream(self._file, stored)

    def result(self) -> list[Written]:
        """Empty if nothing was sent."""
        if not self._writer:
            return []
        try:
            self._writer.close()
        except OSError as error:
            raise disk_failure(error, "write", self._path) from None
        return [Written(self._schema, self._length, self._row_bytes)]


def _listed(schema: pa.Schema) -> str:
    return ", ".join(f"{field.name}: {field.type}" + " not null" * (not field.nullable) for field in schema)[:1000]


class ValueOutlet:
    """Pieces of text or bytes are joined. JSON is sent whole, once."""

    def __init__(self, wire: Wire, memory_mb: int) -> None:
        self._format = wire.format
        self._memory_mb = memory_mb
        self._held: bytearray | None = None

    def take(self, payload: Payload) -> int:
        if self._held is None:
            self._held = bytearray()
        elif self._format == "json":
            raise Failure("it is the second value there, and a JSON output takes one; send a list of them instead")
        if len(self._held) + len(payload) > self._memory_mb << 20:
            raise Failure(f'it passes {self._memory_mb} MB in all; raise "limits.memory_mb"', "limit_exceeded")
        self._held += payload
        return len(payload)

    def result(self) -> list[Any]:
        """Empty if nothing was sent."""
        if self._held is None:
            return []
        if self._format == "bytes":
            return [bytes(self._held)]
        try:
            text = self._held.decode()
        except UnicodeDecodeError as error:
            raise Failure(f"it is not UTF-8 text, at byte {error.start}") from None
        return [from_json(text) if self._format == "json" else text]
