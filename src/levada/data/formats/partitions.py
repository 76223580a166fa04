"""Rows split by the values of some columns, each part under a Hive-style name such as `country=PT/part-0.csv`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import quote

from levada.data.columns import Column, NoSuchColumn, Relation, Select
from levada.data.definition import BATCH_BYTES
from levada.data.formats.compression import EXTENSIONS, compression_of
from levada.data.formats.options import WriteOptions
from levada.data.formats.registry import format_of
from levada.data.formats.rows import parts
from levada.data.spool import GROUP_ROWS, Spool
from levada.data.table import Table
from levada.data.values import Record, as_text, kind_of
from levada.problems import Failure

MAX_PARTITIONS = 100_000
NULL = "__HIVE_DEFAULT_PARTITION__"
_MAX_NAME_BYTES = 255
_FEW_CELLS = 4000
"""So many are written as records in less time than a query takes to start."""

Key = tuple[str | None, ...]
Rows = list[Record] | Table


def partitions(rows: Rows, columns: Sequence[str], name: str, options: WriteOptions) -> Iterator[tuple[str, Rows]]:
    """Each part's path below `name`, and its rows in their order. They keep all their columns."""
    found, compression = format_of(name, options.file_format), compression_of(name, options.compression)
    extension = found.extensions[0] + next((end for end, each in EXTENSIONS.items() if each == compression), "")
    if isinstance(rows, list) and not (rows and found.needs_rows):
        groups = _of_list(rows, columns)
    else:
        # By way of a table, so that every part has the same columns and types.
        table = rows if isinstance(rows, Table) else Table.from_records(rows)
        groups = _of_table(table, columns, is_text=found.appends or found.is_document)
    folders, files = _Folders(columns), Counter[str]()
    for key, part in groups:
        folder = folders.of(key)
        yield f"{folder}part-{files[folder]}{extension}", part
        files[folder] += 1


class _Folders:
    """Names that stay apart on a file system that ignores case, and that decode to their values."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._spellings: dict[str, str] = {}

    def of(self, key: Key) -> str:
        path = ""
        for column, text in zip(self._columns, key, strict=True):
            start = _escaped(column[:1], column[:1] == ".") + _escaped(column[1:]) + "="
            name = start + (NULL if text is None else _escaped(text, text.upper() == NULL))
            if text and self._spellings.setdefault((path + name).lower(), name) != name:
                name = start + _escaped(text, wholly=True)
            if len(name) > _MAX_NAME_BYTES:
                raise Failure(f'a value of "{column}" is too long to name a folder: {name[:60]}...', "limit_exceeded")
            path += f"{name}/"
        return path


def _escaped(text: str, wholly: bool = False) -> str:
    data = text.encode(errors="surrogatepass")
    return "".join(f"%{byte:02X}" for byte in data) if wholly else quote(data, safe="")


def _key(columns: Sequence[str], values: Sequence[Any]) -> Key:
    for column, value in zip(columns, values, strict=True):
        if isinstance(value, dict | list):
            raise Failure(f'cannot partition by "{column}": it holds {kind_of(value)}, which cannot name a folder')
    return tuple(None if value is None else as_text(value) for value in values)


def _check_count(count: int) -> None:
    if count > MAX_PARTITIONS:
        message = f"the rows would make {count:,} partitions, and the most is {MAX_PARTITIONS:,}"
        raise Failure(f"{message}; partition by a column with fewer values", "limit_exceeded")


def _of_list(rows: list[Record], columns: Sequence[str]) -> Iterator[tuple[Key, Rows]]:
    known = dict.fromkeys(chain.from_iterable(rows))
    for column in columns:
        if rows and column not in known:
            raise NoSuchColumn(column, list(known))
    groups: dict[Key, list[Record]] = {}
    for row in chain.from_iterable(parts(rows)):
        groups.setdefault(_key(columns, [row.get(column) for column in columns]), []).append(row)
    _check_count(len(groups))
    yield from sorted(groups.items(), key=lambda group: [text or "" for text in group[0]])


def _of_table(table: Table, columns: Sequence[str], *, is_text: bool) -> Iterator[tuple[Key, Rows]]:
    """Sorted once, so that each part is a stretch of one file and only one is open at a time."""
    if not table.columns and not len(table):
        return

    def keys(rows: Relation) -> str:
        return ", ".join(rows.term(column).sql for column in columns)

    def in_order(_: object, rows: Relation) -> Select:
        return Select(rows.fields(), f"FROM {rows.sql} ORDER BY {keys(rows)}, row_number() OVER ()", heavy=True)

    def counted(_: object, rows: Relation) -> Select:
        fields = [rows.fields()[rows.position(column)] for column in columns]
        named = [(Column(f"k{at}", column.type, column.zone), sql) for at, (column, sql) in enumerate(fields)]
        clauses = f"FROM {rows.sql} GROUP BY {keys(rows)} ORDER BY {keys(rows)}"
        return Select([*named, (Column("count", "BIGINT"), "count(*)")], clauses, heavy=True)

    ordered = table.view(in_order)
    spool = ordered.spool()
    try:
        groups = ordered.view(counted)
        _check_count(len(groups))
        found = [list(group.values()) for group in groups]
        stretches = _stretches(spool, [group[-1] for group in found], is_text=is_text)
        yield from zip([_key(columns, group[:-1]) for group in found], stretches, strict=True)
    finally:
        spool.path.unlink()


def _stretches(spool: Spool, counts: Sequence[int], *, is_text: bool) -> Iterator[Rows]:
    """Short ones are cut from a page in memory, as the file is read a whole row group at a time.

    Text shows no column's type, so for it the shortest may be records.
    """
    from levada.data.records import to_records

    start = 0
    for lengths in _pages(counts, min(GROUP_ROWS, 2 * BATCH_BYTES // max(spool.row_bytes(), 1))):
        stretch = Table(partial(spool.select, start=start, stop=start + sum(lengths)))
        start += sum(lengths)
        if len(lengths) == 1:
            yield stretch
            continue
        page = stretch.to_arrow()
        for length in lengths:
            part, page = page.slice(0, length), page.slice(length)
            is_few = is_text and length * part.num_columns <= _FEW_CELLS
            yield to_records(spool.columns, part) if is_few else Table.from_arrow(part)


def _pages(counts: Sequence[int], most_rows: int) -> Iterator[list[int]]:
    """The counts in order, as many together as fit. One that is too large is alone."""
    page: list[int] = []
    rows = 0
    for count in counts:
        if page and rows + count > most_rows:
            yield page
            page, rows = [], 0
        page.append(count)
        rows += count
    if page:
        yield page
