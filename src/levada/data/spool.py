"""Spools: a table's rows in a Parquet file, with their types exact."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from levada.data.columns import Column, Select, quote, quote_path
from levada.data.disk import sync
from levada.data.mirror import at_hand
from levada.data.work import current_work

if TYPE_CHECKING:
    from levada.data.database import Cursor
    from levada.data.definition import Builder
    from levada.data.plan import Plan

GROUP_ROWS = 32_768
"""Rows to a row group, which is what reading any one row costs."""
GROUP_BYTES = "ROW_GROUP_SIZE_BYTES '32MB'"
"""The option of COPY that ends a group of large rows sooner, as a group is held in memory whole."""

_SHRINKAGE = 4
_ROUNDED = re.compile(r"""("[^"]*"|'[^']*')|\b(?:U?HUGEINT|INTERVAL|BIGNUM|BIT)\b(?! \w)""")
"""Types that Parquet would change, outside the quoted names within a nested type."""


class Spool(NamedTuple):
    """A table's rows in a file of the run's own, already on the disk or in the object store."""

    path: Path
    columns: tuple[Column, ...]
    length: int
    key: str | None = None
    """What it is encrypted with, if its rows may hold a secret."""

    def select(self, builder: "Builder", start: int = 0, stop: int | None = None) -> Select:
        """Its rows, or those from `start` to before `stop`."""
        builder.holds.append(at_hand(self.path))
        fields = [(column, _restored(column, f"c{position}")) for position, column in enumerate(self.columns)]
        if self.key:
            from levada.data.sealed import read_sealed

            rows = partial(read_sealed, self.path, self.key, start, self.length if stop is None else stop)
            return Select(fields, f"FROM {builder.arrow(rows)}")
        part = "" if stop is None else f" WHERE file_row_number >= {start} AND file_row_number < {stop}"
        return Select(fields, f"FROM read_parquet({quote_path(self.path)}, hive_partitioning = false){part}")

    def row_bytes(self) -> int:
        """An estimate from the size of the file, which is compressed."""
        with suppress(FileNotFoundError):
            return _SHRINKAGE * self.path.stat().st_size // max(self.length, 1)
        return 0


def write(path: Path, cursor: "Cursor", plan: "Plan") -> Spool:
    return copy(path, cursor, plan.columns, plan.sql)


def copy(
    path: Path, cursor: "Cursor", columns: tuple[Column, ...], query: Callable[[str], str], parameters: Any = None
) -> Spool:
    """Spool any rows. `query` completes a SELECT over `c0`, `c1`, ..."""
    fields = ", ".join(f"{_stored(column, f'c{at}')} AS c{at}" for at, column in enumerate(columns))
    sql = query(f"SELECT {fields or 1}")
    if key := current_work().spool_key():
        from levada.data.sealed import write_sealed

        length = write_sealed(path, key, cursor.sql(sql, params=parameters).to_arrow_reader(GROUP_ROWS))
    else:
        length = _write_plain(path, cursor, sql, parameters)
    # The run's folder may itself be new.
    for each in (path, path.parent, path.parent.parent):
        sync(each)
    return Spool(path, columns, length, key)


def _write_plain(path: Path, cursor: "Cursor", sql: str, parameters: Any) -> int:
    options = f"FORMAT parquet, ROW_GROUP_SIZE {GROUP_ROWS}, {GROUP_BYTES}, USE_TMP_FILE false"
    counted = cursor.execute(f"COPY ({sql}) TO {quote(str(path))} ({options})", parameters).fetchall()
    # The COPY of a PIVOT gives no count.
    [(length,)] = counted or cursor.execute(f"SELECT count(*) FROM read_parquet({quote_path(path)})").fetchall()
    return int(length)


def _stored_type(column: Column) -> str:
    return _ROUNDED.sub(lambda found: found[1] or "VARCHAR", column.type)


def _stored(column: Column, sql: str) -> str:
    if column.type == "NULL":
        return f"({sql} IS NULL)"
    return sql if _stored_type(column) == column.type else f"{sql}::{_stored_type(column)}"


def _restored(column: Column, sql: str) -> str:
    return "NULL" if column.type == "NULL" else f"{sql}::{column.type}"
