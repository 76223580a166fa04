"""The texts of a step's input, and that input with their vectors."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from levada.data.columns import NoSuchColumn
from levada.data.values import describe
from levada.node import Data, Failure, Rows, Table, as_rows
from levada.nodes.data._fields import require_fields

if TYPE_CHECKING:
    import pyarrow as pa

Vector = list[float]

OUT = "The rows, each with its `embedding`. Given a text, its vector; given a list of texts, their vectors."
_EMBEDDING = "embedding"
_ROWS_AT_ONCE = 256
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Text(NamedTuple):
    content: str
    place: str
    """For messages: "row 3"."""


Embed = Callable[[list[Text]], list[Vector]]


def checked_text(value: Any, place: str) -> Text:
    if isinstance(value, bytes):
        raise Failure(f"cannot embed {place}, which is bytes; get its text first, with document_parser")
    if not isinstance(value, str):
        raise Failure(f"cannot embed {place}: it has {describe(value)}, not text")
    if not value.strip():
        raise Failure(f"cannot embed {place}: its text is blank; filter such rows out, or split them with text_chunker")
    if _SURROGATE.search(value):
        raise Failure(f"cannot embed {place}: its text has half of a surrogate pair, which is not Unicode")
    return Text(value, place)


class Source:
    """A text, a list of texts, or rows that have their text in `field`. Its methods block."""

    def __init__(self, given: Data, field: str) -> None:
        self._field = field
        self._is_single = isinstance(given, str | bytes)
        self._are_texts = self._is_single or (isinstance(given, list) and bool(given) and isinstance(given[0], str))
        self._rows: Rows
        if self._are_texts:
            self._rows = [{field: text} for text in ([given] if self._is_single else given)]
        else:
            self._rows = as_rows(given, "an input that is not text")
        if isinstance(self._rows, list):
            require_fields(self._rows, [field])
        elif len(self._rows) and field not in (names := [column.name for column in self._rows.columns]):
            raise NoSuchColumn(field, names)

    def __len__(self) -> int:
        return len(self._rows)

    def texts(self) -> Iterator[Text]:
        return self._texts((row.get(self._field) for row in self._rows), 1)

    def embedded(self, embed: Embed) -> Any:
        """The step's output. `embed` is given all the texts, in order, some at a time."""
        if isinstance(self._rows, Table):
            return self._embedded_table(self._rows, embed) if len(self) else self._rows
        vectors = [vector for part in _parts(self.texts()) for vector in embed(part)]
        if self._are_texts:
            return vectors[0] if self._is_single else vectors
        return [row | {_EMBEDDING: vector} for row, vector in zip(self._rows, vectors, strict=True)]

    def _texts(self, values: Iterable[Any], first_row: int) -> Iterator[Text]:
        for number, value in enumerate(values, first_row):
            yield checked_text(value, "the input" if self._is_single else f"row {number:,}")

    def _embedded_table(self, rows: Table, embed: Embed) -> Table:
        """The other fields stay in Arrow, so they keep their types."""
        import pyarrow as pa

        from levada.data.cells import to_values
        from levada.data.records import keep

        given = rows.batches()
        added = pa.field(_EMBEDDING, pa.list_(pa.float64()))
        schema = pa.schema(({field.name: field for field in given.schema} | {_EMBEDDING: added}).values())

        def batches() -> "Iterator[pa.RecordBatch]":
            first_row = 1
            for part in (b.slice(at, _ROWS_AT_ONCE) for b in given for at in range(0, b.num_rows, _ROWS_AT_ONCE)):
                vectors = embed(list(self._texts(to_values(part.column(self._field)), first_row)))
                columns: dict[str, Any] = dict(zip(part.schema.names, part.columns, strict=True))
                yield pa.record_batch(columns | {_EMBEDDING: pa.array(vectors, added.type)}, schema=schema)
                first_row += part.num_rows

        # By way of a file, as a failure that crossed the Arrow C interface would lose its code and step.
        return Table.from_arrow(keep(pa.RecordBatchReader.from_batches(schema, batches()))())


def _parts(texts: Iterator[Text]) -> Iterator[list[Text]]:
    while part := list(islice(texts, _ROWS_AT_ONCE)):
        yield part
