"""MySQL's columns: the types that new ones get, and the changes to a value that even its strict mode lets by."""

import math
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa

from levada.data.arrow import column_of
from levada.data.values import as_text, parse_number, to_json
from levada.nodes.connectors._sql.binding import Target, is_finite, is_text, unless_code

_KEY_CHARACTERS = 720
"""InnoDB's keys have up to 3,072 bytes. This leaves room for the key's other columns."""
_DECLARED = {
    **{kind: kind for kind in ("BOOLEAN", "BIGINT", "DOUBLE", "DATE")},
    **dict.fromkeys(("VARCHAR", "NULL", "INTERVAL", "TIME_NS", "TIMESTAMP_NS", "TIMESTAMPTZ_NS"), "LONGTEXT"),
    "BLOB": "LONGBLOB",
    "TIME": "TIME(6)",
    "TIMESTAMP": "DATETIME(6)",
    # Without a default of its own, an older server sets it to the time of each update.
    "TIMESTAMPTZ": "TIMESTAMP(6) NULL DEFAULT NULL",
}
_FRACTION = re.compile(r":\d\d[.,](\d*?)0*(?!\d)")
_FLOAT = struct.Struct("<f")


def declared_types(schema: pa.Schema, key: list[str], is_mariadb: bool) -> list[str]:
    """For a new table. Text in its key is compared exactly, so that "a", "A" and "a " are three rows."""
    types = [_declared(field) for field in schema]
    keyed = [position for position, name in enumerate(schema.names) if name in key]
    length = _KEY_CHARACTERS // max(1, sum(types[at].startswith(("LONG", "JSON")) for at in keyed))
    text = f"VARCHAR({length}) COLLATE {'utf8mb4_nopad_bin' if is_mariadb else 'utf8mb4_0900_bin'}"
    in_key = {
        "LONGTEXT": text,
        "JSON": text,
        "LONGBLOB": f"VARBINARY({length})",
        _DECLARED["TIMESTAMPTZ"]: "TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)",
    }
    return [in_key.get(kind, kind) if position in keyed else kind for position, kind in enumerate(types)]


def _declared(field: "pa.Field[Any]") -> str:
    kind = column_of(field).type
    return kind if pa.types.is_decimal(field.type) else _DECLARED.get(kind, "JSON")


def bound(value: Any) -> Any:
    """A value as the client can bind it. Sessions are in UTC."""
    match value:
        case float() | Decimal() if not math.isfinite(value):
            raise ValueError("MySQL has no NaN or infinity")
        case int() if not -(2**63) <= value < 2**64:
            return Decimal(value)
        case datetime() if value.tzinfo:
            return value.astimezone(UTC).replace(tzinfo=None)
        case time() if value.tzinfo:
            raise ValueError("MySQL has no time of day with a zone")
        case dict() | list():
            return to_json(value)
    return value


def target_of(declared: str, collation: str | None) -> Target:
    """From what SHOW FULL COLUMNS says of a column. MariaDB's JSON is LONGTEXT with one particular collation."""
    kind, size = re.findall(r"(\w+)(?:\((\d+))?", declared)[0]
    target = partial(Target, declared)
    if kind == "json" or (kind, collation) == ("longtext", "utf8mb4_bin"):
        return target(_json, is_text, True)
    if re.fullmatch(r"(tiny|small|medium|big)?int|bit", kind):
        return target(_integer, lambda array: array.type in (pa.int64(), pa.bool_()))
    if kind in ("datetime", "timestamp", "time"):
        digits = int(size or 0)
        return target(partial(_moment, digits), partial(_has_no_more_digits, digits))
    if kind in ("enum", "set"):
        return target(partial(_member, declared), lambda _: False)
    return target(*_TAKING.get(kind, (_text, is_text)))


def _is_decimal(array: Any) -> bool:
    return pa.types.is_decimal(array.type) and array.type.scale > 0


def _has_no_more_digits(digits: int, array: Any) -> bool:
    if not pa.types.is_timestamp(array.type) or array.type.unit != "us" or array.type.tz not in (None, "UTC"):
        return False
    step = 10 ** (6 - digits)
    return step == 1 or not any(ticks % step for ticks in array.view(pa.int64()).drop_null().to_pylist())


def _json(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def _text(value: Any) -> str | bytes:
    return value if isinstance(value, bytes) else as_text(value)


def _member(declared: str, value: Any) -> str | bytes:
    text = _text(value)
    if isinstance(text, str) and re.fullmatch(r"\s*\+?\d+\s*", text) and f"'{text}'" not in declared:
        raise ValueError("it is no member, and MySQL would take it for a member's position")
    return text


def _integer(value: Any) -> Any:
    number = bound(parse_number(unless_code(value)) if isinstance(value, str) else value)
    if not isinstance(number, int | float | Decimal) or number != int(number):
        raise ValueError("it is not a whole number")
    return bound(int(number))


def _year(value: Any) -> Any:
    if 0 < (year := _integer(value)) < 100:
        raise ValueError("MySQL would guess its century")
    return year


def _decimal(value: Any) -> Any:
    return bound(Decimal(repr(value)) if isinstance(value, float) else unless_code(value))


def _double(value: Any) -> Any:
    return bound(unless_code(value))


def _float(value: Any) -> Any:
    """The shortest spelling of the greatest FLOAT is a little more than it, and out of range until it is rounded."""
    return _FLOAT.unpack(_FLOAT.pack(bound(value)))[0] if isinstance(value, float) else _double(value)


def _moment(digits: int, value: Any) -> Any:
    if (fraction := _FRACTION.search(str(value))) and len(fraction[1]) > digits:
        raise ValueError(f"it has {len(fraction[1])} digits after the second; round it, or widen the column")
    if isinstance(value, str) and ":" in value:
        # MariaDB reads no zone. What is not ISO 8601 is the server's to judge.
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    return bound(value)


_TAKING: dict[str, tuple[Callable[[Any], Any], Callable[[Any], bool]]] = {
    "date": (partial(_moment, 0), lambda array: array.type == pa.date32()),
    "decimal": (_decimal, _is_decimal),
    "double": (_double, is_finite),
    "float": (_float, lambda _: False),
    "year": (_year, lambda _: False),
}
