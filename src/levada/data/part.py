"""One part of a query, over a few of its files, as a worker of a cluster computes it."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import duckdb

from levada.data import database
from levada.data.artifacts import Artifacts, Exported, export
from levada.data.budget import Weight
from levada.data.columns import Column
from levada.data.database import Cursor
from levada.data.definition import ArrowRows
from levada.data.feeds import Feed, cut_short, watch
from levada.data.spool import copy
from levada.data.table import Table
from levada.data.work import current_work

T = TypeVar("T")


class Version(NamedTuple):
    """Enough to tell that two machines mean the same file by a path. Some shared disks keep only whole seconds."""

    path: str
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path | str) -> "Version | None":
        with suppress(OSError), open(path, "rb") as file:
            status = os.fstat(file.fileno())
            return cls(str(Path(path).absolute()), status.st_size, int(status.st_mtime))
        return None


class Part(NamedTuple):
    sql: str
    arrows: dict[str, ArrowRows]
    files: list[Version]


class Computed(NamedTuple):
    exported: Exported
    cut_short: bool
    """DuckDB left rows unread, so the guards of a source have not seen them all."""


class Unseen(NamedTuple):
    """The worker has no such file, or another by that name."""

    path: str


class Faulted(NamedTuple):
    """DuckDB's error, for the coordinator to mend or to blame on a step as it does its own."""

    kind: type[duckdb.Error]
    text: str


def compute(
    part: Part, columns: tuple[Column, ...], weight: Weight, artifacts: Artifacts
) -> Computed | Unseen | Faulted:
    def spooled(cursor: Cursor) -> Computed:
        watch(cursor)
        path = current_work().new_file(".parquet")
        try:
            spool = copy(path, cursor, columns, lambda select: f"{select} FROM ({part.sql})")
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return Computed(export(Table.from_spool(spool)), cut_short(cursor))

    return artifacts.work().run(lambda: _perform(part, spooled, weight))


def has_rows(part: Part) -> bool | Unseen | Faulted:
    return _perform(part, lambda cursor: bool(cursor.execute(part.sql).fetchall()), "light")


def _perform(part: Part, action: Callable[[Cursor], T], weight: Weight) -> T | Unseen | Faulted:
    for file in part.files:
        if Version.of(file.path) != file:
            return Unseen(file.path)
    feeds = {name: Feed(rows) for name, rows in part.arrows.items()}

    def fed(cursor: Cursor) -> T:
        for name, feed in feeds.items():
            cursor.register(name, feed)
        return action(cursor)

    try:
        return database.perform(fed, weight)
    except duckdb.Error as error:
        for feed in feeds.values():
            if feed.error:
                raise feed.error from None
        return Faulted(type(error), str(error))
