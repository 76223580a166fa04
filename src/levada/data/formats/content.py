"""Text and bytes: a file as one value, exactly as it is."""

import codecs
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.rows import parts
from levada.data.lazy import Lazy
from levada.data.values import as_text, describe, kind_of
from levada.problems import Failure

MAX_CONTENT_BYTES = 256 * 2**20


def read_bytes(paths: Sequence[Path], options: ReadOptions, most: int = MAX_CONTENT_BYTES) -> bytes:
    (path,) = paths
    if path.stat().st_size > most:
        raise Failure(f"{path} is over {most >> 20} MB, too large to be one value", "limit_exceeded")
    return path.read_bytes()


def read_text(paths: Sequence[Path], options: ReadOptions, most: int = MAX_CONTENT_BYTES) -> str:
    encoding = options.encoding
    try:
        return read_bytes(paths, options, most).decode(encoding).removeprefix(codecs.BOM_UTF8.decode())
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        advice = 'set "encoding" to the file\'s, such as "cp1252" or "utf-16"'
        raise Failure(f"{paths[0]}, line {line}: the bytes are not {encoding} text; {advice}") from None


def write_bytes(data: Any, path: Path, options: WriteOptions) -> int:
    if not isinstance(data, bytes | str):
        raise Failure(f'the input must be bytes or text, not {kind_of(data)}; pick the field in "from"')
    path.write_bytes(encoded(data) if isinstance(data, str) else data)
    return 1


def write_text(data: Any, path: Path, options: WriteOptions) -> int:
    if not isinstance(data, list | Lazy):
        path.write_bytes(encoded(_text(data, "the input")))
        return 1
    count = 0
    with path.open("wb") as file:
        for part in parts(data):
            file.write(encoded("".join([_text(item, f"item {at}") + "\n" for at, item in enumerate(part, count)])))
            count += len(part)
    return count


def encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise Failure(f"the text has {error.object[error.start]!a}, half a character, which UTF-8 lacks") from None


def _text(value: Any, what: str) -> str:
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, dict | list | Lazy | bytes):
        advice = 'set "file_format: bytes"' if isinstance(value, bytes) else "pick one field, or write JSON"
        raise Failure(f"{what} is {describe(value)}, which a text file cannot show; {advice}")
    return as_text(value)
