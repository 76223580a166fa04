"""Write JSON and JSON Lines. A list and a table are both written an item a line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from levada.data.formats.options import WriteOptions
from levada.data.formats.rows import parts
from levada.data.lazy import Lazy, loaded
from levada.data.values import to_json_bytes


def write_json(data: Any, path: Path, options: WriteOptions) -> int:
    if not isinstance(data, list | Lazy):
        return write_lines(data, path, options)
    count = 0
    with path.open("wb") as file:
        for lines in _lines(data):
            file.writelines((b",\n" if count else b"[\n", b",\n".join(lines)))
            count += len(lines)
        file.write(b"\n]\n" if count else b"[]\n")
    return count


def write_lines(data: Any, path: Path, options: WriteOptions) -> int:
    count = 0
    with path.open("wb") as file:
        for lines in _lines(data if isinstance(data, list | Lazy) else [loaded(data)]):
            file.writelines((b"\n".join(lines), b"\n"))
            count += len(lines)
    return count


def _lines(items: list[Any] | Lazy) -> Iterator[list[bytes]]:
    return (list(map(to_json_bytes, part)) for part in parts(items))
