"""What the warehouses have in common: they answer over HTTP, and keep a result that is then fetched in parts."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from levada.data.arrow import conformed
from levada.data.work import current_work
from levada.node import Failure, Table
from levada.nodes._sql_text import Sql
from levada.nodes.connectors._sql.batches import spooled


def bound(query: Sql, mark: Callable[[int, Any], str]) -> tuple[str, list[Any]]:
    """As `Sql.bind`, for placeholders that depend on their values."""
    text, values = query.bind(str)
    # Quoted text with a template is bound whole, and the warehouse would not see the escapes in it.
    if text.count("\\") < sum(piece.count("\\") for piece in query.pieces if isinstance(piece, str)):
        advice = r"keep them apart, as in '\n' || {{ name }}"
        raise Failure(f"the query has a backslash in quotes together with a template; {advice}", "invalid_config")
    return query.bind(lambda number: mark(number, values[number - 1]))


def whole(schema: pa.Schema, parts: Iterable[pa.RecordBatch], total: int, limit: int | None) -> Table:
    """The result, which the warehouse says has `total` rows. Its client would let a part that came short pass."""

    def counted() -> Iterator[pa.RecordBatch]:
        length = 0
        for part in parts:
            current_work().checkpoint()
            length += part.num_rows
            yield conformed(part, schema)
        if length != total:
            raise Failure(f"the result has {total:,} rows, but {length:,} arrived; try again", "upstream_error")

    return spooled(schema, counted(), limit)


def unreadable(column: str, kind: str) -> Failure:
    return Failure(f'the column "{column}" is of the type {kind}, which cannot be read exactly; select it as text')
