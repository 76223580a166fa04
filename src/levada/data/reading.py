"""A table as a list: its length, a row, a slice, all of it. What one reading computed serves the next."""

import operator
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from levada.data import query
from levada.data.columns import Column, Select
from levada.data.lazy import MAX_LOADED_ITEMS
from levada.data.plan import Plan
from levada.data.spool import GROUP_ROWS
from levada.data.table import Table
from levada.data.values import Record
from levada.data.work import current_work
from levada.problems import Failure

if TYPE_CHECKING:
    import pyarrow as pa

Page = tuple[tuple[Column, ...], "pa.Table"]

_HEAD_ROWS = 2048
"""So many first rows are kept, and can be had without computing the rest."""
_KEPT_PAGES = 4


class Reading:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._head: Page | None = None
        self._whole = False
        """The head is all that there is."""
        self._streamed = False
        self._page = lru_cache(_KEPT_PAGES)(self._read_page)

    def count(self, most: int | None = None) -> int:
        """The number of rows, or `most` if there are more."""
        self._spool_if_heavy()
        if (length := self._table.known_length) is not None:
            return length
        limit = "" if most is None else f" LIMIT {most}"
        # If the limit is reached the caller gives up, so it is no reason to settle a guess first.
        rows = self._table.view(lambda _, rows: Select([], f"FROM {rows.sql}{limit}"))
        count = query.run(rows, query.touch_all)
        if count != most:
            self._table.known_length = count
        return count

    def row(self, index: int) -> Record:
        index = operator.index(index)
        if index < 0:
            index += len(self._table)
        if index < 0 or not (found := self._rows(index, index + 1)):
            raise IndexError("table index out of range")
        return found[0]

    def part(self, part: slice) -> list[Record]:
        bounds = [bound for bound in (part.start, part.stop, part.step) if bound is not None]
        in_head = part.stop is not None and all(0 <= bound <= _HEAD_ROWS for bound in bounds)
        wanted = range(*part.indices(self._first_rows()[1].num_rows if in_head else len(self._table)))
        self._refuse_if_too_many(len(wanted))
        if wanted.step == 1:
            return self._rows(wanted.start, wanted.stop)
        return [self.row(index) for index in wanted]

    def load(self) -> list[Record]:
        self._refuse_if_too_many(self.count(MAX_LOADED_ITEMS + 1))
        return list(self.records())

    def records(self) -> Iterator[Record]:
        from levada.data.records import to_records

        for columns, part in self.parts():
            yield from to_records(columns, part)

    def parts(self) -> "Iterator[tuple[tuple[Column, ...], pa.RecordBatch]]":
        columns, reader = self.stream()
        for batch in reader:
            for start in range(0, batch.num_rows, _HEAD_ROWS):
                current_work().checkpoint()
                yield columns, batch.slice(start, _HEAD_ROWS)

    def stream(self) -> "tuple[tuple[Column, ...], pa.RecordBatchReader]":
        """Rows that are read a second time are spooled, unless they are few enough to keep."""
        self._spool_if_heavy()
        if self._streamed and not self._whole and len(self._table) < _HEAD_ROWS:
            self._first_rows()
        if self._head and self._whole:
            return self._head[0], self._head[1].to_reader()
        if self._streamed and any(table.inputs or table.files for table in self._table.lineage()):
            self._table.spool()
        self._streamed = True
        return query.stream(self._table)

    def _refuse_if_too_many(self, count: int) -> None:
        if count > MAX_LOADED_ITEMS:
            table = f'the table of step "{self._table.step}"' if self._table.step else "the table"
            raise Failure(
                f"{table} has more than {MAX_LOADED_ITEMS:,} rows, too many to use as one value; "
                "filter, total or limit it first, or write it to a file",
                "limit_exceeded",
            )

    def _spool_if_heavy(self) -> None:
        if not self._table.spooled and Plan(self._table).heavy:
            self._table.spool()

    def _rows(self, start: int, stop: int) -> list[Record]:
        from levada.data.records import to_records

        if stop <= _HEAD_ROWS or self._whole:
            columns, rows = self._first_rows()
            return to_records(columns, rows.slice(start, stop - start)) if start < min(stop, rows.num_rows) else []
        records: list[Record] = []
        stop = min(stop, self._table.spool().length)
        while (at := start + len(records)) < stop:
            columns, rows = self._page(at // GROUP_ROWS)
            records += to_records(columns, rows.slice(at % GROUP_ROWS, stop - at))
        return records

    def _first_rows(self) -> Page:
        if self._head is None:
            self._spool_if_heavy()
            head = self._table.view(lambda _, rows: Select(rows.fields(), f"FROM {rows.sql} LIMIT {_HEAD_ROWS}"))
            self._head = _fetch(head)
            if self._head[1].num_rows < _HEAD_ROWS:
                self._whole, self._table.known_length = True, self._head[1].num_rows
                for table in self._table.lineage():
                    table.computed = True
        return self._head

    def _read_page(self, number: int) -> Page:
        spool = self._table.spool()
        return _fetch(Table(lambda builder: spool.select(builder, number * GROUP_ROWS, (number + 1) * GROUP_ROWS)))


def _fetch(table: Table) -> Page:
    return query.run(
        table, lambda cursor, plan: (plan.columns, cursor.sql(plan.sql()).to_arrow_table()), stops_early=True
    )
