"""Tables whose rows say which file they came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from levada.data.formats.options import Counts
from levada.data.table import Table
from levada.problems import Failure

T = TypeVar("T")


def counted(
    paths: Iterable[Path], parts_of: Callable[[Path], Iterable[T]], counts: Counts | None, size: Callable[[T], int]
) -> Iterator[T]:
    """The parts of each file in turn. If `counts` are wanted, `size` says how many rows a part has."""
    for path in paths:
        if counts is not None:
            counts[path] = 0
        for part in parts_of(path):
            if counts is not None:
                counts[path] += size(part)
            yield part


def with_origins(table: Table, column: str, counts: Sequence[tuple[str, int]]) -> Table:
    """The table with a last column of file names, given how many of its rows each file has."""
    if column in [each.name for each in table.columns]:
        raise Failure(f'the rows already have a column "{column}"; give "file_column" another name', "invalid_config")
    names = chain.from_iterable(repeat(name, count) for name, count in counts)
    field = pa.field(column, pa.string())
    uneven = Failure("a file changed while the run was reading it; run the flow again", "source_changed")

    def batches(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        for batch in reader:
            if len(origins := list(islice(names, batch.num_rows))) < batch.num_rows:
                raise uneven
            yield batch.append_column(field, pa.array(origins, pa.string()))
        if next(names, None):
            raise uneven

    with table.batches() as reader:
        result = Table.from_arrow(pa.RecordBatchReader.from_batches(reader.schema.append(field), batches(reader)))
    # No longer scanned in place, so a resume could not tell that a file had changed.
    result.spool()
    return result
