"""Read a sheet of each workbook into one table, joined by column name."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from levada.data.columns import MAX_COLUMNS, Column, Select
from levada.data.formats.options import Counts, ReadOptions
from levada.data.formats.origins import counted
from levada.data.formats.xlsx_columns import SheetColumn
from levada.data.formats.xlsx_sheet import Row, Sheet
from levada.data.records import keep, settle
from levada.data.table import Table
from levada.problems import Failure, suggest


def read_xlsx(paths: Sequence[Path], options: ReadOptions, counts: Counts | None = None) -> Table:
    sheets = _Sheets(options)
    columns, scan = settle(lambda: counted(paths, sheets.batches, counts, len), keep)
    fields = [
        (column, "NULL" if column.type == "NULL" else f"c{position}")
        for position, column in enumerate(columns)
        if sheets.is_used(column.name)
    ]
    _check([column for column, _ in fields], options)
    if not fields:
        return Table.from_records([])
    return Table(lambda builder: Select(fields, f"FROM {builder.arrow(scan)}"))


class _Sheets:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._columns: dict[str, SheetColumn] = {}
        self._named: set[str] = set()

    def is_used(self, name: str) -> bool:
        """A column with neither a name nor a value is a margin or a gap."""
        return name in self._named or self._columns[name].has_values

    def batches(self, path: Path) -> Iterator[pa.RecordBatch]:
        sheet, types = Sheet(path, self._options), self._options.types or {}
        self._named |= set(sheet.names) - sheet.unnamed
        for name in sheet.names:
            if name not in self._columns:
                declared = types if isinstance(types, str) else types.get(name)
                self._columns[name] = SheetColumn(name, declared, self._options.date_format)
        if sheet.names:
            yield from (self._batch(sheet, rows) for rows in sheet.parts())

    def _batch(self, sheet: Sheet, rows: list[Row]) -> pa.RecordBatch:
        given = dict(zip(sheet.names, zip(*[cells for _, cells in rows], strict=True), strict=False))

        def array(name: str) -> "pa.Array[pa.Scalar[pa.DataType]]":
            cells = given.get(name) or [None] * len(rows)
            return self._columns[name].array(cells, lambda at: sheet.address(sheet.names.index(name), rows[at][0]))

        return pa.record_batch({name: array(name) for name in self._columns})


def _check(columns: Sequence[Column], options: ReadOptions) -> None:
    names = [column.name for column in columns]
    if len(names) > MAX_COLUMNS:
        raise Failure(f"the sheet has {len(names):,} columns, and a table at most {MAX_COLUMNS:,}", "limit_exceeded")
    for name in options.types if names and isinstance(options.types, dict) else ():
        if name not in names:
            hint = suggest(name, names, "columns")
            raise Failure(f'"types" names the column "{name}", which the sheet does not have; {hint}', "invalid_config")
    kinds = {column.type for column in columns}
    if options.date_format and "VARCHAR" in kinds and not any(kind.startswith(("DATE", "TIME")) for kind in kinds):
        raise Failure(f'no column fits the "date_format" {options.date_format}; mend or remove it', "invalid_config")
