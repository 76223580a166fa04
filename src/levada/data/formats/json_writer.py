"""Write JSON and JSON Lines. A list and a table are both written an item a line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from levada.data.formats.options import WriteOptions
from levada.data.formats.rows import parts
from levada.data.lazy import Lazy, loaded
from levada.data.table import Table
from levada.data.values import to_json_bytes

_ESCAPED = re.compile(r'["\\\x00-\x1f]')
"""What msgspec allows in a key, but not in the name of a field."""
_ROW_ENCODER = msgspec.json.Encoder(decimal_format="number")


def write_json(data: Any, path: Path, options: WriteOptions) -> int:
    if not isinstance(data, list | Lazy):
        return write_lines(data, path, options)
    count = 0
    with path.open("wb") as file:
        for length, lines in _lines(data):
            file.writelines((b",\n" if count else b"[\n", lines[:-1].replace(b"\n", b",\n")))
            count += length
        file.write(b"\n]\n" if count else b"[]\n")
    return count


def write_lines(data: Any, path: Path, options: WriteOptions) -> int:
    count = 0
    with path.open("wb") as file:
        for length, lines in _lines(data if isinstance(data, list | Lazy) else [loaded(data)]):
            file.write(lines)
            count += length
    return count


def _lines(items: list[Any] | Lazy) -> Iterator[tuple[int, bytes]]:
    """Some items at a time: how many, and their lines."""
    names = [column.name for column in items.columns] if isinstance(items, Table) else []
    if isinstance(items, Table) and names and not any(map(_ESCAPED.search, names)):
        # Structs cost far less to make than dicts, and encode the same.
        fields = {f"c{position}": name for position, name in enumerate(names)}
        row = msgspec.defstruct("Row", list(fields), rename=fields, gc=False)
        return ((len(part[0]), _ROW_ENCODER.encode_lines(map(row, *part))) for part in items.by_column())
    return ((len(part), b"\n".join(map(to_json_bytes, part)) + b"\n") for part in parts(items))
