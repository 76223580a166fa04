"""Batches as they cross to a module and back: each is a whole Arrow stream."""

import struct
from typing import Any

import pyarrow as pa

from levada.data.arrow import check_names
from levada.packages.module import Payload
from levada.problems import Failure

_HEADER, _DATA, _COMPRESSION = 2, 1, 3
"""Fields of the format's `Message`, `DictionaryBatch` and `RecordBatch`."""


def write_stream(sink: Any, rows: pa.Schema | pa.RecordBatch) -> None:
    with pa.ipc.new_stream(sink, rows if isinstance(rows, pa.Schema) else rows.schema) as writer:
        if isinstance(rows, pa.RecordBatch):
            writer.write_batch(rows)


def as_stream(rows: pa.Schema | pa.RecordBatch) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    write_stream(sink, rows)
    return sink.getvalue()


def read_untrusted(payload: Payload) -> tuple[pa.Schema, list[pa.RecordBatch]]:
    """The batches lie in the payload itself, so they are good only as long as it is."""
    buffer = pa.py_buffer(payload)
    try:
        messages = list(pa.ipc.MessageReader.open_stream(buffer))
        if any(map(_is_compressed, messages)):
            # A few bytes could unpack to more than the machine has.
            raise Failure("it is compressed; write it without compression")
        if any(message.type == "dictionary" for message in messages):
            # A writer keeps each dictionary, to compare it with the next.
            buffer = pa.py_buffer(bytes(payload))
        reader = pa.ipc.open_stream(buffer)
        batches = list(reader)
        for batch in batches:
            batch.validate(full=True)
        check_names(reader.schema.names)
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        raise Failure(f"it is not a valid Arrow stream ({str(error)[:300]})") from None
    return reader.schema, batches


def _is_compressed(message: Any) -> bool:
    """pyarrow does not say, so this reads the message's FlatBuffers tables."""
    if message.type == "schema":
        return False
    metadata = message.metadata.to_pybytes()
    table = struct.unpack_from("<I", metadata)[0]
    for field in (_HEADER, *[_DATA] * (message.type == "dictionary"), _COMPRESSION):
        index = table - struct.unpack_from("<i", metadata, table)[0]
        slot = 4 + 2 * field
        is_listed = slot < struct.unpack_from("<H", metadata, index)[0]
        if not is_listed or not (offset := struct.unpack_from("<H", metadata, index + slot)[0]):
            return False
        table += offset + struct.unpack_from("<I", metadata, table + offset)[0]
    return True
