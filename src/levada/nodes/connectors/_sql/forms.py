"""Results whose types only their values can settle: a date column may hold 0000-00-00, and in SQLite anything.

Each column has forms, the most telling first, and takes the first that holds every one of its values unchanged.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any

import pyarrow as pa

from levada.data.arrow import check_names
from levada.data.work import current_work
from levada.node import Failure, Table
from levada.nodes.connectors._sql.batches import spooled

Tuples = list[tuple[Any, ...]]
Form = Callable[[Sequence[Any]], "pa.Array[Any]"]
"""Makes an array of one column's values, or raises one of `_MISFITS`."""

_MISFITS = (ValueError, TypeError, ArithmeticError, Failure)


class Formless(Failure):
    def __init__(self, column: str) -> None:
        super().__init__(f'no one type holds all the values of the column "{column}"; cast it in the query')
        self.column = column


def form(kind: Any, *given: type, convert: Callable[[Any], Any] | None = None) -> Form:
    """Takes only values of the `given` types, as Arrow by itself would make text of bytes."""
    allowed = {*given, type(None)}

    def array(values: Sequence[Any]) -> Any:
        if not allowed.issuperset(map(type, values)):
            raise TypeError
        return pa.array([None if value is None else convert(value) for value in values] if convert else values, kind)

    return array


BOOLEAN = form(pa.bool_(), int, convert=lambda number: (False, True)[(0, 1).index(number)])
INTEGER = form(pa.int64(), int)
NUMBER = form(pa.float64(), float, int)
"""Arrow refuses an integer that a float would round."""
TEXT = form(pa.string(), str)
BYTES = form(pa.binary(), bytes)
NOTHING = form(pa.null())


class Shape:
    """The forms that a result's columns have come to."""

    def __init__(self, names: list[str], forms: Iterable[Sequence[Form]]) -> None:
        check_names(names)
        self._names, self._forms = names, list(map(list, forms))
        self._changes = 0

    def table(self, parts: Iterable[Tuples], again: Callable[[], Iterable[Tuples]]) -> Table:
        """Spool the rows. If a form changes after the first part, they are read to the end and then `again`."""
        while True:
            runs = groupby(map(self._batch, parts), lambda _: self._changes)
            _, batches = next(runs, (0, iter([self._batch([])])))
            first = next(batches)
            table = spooled(first.schema, chain([first], batches))
            if not sum(1 for _ in runs):
                return table
            parts = again()

    def _batch(self, rows: Tuples) -> pa.RecordBatch:
        current_work().checkpoint()
        columns: Iterator[Sequence[Any]] = zip(*rows, strict=True) if rows else iter([()] * len(self._names))
        return pa.record_batch(list(map(self._array, self._names, self._forms, columns)), self._names)

    def _array(self, name: str, forms: list[Form], values: Sequence[Any]) -> "pa.Array[Any]":
        while forms:
            try:
                return forms[0](values)
            except _MISFITS:
                del forms[0]
                self._changes += 1
        raise Formless(name)
