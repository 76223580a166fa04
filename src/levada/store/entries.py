"""The entries of a journal. Each is a list that starts with its kind; the numbers and layouts never change.

A step is given by `scope` and `id`. The scope is empty at the top of a flow, and `each/3/` in an iteration of a loop.
"""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from levada.data import codec
from levada.data.columns import Column
from levada.data.disk import Stamp
from levada.data.items import Chunk, Items
from levada.data.mirror import adopt
from levada.data.table import Spool, Table

BEGUN = 0
"""input, terms"""
STARTED = 1
"""scope, id, started_at, seed, is_writing"""
ENDED = 2
"""scope, id, status, started_at, ended_at, attempts, seed, outputs, error"""
LOGGED = 3
"""path, time, level, message"""
FINISHED = 4
"""output"""
PARKED = 5
"""scope, id, until, question, attempts"""
NOTED = 6
"""scope, id, name, value"""
ITERATED = 7
"""the loop's path, index, output, error, ended_at"""
ADMITTED = 8
"""state"""
FAILED = 9
"""error"""
REOPENED = 10
"""time, the scopes' common start"""
FORGOTTEN = 11
"""scope, id, whether its start and notes are kept"""
REPEATABLE = 12
"""the first slot (see `repeats`), and the scope and id of the step whose outputs go there; none for the input"""
SPENT = 13
"""path, model, input tokens, output tokens"""
COPIED = 14
"""path, the step's started_at, port, a copy of its table or why there is none, the secrets that the rows may hold"""

_SPOOLED_TABLE, _UNSPOOLED_TABLE, _ITEMS = range(codec.FIRST_FREE_EXTENSION, codec.FIRST_FREE_EXTENSION + 3)


class Unspooled(NamedTuple):
    """Stands for a table that was never kept. If a resumed run needs it, its step makes it again."""

    files: tuple[Stamp, ...]
    """The files that the step itself read."""

    @classmethod
    def of(cls, table: Table) -> "Unspooled":
        stamps, pending = list[Stamp](), [table]
        while pending:
            own = pending.pop()
            stamps += own.files
            pending += [each for each in own.inputs if each.step == table.step]
        return cls(tuple(stamps))


def file_of(value: Table | Items) -> Path | None:
    if isinstance(value, Items):
        return value.path
    return value.spooled.path if value.spooled else None


def extend_lazy(value: Table | Items, folder: Path) -> Any:
    if isinstance(value, Items):
        return codec.Extension(_ITEMS, codec.encode([adopt(value.path, folder), value.chunks, value.step]))
    if value.spooled is None:
        return codec.Extension(_UNSPOOLED_TABLE, codec.encode(Unspooled.of(value).files))
    path, columns, length, key = value.spooled
    parts = [adopt(path, folder), msgspec.to_builtins(columns), length]
    return codec.Extension(_SPOOLED_TABLE, codec.encode([*parts, key] if key else parts))


def restore(code: int, data: bytes, folder: Path) -> Any:
    if code == _UNSPOOLED_TABLE:
        return Unspooled(tuple(Stamp(*stamp) for stamp in codec.decode(data)))
    if code == _SPOOLED_TABLE:
        name, columns, length, *key = codec.decode(data)
        return Table.from_spool(Spool(folder / name, msgspec.convert(columns, tuple[Column, ...]), length, *key))
    if code == _ITEMS:
        name, chunks, step = codec.decode(data)
        return Items(folder / name, [Chunk(*chunk) for chunk in chunks], step)
    return codec.restore(code, data)
