"""A step of a package's node: its inputs become the module's events, and what the module sends its outputs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import msgspec
import pyarrow as pa

from levada.data.arrow import column_of, outbound
from levada.data.columns import DECLARED_TYPE
from levada.data.definition import Kept
from levada.data.intake import from_kept
from levada.data.lazy import MAX_LOADED_ITEMS, Lazy
from levada.data.records import to_arrow, to_records
from levada.data.table import Table
from levada.data.values import json_pieces, kind_of, to_json_bytes
from levada.node.context import Context
from levada.node.ports import Outputs, Rows, as_rows
from levada.packages.changing import Changing
from levada.packages.driving import driving
from levada.packages.module import Event, Setup, Wire
from levada.packages.outlets import Written
from levada.packages.package import Package, from_content
from levada.packages.specs import PortSpec
from levada.problems import Failure, require
from levada.workers import Log

TAGS = "levada.tags"
"""The key of a column's metadata for the tags of the outputs that it has left by, as a JSON list."""
_MOST_LISTED_BYTES = 256 * 2**20


def run_step(
    package: Package, node_id: str, settings: dict[str, Any], inputs: dict[str, Any], context: Context
) -> Outputs:
    """Blocks. `inputs` has those that are wired, by name."""
    if not context.cluster:
        return _run(package, node_id, settings, inputs, context.note, context.log)
    sending = context.send(_run_sent, inputs, package.name, package.content, node_id, settings)
    outputs, notes = context.block_on(sending)
    for name, value in notes.items():
        context.note(name, value)
    return Outputs(outputs)


def _run_sent(
    inputs: dict[str, Any], name: str, content: bytes, node_id: str, settings: dict[str, Any]
) -> tuple[Outputs, dict[str, Any]]:
    """On a cluster's worker, where the package need not be installed."""
    notes: dict[str, Any] = {}
    outputs = _run(_received(name, content), node_id, settings, inputs, notes.__setitem__, print)
    return outputs, notes


_received = lru_cache(maxsize=8)(from_content)


def _run(
    package: Package,
    node_id: str,
    settings: dict[str, Any],
    inputs: dict[str, Any],
    note: Callable[[str, Any], None],
    log: Log,
) -> Outputs:
    spec = package.nodes[node_id]
    setup, own = _setup(package, node_id, settings)
    given = {port: _fitted(inputs[wire.name], wire) for port, wire in enumerate(setup.inputs) if wire.name in inputs}
    has_table = any(isinstance(each, Table) for each in given.values())
    readers = {port: _reader(each) for port, each in given.items() if not isinstance(each, bytes)}
    if has_table:
        # Lazy inputs are not in the journal, and an editor needs their columns to call `reconfigure`.
        schemas = {setup.inputs[port].name: each.schema.serialize().to_pybytes() for port, each in readers.items()}
        note("columns", schemas)
    with driving(setup, Changing(spec, own, log).apply, log) as driver:
        driver.start(keeps_rows=True, shares_memory=has_table)
        driver.tell(Event.SETTINGS, 0, to_json_bytes(own))
        for port in given:
            driver.tell(Event.INPUT, port, readers[port].schema if port in readers else b"")
        for port, each in given.items():
            for content in [each] if isinstance(each, bytes) else _filled(readers[port]):
                driver.tell(Event.BATCH, port, content)
            driver.tell(Event.END, port)
        driver.tell(Event.FINISH)
        sent = driver.stop()
    outputs = Outputs()
    for port, output in enumerate(spec.outputs_for(settings)):
        if output.format == "arrow":
            linked = readers[output.linked_input].schema if output.linked_input in readers else pa.schema([])
            as_list = bool(readers) and not has_table
            outputs[output.name] = _rows(sent.get(port), driver.files[port], output, linked, as_list)
        elif port in sent:
            outputs[output.name] = sent[port]
    return outputs


