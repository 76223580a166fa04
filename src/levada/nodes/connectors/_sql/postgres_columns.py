"""PostgreSQL's text as the columns of a table. A value that its column's type cannot hold makes the column text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from psycopg.adapt import Transformer
from psycopg.postgres import types
from psycopg.pq import Format

from levada.data.arrow import check_names
from levada.data.columns import DECLARED_TYPE, MAX_DECIMAL_DIGITS, Column, Relation, Select
from levada.data.work import current_work
from levada.node import Table
from levada.nodes.connectors._sql.batches import spooled
from levada.nodes.connectors._sql.postgres_text import DECLARED_PREFIX, Slot

_EXACT: dict[str, pa.DataType] = {
    "bool": pa.bool_(),
    **dict.fromkeys(("int2", "int4", "int8"), pa.int64()),
    "float8": pa.float64(),
    **dict.fromkeys(("text", "varchar", "name"), pa.string()),
    "bytea": pa.binary(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}
"""Types that a writer can tell from the column's own. Any other is named in the column's metadata."""
_NEAR: dict[str, pa.DataType] = {"float4": pa.float64(), "oid": pa.int64()}


class Field:
    """A column of a result. `declared` is its type's name in SQL."""

    def __init__(self, name: str, slot: Slot, declared: str) -> None:
        self.name, self._slot, self._declared = name, slot, declared
        self.type = _arrow_type(slot)
        self._is_open = slot.type == "numeric" and self.type == pa.string()
        """A numeric of no stated size, which stays text until all its digits are known."""
        self._whole = self._scale = 0

    def field(self) -> "pa.Field[Any]":
        is_plain = self.type == _EXACT.get(self._slot.type) or pa.types.is_decimal(self.type)
        return pa.field(
            self.name, self.type, metadata={} if is_plain else {DECLARED_TYPE: DECLARED_PREFIX + self._declared}
        )

    def convert(self, texts: Any, kind: Any) -> Any:
        """If a value does not fit `kind`, this gives nulls, and the field's own type becomes text."""
        if self._is_open:
            self._measure(texts)
        if kind == self.type:
            try:
                return _parsed(texts, kind)
            except (pa.ArrowInvalid, pa.ArrowTypeError):
                self.type = pa.string()
                self._log()
        return pa.nulls(len(texts), kind)

    def settled(self) -> str | None:
        """For an open numeric, the type that holds all that was read."""
        if not self._is_open:
            return None
        fits = self._whole + self._scale <= MAX_DECIMAL_DIGITS
        width = 18 if self._whole + self._scale <= 18 else MAX_DECIMAL_DIGITS
        return f"DECIMAL({width},{self._scale})" if fits else "JSON"

    def _measure(self, texts: Any) -> None:
        if pc.any(pc.or_(pc.ends_with(texts, "NaN"), pc.ends_with(texts, "Infinity"))).as_py():
            self._is_open = False
            self._log()
            return
        digits = pc.ascii_ltrim(texts, "-0")
        length: Any = pc.binary_length(digits)
        whole: Any = pc.binary_length(pc.ascii_rtrim(pc.ascii_rtrim(digits, "0123456789"), "."))
        whole = pc.if_else(pc.match_substring(digits, "."), whole, length)
        self._whole = max(self._whole, pc.max(whole).as_py() or 0)
        self._scale = max(self._scale, (pc.max(pc.subtract(length, whole)).as_py() or 0) - 1)

    def _log(self) -> None:
        current_work().log(
            f'the column "{self.name}" is read as text, as only PostgreSQL\'s {self._declared} holds it all'
        )


def table_of(fields: Sequence[Field], query: Callable[[], Iterable[Sequence[Any]]], limit: int | None = None) -> Table:
    """`query` gives batches, as the text of each column. It is run again if a column turns out to need text."""
    check_names([field.name for field in fields])

    def batches(schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for texts in query():
            yield pa.record_batch(list(map(Field.convert, fields, texts, schema.types)), schema=schema)

    while True:
        schema = pa.schema(field.field() for field in fields)
        table = spooled(schema, batches(schema), limit)
        if schema.types == [field.type for field in fields]:
            return _settled(table, [field.settled() for field in fields])


def _settled(table: Table, kinds: list[str | None]) -> Table:
    def cast(column: Column, sql: str, kind: str | None) -> tuple[Column, str]:
        return (msgspec.structs.replace(column, type=kind), f"{sql}::{kind}") if kind else (column, sql)

    def build(_: object, rows: Relation) -> Select:
        return Select(
            [cast(*field, kind) for field, kind in zip(rows.fields(), kinds, strict=True)], f"FROM {rows.sql}"
        )

    return Table(build, table) if any(kinds) else table


def _arrow_type(slot: Slot) -> pa.DataType:
    kind = _EXACT.get(slot.type) or _NEAR.get(slot.type) or pa.string()
    precision = (slot.modifier - 4) >> 16
    if slot.type == "numeric" and slot.scale is not None and 0 <= slot.scale <= precision <= MAX_DECIMAL_DIGITS:
        kind = pa.decimal128(precision, slot.scale)
    if slot.is_array:
        return pa.list_(kind)
    return pa.json_() if slot.type in ("json", "jsonb") else kind


def _parsed(texts: Any, kind: Any) -> Any:
    if pa.types.is_boolean(kind):
        return pc.starts_with(texts, "t")
    if pa.types.is_binary(kind):
        return pa.array([None if text is None else bytes.fromhex(text[2:]) for text in texts.to_pylist()], kind)
    if pa.types.is_time(kind):
        return pc.binary_replace_slice(texts, 0, 0, "1970-01-01 ").cast(pa.timestamp("us")).cast(kind)
    if pa.types.is_list(kind):
        return _lists(texts, kind)
    return pa.ExtensionArray.from_storage(kind, texts) if isinstance(kind, pa.JsonType) else texts.cast(kind)


def _lists(texts: Any, kind: Any) -> Any:
    """Of arrays with one dimension that count from 1."""
    if pc.any(pc.starts_with(texts, "[")).as_py():
        raise pa.ArrowInvalid
    load = Transformer().get_loader(types["text"].array_oid, Format.TEXT).load
    items = [None if text is None else load(text) for text in texts.cast(pa.binary()).to_pylist()]
    lists: Any = pa.array(items, pa.list_(pa.string()))
    return pa.ListArray.from_arrays(lists.offsets, _parsed(lists.values, kind.value_type), mask=lists.is_null())
