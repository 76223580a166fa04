"""Read JSON Lines, or a JSON array of any size, as the table that the list of its records would give."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa

from levada.data.columns import Select
from levada.data.formats.json_native import parse_natively
from levada.data.formats.json_text import Piece, lost_a_key, pieces, without_escapes
from levada.data.formats.options import Counts, ReadOptions
from levada.data.formats.origins import counted
from levada.data.records import Survey, check_records, keep, settle
from levada.data.table import Table
from levada.data.values import Record, describe, from_json
from levada.problems import Failure

_SAMPLE_BYTES = 2**15
_GATHERED_BYTES = 2**18
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_NOT_MARKS = bytes(set(range(256)) - set(b'"{}'))
_MARK = re.compile(rb'["{}]')


class _Part(NamedTuple):
    lines: bytes | None
    """A record a line, each with its line break; None if only `records` can tell."""
    records: Callable[[], list[Record]]
    """Parses the same exactly, and knows where a fault is."""
    size: int
    """The bytes of its text."""

    def length(self) -> int:
        return len(self.records()) if self.lines is None else sum(1 for line in self.lines.split(b"\n") if line.strip())


def read_lines(paths: Sequence[Path], options: ReadOptions, counts: Counts | None = None) -> Table:
    return _table(lambda: counted(paths, partial(_line_parts, encoding=options.encoding), counts, _Part.length))


def read_arrays(paths: Sequence[Path], options: ReadOptions, counts: Counts | None = None) -> Table:
    return _table(lambda: counted(paths, partial(_array_parts, encoding=options.encoding), counts, _Part.length))


def _table(parts: Callable[[], Iterator[_Part]]) -> Table:
    survey = Survey()

    def attempt() -> Iterator[pa.RecordBatch]:
        for group in _gathered(parts()):
            texts = [part.lines for part in group if part.lines is not None]
            lines = b"".join(texts) if len(texts) == len(group) else b""
            if not survey.schema.names:
                _sample(lines, survey)
            native = parse_natively(lines, survey.schema)
            if native is not None:
                yield native
            elif records := [record for part in group for record in part.records()]:
                yield survey.convert(records)

    columns, scan = settle(attempt, keep)
    if not columns:
        return Table.from_records({} for batch in scan() for _ in range(batch.num_rows))
    fields = [(column, f"c{position}") for position, column in enumerate(columns)]
    return Table(lambda builder: Select(fields, f"FROM {builder.arrow(scan)}"))


def _gathered(parts: Iterator[_Part]) -> Iterator[list[_Part]]:
    """Small files together, as each batch costs a parser's start, and memory in every query."""
    group: list[_Part] = []
    size = 0
    for part in parts:
        group.append(part)
        size += part.size
        if size >= _GATHERED_BYTES:
            yield group
            group, size = [], 0
    yield group


def _sample(lines: bytes, survey: Survey) -> None:
    """Give the quick parser types to try. A fault is left for the exact one, which knows its place."""
    with suppress(Failure):
        survey.convert(_parse_lines(Piece(lines[: lines.rfind(b"\n", 0, _SAMPLE_BYTES) + 1], Path())))


def _line_parts(path: Path, encoding: str) -> Iterator[_Part]:
    for piece in pieces(path, encoding, lambda text: text.rfind(b"\n") + 1, "a line may be at most {}"):
        if piece.text:
            lines = piece.text if piece.text.endswith(b"\n") else piece.text + b"\n"
            yield _Part(lines, partial(_parse_lines, piece), len(lines))


def _parse_lines(piece: Piece) -> list[Record]:
    lines = piece.text.split(b"\n")
    with suppress(Failure):
        records: list[Record] = list(map(from_json, filter(bytes.strip, lines)))
        if set(map(type, records)) <= {dict} and not lost_a_key(piece.text, records):
            return records
    return [_record(Piece(line, piece.path, at)) for at, line in enumerate(lines, piece.line) if line.strip()]


def _record(line: Piece) -> Record:
    value = line.parse()
    if not isinstance(value, dict):
        advice = '; if the file is one array, set "file_format: json"' if isinstance(value, list) else ""
        raise line.failure(f"each line must be an object, not {describe(value)}{advice}")
    return value


def _array_parts(path: Path, encoding: str) -> Iterator[_Part]:
    start = 0
    for array in _arrays(path, encoding):
        try:
            items = _ITEMS.decode(array.text)
        except (msgspec.DecodeError, RecursionError):
            yield _Part(None, partial(_parse_array, array, start), len(array.text))
            continue
        lines = b"\0".join([*items, b""]).replace(b"\n", b" ").replace(b"\0", b"\n")
        yield _Part(lines, partial(_parse_array, array, start), len(array.text))
        start += len(items)


def _arrays(path: Path, encoding: str) -> Iterator[Piece]:
    """The array as several shorter ones. A bracket takes the place of each comma at a cut, so positions hold."""
    cut = pieces(path, encoding, _last_comma, "an item may be at most {}, and the array must be the whole document")
    piece = next(cut)
    for following in cut:
        yield piece._replace(text=piece.text + b"]")
        piece = following._replace(text=b"[" + following.text[1:])
    yield piece


def _last_comma(text: bytes) -> int:
    """The position of the last comma between two objects that no object encloses, or 0."""
    if not text.lstrip().startswith((b"[", b",")):
        return 0
    plain = without_escapes(text)
    stretches = plain.translate(None, _NOT_MARKS).replace(b'""', b"").split(b'"')
    braces = b"".join(stretches[::2])
    depth, quoted = braces.count(b"{") - braces.count(b"}"), len(stretches) % 2 == 0
    later = len(text)
    for mark in _MARK.finditer(plain[::-1]):
        position = len(text) - mark.end()
        if mark[0] == b'"':
            quoted = not quoted
        elif not quoted:
            if mark[0] == b"}" and depth == 0 and text[position + 1 : later].strip() == b"," and later < len(text):
                return text.index(b",", position)
            depth += 1 if mark[0] == b"}" else -1
        later = position
    return 0


def _parse_array(array: Piece, start: int) -> list[Record]:
    value = array.parse()
    items: list[Any] = value if isinstance(value, list) else [value]
    try:
        check_records(items, start)
    except Failure as failure:
        raise Failure(f'{array.path}: {failure.message}; to read any JSON, leave out "as_table"') from None
    return items
