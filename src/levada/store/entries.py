"""The entries of a journal. Each is a list that starts with its kind; the numbers and layouts never change.

A step is given by `scope` and `id`. The scope is empty at the top of a flow, and `each/3/` in an iteration of a loop.
"""

import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from levada.data import codec
from levada.data.columns import Column
from levada.data.disk import Stamp, sync
from levada.data.table import Spool, Table

BEGUN = 0
"""input, state"""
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

_SPOOLED_TABLE, _UNSPOOLED_TABLE = range(codec.FIRST_FREE_EXTENSION, codec.FIRST_FREE_EXTENSION + 2)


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


def extend_lazy(value: Table, folder: Path) -> Any:
    if value.spooled is None:
        return codec.Extension(_UNSPOOLED_TABLE, codec.encode(Unspooled.of(value).files))
    path, columns, length = value.spooled
    return codec.Extension(_SPOOLED_TABLE, codec.encode([_adopt(path, folder), msgspec.to_builtins(columns), length]))


def restore(code: int, data: bytes, folder: Path) -> Any:
    if code == _UNSPOOLED_TABLE:
        return Unspooled(tuple(Stamp(*stamp) for stamp in codec.decode(data)))
    if code == _SPOOLED_TABLE:
        name, columns, length = codec.decode(data)
        return Table.from_spool(Spool(folder / name, msgspec.convert(columns, tuple[Column, ...]), length))
    return codec.restore(code, data)


def _adopt(path: Path, folder: Path) -> str:
    """A journal points only to files of its own run, as another run's may be pruned first."""
    own = folder / path.name
    if not own.exists():
        folder.mkdir(parents=True, exist_ok=True)
        try:
            os.link(path, own)
        except OSError:
            shutil.copyfile(path, own)
        sync(own)
        sync(folder)
    return path.name