def reconfigure(
    package: Package, node_id: str, settings: dict[str, Any], columns: Mapping[str, pa.Schema]
) -> dict[str, Any]:
    """Blocks. The settings as the module leaves them, once it has seen them and its inputs' columns."""
    setup, own = _setup(package, node_id, settings)
    changing = Changing(package.nodes[node_id], own)
    with driving(setup, changing.apply, lambda _: None) as driver:
        driver.start(keeps_rows=False, shares_memory=False)
        driver.tell(Event.SETTINGS, 0, to_json_bytes(own))
        for port, wire in enumerate(setup.inputs):
            if wire.name in columns:
                driver.tell(Event.INPUT, port, columns[wire.name] if wire.format == "arrow" else b"")
        driver.stop()
    return settings | changing.settings


def _setup(package: Package, node_id: str, settings: dict[str, Any]) -> tuple[Setup, dict[str, Any]]:
    """Also the settings that are the module's own."""
    spec, own = package.nodes[node_id], dict(settings)
    limits = own.pop("limits", None) or {}
    runtime, file = package.module_of(spec)
    if runtime == "wasm":
        require("wasm", "wasmtime")
    inputs = tuple(Wire(port.name, port.format) for port in spec.inputs_for(settings))
    outputs = tuple(Wire(port.name, port.format) for port in spec.outputs_for(settings))
    return Setup(runtime, package.unpacked(), file, node_id, inputs, outputs, package.cache, **limits), own


def _fitted(value: Any, wire: Wire) -> Rows | bytes:
    what = "the input" if wire.name == "in" else f'the input "{wire.name}"'
    if wire.format == "arrow":
        return as_rows(value, what)
    if wire.format == "json":
        return b"".join(json_pieces(value.load() if isinstance(value, Lazy) else value))
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes) and wire.format == "bytes":
        return value
    raise Failure(f"{what} must be {'text' if wire.format == 'text' else 'bytes or text'}, not {kind_of(value)}")


def _reader(rows: Rows) -> pa.RecordBatchReader:
    if isinstance(rows, Table):
        return rows.batches()
    columns, batches = to_arrow(rows)
    return outbound(columns, batches.to_reader())


def _filled(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (batch for batch in batches if batch.num_rows)


def _rows(written: Written | None, file: Any, output: PortSpec, linked: pa.Schema, as_list: bool) -> Rows:
    if as_list and not (written and written.length):
        return []
    if not written:
        return Table.from_arrow(pa.Table.from_batches([], _described(linked, linked, output)))
    # pyarrow would give the size that the file had when it was opened.
    size = os.fstat(file.fileno()).st_size
    kept = Kept(file, size, written.row_bytes)
    if not as_list or written.length > MAX_LOADED_ITEMS or size > _MOST_LISTED_BYTES:
        return from_kept(_described(written.schema, linked, output), kept, written.length)
    columns = list(map(column_of, written.schema))
    if any(column.type == "FLOAT" for column in columns):
        # Only a table widens these to the number that was meant.
        return from_kept(written.schema, kept, written.length).load()
    return [record for batch in kept() for record in to_records(columns, batch)]


def _described(schema: pa.Schema, linked: pa.Schema, output: PortSpec) -> pa.Schema:
    """A column has the metadata of its namesake in the linked input, under its own; and the output's tags."""
    namesakes = {field.name: field for field in linked}
    fields = []
    for field in schema:
        before = namesakes.get(field.name, field)
        inherited, own = dict(before.metadata or {}), field.metadata or {}
        if before.type != field.type:
            inherited.pop(DECLARED_TYPE.encode(), None)
        metadata = inherited | own
        if tags := [*_tags(inherited), *_tags(own), *output.tags]:
            metadata[TAGS.encode()] = to_json_bytes(list(dict.fromkeys(tags)))
        fields.append(field.with_metadata(metadata))
    return pa.schema(fields)


def _tags(metadata: Mapping[bytes, bytes]) -> list[str]:
    try:
        return msgspec.json.decode(metadata.get(TAGS.encode(), b"[]"), type=list[str])
    except (msgspec.DecodeError, ValueError):
        raise Failure(f'a column\'s metadata "{TAGS}" must be a JSON list of texts') from None
