"""The Arrow schema that rows have when they leave as batches."""

from collections.abc import Sequence
from typing import Any

import duckdb
import pyarrow as pa

from levada.data.arrow import check_names, outbound
from levada.data.columns import Column
from levada.data.database import Cursor, perform
from levada.data.records import to_arrow
from levada.data.table import Table
from levada.problems import Failure


def schema_of(columns: Sequence[Column]) -> pa.Schema:
    """The types may be users' text: each is parsed as a type, and is never part of a statement."""
    check_names([column.name for column in columns])

    def ask(cursor: Cursor) -> pa.Schema:
        nulls = [duckdb.ConstantExpression(None).cast(_parsed(cursor, column)) for column in columns]
        return outbound(columns, cursor.sql("SELECT 1 LIMIT 0").select(*nulls).to_arrow_reader()).schema

    return perform(ask) if columns else pa.schema([])


def schema_of_rows(rows: Table | list[dict[str, Any]]) -> pa.Schema:
    if isinstance(rows, Table):
        return schema_of(rows.columns)
    columns, batches = to_arrow(rows)
    return outbound(columns, batches.to_reader()).schema


def _parsed(cursor: Cursor, column: Column) -> Any:
    try:
        return cursor.sqltype("INTEGER" if column.type == "NULL" else column.type)
    except duckdb.Error:
        raise Failure(f'the column "{column.name}" has the type "{column.type}", which is no type of a table') from None
