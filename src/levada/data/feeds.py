"""What goes into a query: Arrow rows, and whether it read all that it was given."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from levada.data.database import Cursor
from levada.data.definition import ArrowRows
from levada.problems import Failure

if TYPE_CHECKING:
    import pyarrow as pa


class Feed:
    """Arrow rows that DuckDB may scan any number of times. It keeps their exception, which DuckDB would flatten."""

    def __init__(self, rows: ArrowRows) -> None:
        self._rows = rows
        self.error: BaseException | None = None

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        import pyarrow as pa

        if not callable(self._rows):
            return self._rows.__arrow_c_stream__(requested_schema)
        reader = self._rows()
        watched: Any = pa.RecordBatchReader.from_batches(reader.schema, self._watch(reader))
        return watched.__arrow_c_stream__(requested_schema)

    def _watch(self, reader: "pa.RecordBatchReader") -> "Iterator[pa.RecordBatch]":
        try:
            yield from reader
        except Failure as error:
            self.error = error
            raise


def watch(cursor: Cursor) -> None:
    """Before a query of which `cut_short` will be asked."""
    cursor.execute("SET enable_profiling = 'no_output'")


def cut_short(cursor: Cursor) -> bool:
    """DuckDB reads nothing for `WHERE false`, and little of one side of a join whose other side is empty."""
    pending: list[dict[str, Any]] = msgspec.json.decode(cursor.get_profiling_information())["operator"]
    for operator in pending:
        children = operator.get("children", [])
        pending += children
        has_empty_side = len(children) > 1 and not all(child["intermediate_rows"] for child in children)
        if operator["type"] == "EMPTY_RESULT" or (has_empty_side and operator["type"] != "UNION"):
            return True
    return False
