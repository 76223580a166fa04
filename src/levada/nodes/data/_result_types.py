"""The many types that a user's query can give, as the few that a table has."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from levada.data.columns import Column, identifier

WIDE_INTEGER = "DECIMAL(38,0)"
"""Its values are read as integers."""
WIDE_INTEGERS = ("hugeint", "uhugeint", "ubigint", "bignum")

_KEPT = ("boolean", "double", "decimal", "blob", "date", "time", "time_ns", "timestamp", "timestamp_ns", "interval")
_TYPES = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger"), "BIGINT"),
    **dict.fromkeys(WIDE_INTEGERS, WIDE_INTEGER),
    **dict.fromkeys(("timestamp_s", "timestamp_ms"), "TIMESTAMP"),
    **dict.fromkeys(("union", "variant", "tuple"), "JSON"),
    "timestamp with time zone": "TIMESTAMPTZ",
    "float": "DOUBLE",
}


def result_field(name: str, kind: Any, sql: str, given: Iterable[Column]) -> tuple[Column, str]:
    """A column of a result, and its SQL. It keeps the zone and metadata of an input's column of that name and type."""
    held = _held(kind)
    if held == '"NULL"':
        return Column(name, "NULL"), sql
    column = next((each for each in given if (each.name, each.type) == (name, held)), Column(name, held))
    # By way of text, a 32-bit 0.1 stays 0.1; and a BIGNUM has no other way to a decimal.
    return column, f"{sql}::VARCHAR::{held}" if kind.id in ("float", "bignum") else f"{sql}::{held}"


def narrowed(column: Column, bounds: Iterable[Any]) -> Column:
    """A column of wide integers, such as any sum, as plain ones if its least and greatest values allow."""
    return replace(column, type="BIGINT") if all(-(2**63) <= (bound or 0) < 2**63 for bound in bounds) else column


def _held(kind: Any) -> str:
    if kind.id in _KEPT or str(kind) in ("JSON", '"NULL"', "TIMESTAMPTZ_NS"):
        return str(kind)
    if kind.id not in ("list", "array", "map", "struct"):
        return _TYPES.get(kind.id, "VARCHAR")
    parts = [(name, _held(part)) for name, part in kind.children[: 1 if kind.id == "array" else None]]
    if not parts or any(not name or held == "JSON" for name, held in parts):
        return "JSON"
    if kind.id == "struct":
        return f"STRUCT({', '.join(f'{identifier(name)} {held}' for name, held in parts)})"
    return f"MAP({parts[0][1]}, {parts[1][1]})" if kind.id == "map" else f"{parts[0][1]}[]"
