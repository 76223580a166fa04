from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from levada.data.columns import NoSuchColumn
from levada.data.values import describe
from levada.data.work import current_work
from levada.node import Data, Example, Failure, Node, NonNegativeInt, PositiveInt, Rows, Table, as_rows
from levada.nodes.data._fields import field_names, values_of
from levada.nodes.data._spans import Strategy, spans

if TYPE_CHECKING:
    import pyarrow as pa

_PLACE = ("index", "start", "end")
_BATCH_CHUNKS = 2048

Chunk = tuple[int, str, int, int, int]
"""Its row's position, then its text, index, start and end."""


class TextChunker(Node, type="text_chunker", effect="pure", quick=True):
    """Split text, or the `text` of each row, into chunks of at most a given size.

    A chunk's `text` is exactly the source's `[start:end]`, and only white space is left out between chunks. Blank or
    null text has no chunks.
    """

    strategy: Strategy = "recursive"
    """`fixed_size` cuts anywhere. `sentence` and `paragraph` pack whole ones, and overlap by whole ones. `recursive`
    cuts at a paragraph, else a line, a sentence or a word, and overlaps by words. What is too long is cut finer."""
    chunk_size: PositiveInt = 1000
    """The most characters in a chunk."""
    chunk_overlap: NonNegativeInt = 0
    """The most characters that a chunk repeats from the one before."""

    ports = {"out": "Rows `{text, index, start, end}`, with their row's other fields. `index` is from 0 in each text."}

    def __post_init__(self) -> None:
        if self.chunk_overlap >= self.chunk_size:
            raise ValueError(f'needs "chunk_overlap" to be smaller than "chunk_size", which is {self.chunk_size}')

    def run(self, given: Data) -> Rows:
        if isinstance(given, bytes):
            raise Failure("the input is bytes; get its text first, with document_parser")
        rows = [{"text": given}] if isinstance(given, str) else as_rows(given, "an input that is not text")
        if isinstance(rows, Table):
            return self._split_table(rows)
        if rows:
            _check_names(field_names(rows))
        return [
            rows[position] | {"text": text, "index": index, "start": start, "end": end}
            for position, text, index, start, end in self._chunks(values_of(rows, "text"), 1)
        ]

    def _chunks(self, texts: Iterable[Any], first_row: int) -> Iterator[Chunk]:
        checkpoint = current_work().checkpoint
        for position, text in enumerate(texts):
            if not isinstance(text, str | None):
                raise Failure(f'cannot split "text": row {first_row + position} has {describe(text)}, not text')
            for index, (start, end) in enumerate(spans(text or "", self.strategy, self.chunk_size, self.chunk_overlap)):
                checkpoint()
                yield position, (text or "")[start:end], index, start, end

    def _split_table(self, rows: Table) -> Table:
        import pyarrow as pa

        from levada.data.records import keep

        try:
            _check_names([column.name for column in rows.columns])
        except Failure:
            if len(rows):
                raise
            return rows
        given = rows.batches()
        fields = [pa.field("text", pa.string()) if field.name == "text" else field for field in given.schema]
        schema = pa.schema([*fields, *(pa.field(name, pa.int64()) for name in _PLACE)])
        chunks = pa.RecordBatchReader.from_batches(schema, self._batches(given, schema))
        # By way of a file, as a failure that crossed the Arrow C interface would lose its code and step.
        return Table.from_arrow(keep(chunks)())

    def _batches(self, given: "pa.RecordBatchReader", schema: "pa.Schema") -> "Iterator[Any]":
        """The other fields stay in Arrow, so they keep their types."""
        import pyarrow as pa

        from levada.data.cells import to_values

        first_row = 1
        for batch in given:
            chunks = self._chunks(to_values(batch.column("text")), first_row)
            while part := list(islice(chunks, _BATCH_CHUNKS)):
                positions, *made = zip(*part, strict=True)
                others = batch.drop_columns(["text"]).take(pa.array(positions, pa.int64()))
                columns = dict(zip([*others.schema.names, "text", *_PLACE], [*others.columns, *made], strict=True))
                yield pa.record_batch(columns, schema=schema)
            first_row += batch.num_rows

    examples = [
        Example(
            {"strategy": "sentence", "chunk_size": 24},
            given="Rain fell. Wells rose. The mill turned.",
            out=[
                {"text": "Rain fell. Wells rose.", "index": 0, "start": 0, "end": 22},
                {"text": "The mill turned.", "index": 1, "start": 23, "end": 39},
            ],
        ),
        Example(
            {"strategy": "fixed_size", "chunk_size": 4, "chunk_overlap": 1},
            given=[{"page": 3, "text": "abcdef"}],
            out=[
                {"page": 3, "text": "abcd", "index": 0, "start": 0, "end": 4},
                {"page": 3, "text": "def", "index": 1, "start": 3, "end": 6},
            ],
        ),
    ]


def _check_names(names: list[str]) -> None:
    if "text" not in names:
        raise NoSuchColumn("text", names)
    for name in _PLACE:
        if name in names:
            raise Failure(f'the rows have a column "{name}", as the chunks will; rename it first, with column_mapper')
