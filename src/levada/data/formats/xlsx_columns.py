"""The one type that holds every cell of a column, found from the cells or declared."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
from python_calamine import CellError

from levada.data import database
from levada.data.formats.csv_types import CellType, Notation
from levada.data.inference import MAX_EXACT_FLOAT
from levada.data.values import as_text, describe, to_json
from levada.problems import Failure

_TYPES: dict[frozenset[type], pa.DataType] = {
    frozenset(): pa.null(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({date}): pa.date32(),
    frozenset({datetime}): pa.timestamp("us"),
    frozenset({date, datetime}): pa.timestamp("us"),
    frozenset({time}): pa.time64("us"),
    frozenset({timedelta}): pa.duration("us"),
}
"""Any other mixture is text."""
_SHOWN_DIGITS = 15
"""Past these a spreadsheet's number holds only the noise of its arithmetic."""

Cells = Sequence[Any]


def spelled(cell: Any) -> str | None:
    """The cell as text, with all its digits."""
    if isinstance(cell, float):
        return repr(cell + 0.0).removesuffix(".0")
    if isinstance(cell, timedelta):
        return to_json(cell)[1:-1]
    return cell.value if isinstance(cell, CellError) else as_text(cell) or None


class SheetColumn:
    """Makes arrays of a column's cells, in a type that widens to hold all that it has been given."""

    def __init__(self, name: str, declared: str | None, date_format: str | None) -> None:
        self._name = name
        self._declared = declared
        self._type = Notation(".", None).declared(declared) if declared else None
        self._dates = Notation(".", date_format).formatted
        self._kinds: set[type] = set()
        self.has_values = False

    def array(self, cells: Cells, address: Callable[[int], str]) -> "pa.Array[Any]":
        """`address` says where the cell at a position is."""
        kinds = set(map(type, cells)) - {type(None)}
        self.has_values = self.has_values or bool(kinds)
        if str in kinds and not self._type and str not in self._kinds:
            if (text := next(filter(_is_text, cells), None)) is None:
                kinds.remove(str)
            elif self._dates and _read(self._dates, [text])[0].null_count == 0:
                self._type = Notation(".", None).declared(self._dates.type)
        if self._type:
            return self._converted(self._type, cells, address)
        if float in kinds and _are_whole([cell for cell in cells if type(cell) is float]):
            kinds = kinds - {float} | {int}
        self._kinds |= kinds
        return self._inferred(cells)

    def _inferred(self, cells: Cells) -> "pa.Array[Any]":
        kind = _TYPES.get(frozenset(self._kinds))
        if kind is None:
            return _texts(cells)
        cells = [None if type(cell) is str else cell for cell in cells]
        if kind == pa.timestamp("us"):
            cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
        return pa.array(cells, pa.float64()).cast(kind) if kind == pa.int64() else pa.array(cells, kind)

    def _converted(self, wanted: CellType, cells: Cells, address: Callable[[int], str]) -> "pa.Array[Any]":
        if wanted.type == "VARCHAR":
            return _texts(cells)
        if self._dates and wanted.type.startswith(("DATE", "TIME")):
            parsed = _read(self._dates, [cell if _is_text(cell) else None for cell in cells])[0].to_pylist()
            cells = [moment or cell for moment, cell in zip(parsed, cells, strict=True)]
        if wanted.type.startswith("DECIMAL"):
            cells = [Decimal(f"{cell:.{_SHOWN_DIGITS}g}") if type(cell) is float else cell for cell in cells]
        values, misfit = _read(wanted, cells)
        if misfit is None:
            return values
        rule = f'"types" says {self._declared}' if self._declared else 'its other cells fit "date_format"'
        found = f'the column "{self._name}" has {describe(spelled(cells[misfit])).removeprefix("text ")}'
        raise Failure(f'{address(misfit)}: {found}, but {rule}; mend the cell, or change "types" or "date_format"')


def _are_whole(numbers: list[float]) -> bool:
    return all(map(float.is_integer, numbers)) and max(map(abs, numbers)) < MAX_EXACT_FLOAT


def _is_text(cell: Any) -> bool:
    return type(cell) is str and bool(cell.strip())


def _texts(cells: Cells) -> "pa.Array[Any]":
    return pa.array([(cell or None) if type(cell) is str else spelled(cell) for cell in cells], pa.string())


def _read(kind: CellType, cells: Cells) -> "tuple[pa.Array[Any], int | None]":
    """The cells as a CSV file's would be read, null where they do not fit; and the position of the first of those."""

    def query(cursor: database.Cursor) -> Any:
        cursor.register("cells", pa.table({"cell": _texts(cells)}))
        fits = f"coalesce({kind.fits('cell')}, false)"
        return cursor.sql(f"SELECT CASE WHEN {fits} THEN {kind.read('cell')} END, {fits} FROM cells").to_arrow_table()

    values, fits = database.perform(query).columns
    verdicts = fits.to_pylist()
    return values.combine_chunks(), None if all(verdicts) else verdicts.index(False)
