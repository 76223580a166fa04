"""The bytes that add rows to the end of a file, in that file's own layout. Only its two ends are read."""

import codecs
import os
import re
from collections import deque
from itertools import islice
from pathlib import Path
from typing import IO, Any

from levada.data.formats.compression import blocks, compression_of, empty_archive, pack
from levada.data.formats.csv_layout import Layout, announced_delimiter, find_decimal_mark, find_layout
from levada.data.formats.csv_writer import Style, column_names, write_styled
from levada.data.formats.files import File, scratch_file
from levada.data.formats.intake import HEAD_ROWS
from levada.data.formats.options import Compression, ReadOptions, WriteOptions
from levada.data.formats.registry import format_of
from levada.data.table import Table
from levada.data.values import Record
from levada.problems import Failure, suggest

_HEAD_BYTES = 2**20
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WITH_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")
_BREAKS = (b"\n", b"\r")


def write_continuation(data: Any, file: File, target: Path, options: WriteOptions) -> int:
    """Write to `target` what is to follow `file`, which need not exist, and count the rows."""
    found, compression = format_of(file.name, options.file_format), compression_of(file.name, options.compression)
    head = _head(file, compression)
    newline = "\n"
    with scratch_file(target.with_name(f"{target.name}.plain")) as plain:
        if "delimiter" in found.settings and head.strip():
            style = _style(data, head, file.name, found.own(WriteOptions, options))
            rows, newline = write_styled(data, plain, style), style.newline
        else:
            rows = found.write(data, plain, options)
        if _tail(plain, 1) not in (b"", *_BREAKS):
            with plain.open("ab") as lines:
                lines.write(b"\n")
        with target.open("wb") as out:
            if rows or not head:
                if head and not _ends_line(file.path, compression):
                    _pack_text(newline, out, compression)
                pack(plain, out, compression)
                out.write(empty_archive(compression))
    return rows


def _pack_text(text: str, out: IO[bytes], compression: Compression) -> None:
    with scratch_file() as path:
        path.write_bytes(text.encode())
        pack(path, out, compression)


def _head(file: File, compression: Compression) -> str:
    """The file's first whole lines; empty if it has none."""
    head = b""
    for block in blocks(file.path, compression) if _tail(file.path, 1) else ():
        head += block
        if len(head) >= _HEAD_BYTES and (end := max(map(head.rfind, _BREAKS)) + 1):
            head = head[:end]
            break
    try:
        return head.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError:
        raise Failure(f"cannot append to {file.name}: it is not UTF-8; read it and write it anew first") from None


def _tail(path: Path, length: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - length))
            return file.read()
    except FileNotFoundError:
        return b""


def _ends_line(path: Path, compression: Compression) -> bool:
    """Every continuation ends a line and then has an empty archive, so only another's archive is read to its end."""
    if compression == "none":
        return _tail(path, 1) in _BREAKS
    seal = empty_archive(compression)
    return _tail(path, len(seal)) == seal or deque(blocks(path, compression), 1)[0].endswith(_BREAKS)


def _style(rows: list[Record] | Table, head: str, name: str, options: WriteOptions) -> Style:
    lines = [line[0] for line in islice(_LINE.finditer(head), HEAD_ROWS)]
    announced = announced_delimiter(lines[0])
    skipped, reading = int(bool(announced)), ReadOptions(header=options.header)
    layout = find_layout(Path(name), lines[skipped:], skipped, options.delimiter or announced, reading)
    # A line break within quotes is part of a cell.
    ending = re.search(r"\r\n?|\n", re.sub(r'"[^"]*"', "", "".join(lines)))
    names = column_names(rows)
    if options.header:
        names = _matched(names, layout.names, name)
    elif names and len(names) != len(layout.names):
        raise Failure(f"cannot append to {name}: it has {len(layout.names)} columns, but the rows have {len(names)}")
    return Style(names, layout.delimiter, False, options.raw, ending[0] if ending else "\n", _decimal_mark(layout))


def _matched(names: list[str], header: tuple[str, ...], file_name: str) -> list[str]:
    """The rows' name for each column of the header, which has lost its spaces and may have gained an apostrophe."""
    places = {name: place for place, name in enumerate(header)}
    matched = list(header)
    for name in sorted(names, key=lambda name: name not in places):
        written = next((form for form in (name, name.strip(), f"'{name}".strip()) if form in places), None)
        if written is None:
            hint = suggest(name, header, "columns")
            raise Failure(f'cannot append to {file_name}: it has no column "{name}"; {hint}')
        matched[places.pop(written)] = name
    return matched


def _decimal_mark(layout: Layout) -> str:
    is_shown = any(_WITH_DECIMAL_COMMA.fullmatch(cell.strip()) for row in layout.sample for cell in row)
    return find_decimal_mark([layout]) if is_shown else "."
