"""Arrow's own parser of JSON Lines, where it is sure to agree with the exact one. It is several times faster."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from levada.data.inference import MAX_EXACT_FLOAT
from levada.data.values import parse_number

_SCALARS = (pa.null(), pa.bool_(), pa.int64(), pa.float64(), pa.string())
_DIGITS_AS_ZEROS = bytes(ord("0") if byte in b"0123456789." else ord(" ") for byte in range(256))
_LONG_RUN = re.compile(b"0" * 16 + b"0*")
_NUMBER = re.compile(rb"[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?(?=\s*[,}\]])")
_TINY = tuple(re.compile(letter + rb"-0*[1-9][0-9]{2,}\s*[,}\]]") for letter in (b"e", b"E"))


def parse_natively(lines: bytes, schema: pa.Schema) -> pa.RecordBatch | None:
    """The rows, if they fit the schema as it is. A new key, another type and a repeated key are all refused."""
    if not schema.names or not lines or not all(map(_is_native, schema.types)):
        return None
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(lines), parse_options=options)
    except pa.ArrowException:
        return None
    if table.num_rows != lines.count(b"\n") + (not lines.endswith(b"\n")):
        return None
    (batch,) = table.combine_chunks().to_batches()
    floats = [leaf for column in batch.columns for leaf in _floats(column)]
    return batch if not floats or (all(map(_is_modest, floats)) and _floats_are_exact(lines)) else None


def _is_native(kind: Any) -> bool:
    return (
        all(_is_native(kind.field(part).type) for part in range(kind.num_fields))
        if kind.num_fields
        else kind in _SCALARS
    )


def _floats(array: Any) -> list[Any]:
    if pa.types.is_struct(array.type):
        return [leaf for part in array.flatten() for leaf in _floats(part)]
    if pa.types.is_list(array.type):
        return _floats(array.values)
    return [array] if array.type == pa.float64() else []


def _is_modest(floats: Any) -> bool:
    """None is NaN, or so large that it may have been an integer that lost digits."""
    return pc.all(pc.less(pc.abs(floats), pa.scalar(MAX_EXACT_FLOAT, pa.float64()))).as_py() is not False


def _floats_are_exact(lines: bytes) -> bool:
    """A float keeps any 15 digits, short of the tiniest exponents; only longer numbers need a look."""
    if any(tiny.search(lines) for tiny in _TINY):
        return False
    starts = (run.start() for run in _LONG_RUN.finditer(lines.translate(_DIGITS_AS_ZEROS)))
    numbers = [number[0] for start in starts if (number := _NUMBER.match(lines, start))]
    return all(_is_exact(number) for number in numbers if not number.isdigit())


def _is_exact(number: bytes) -> bool:
    return repr(float(number)).encode() == number or isinstance(parse_number(number.decode()), float)
