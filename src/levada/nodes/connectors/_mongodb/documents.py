"""BSON's types and ours. What we have no value for is written as in Extended JSON: `{"$oid": "..."}`."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from bson import json_util
from bson.binary import Binary, UuidRepresentation
from bson.code import Code
from bson.codec_options import CodecOptions, DatetimeConversion, TypeDecoder, TypeRegistry
from bson.datetime_ms import DatetimeMS
from bson.dbref import DBRef
from bson.decimal128 import Decimal128
from bson.errors import BSONError
from bson.int64 import Int64
from bson.max_key import MaxKey
from bson.min_key import MinKey
from bson.objectid import ObjectId
from bson.regex import Regex
from bson.timestamp import Timestamp

from levada.data.lazy import Lazy
from levada.data.values import as_text, describe
from levada.node import Failure, Record

EXACT: CodecOptions[Record] = CodecOptions(
    tz_aware=True,
    tzinfo=UTC,
    uuid_representation=UuidRepresentation.STANDARD,
    datetime_conversion=DatetimeConversion.DATETIME_AUTO,
)
"""Gives the client's own class for each type."""

VALUE_WRAPPERS = frozenset(
    {"$oid", "$uuid", "$date", "$binary", "$timestamp", "$minKey", "$maxKey"}
    | {"$numberInt", "$numberLong", "$numberDouble", "$numberDecimal"}
)
"""Those that are no more than a value in a query too."""
_WRAPPERS = VALUE_WRAPPERS | {"$regularExpression", "$code"}
_AS_THEY_ARE = frozenset({str, float, bool, bytes, type(None)})
_CANONICAL = json_util.CANONICAL_JSON_OPTIONS.with_options(datetime_conversion=DatetimeConversion.DATETIME_AUTO)
_MALFORMED = (BSONError, ValueError, TypeError, ArithmeticError, LookupError, AttributeError)


class _Decoder(TypeDecoder):
    def __init__(self, kind: type, convert: Callable[[Any], Any]) -> None:
        self._kind, self._convert = kind, convert

    @property
    def bson_type(self) -> type:
        return self._kind

    def transform_bson(self, value: Any) -> Any:
        return self._convert(value)


def decoding(extended: bool) -> CodecOptions[Record]:
    """Options that give values. Unless `extended`, ids are text and an Int64 is like any other integer."""
    wrap = partial(json_util.default, json_options=_CANONICAL)
    converters: dict[type, Callable[[Any], Any]] = {
        **dict.fromkeys((Binary, Code, DatetimeMS, MaxKey, MinKey, Regex, Timestamp), wrap),
        DBRef: lambda reference: dict(reference.as_doc()),
        Decimal128: Decimal128.to_decimal,
        ObjectId: wrap if extended else str,
        Int64: wrap if extended else int,
        UUID: (lambda value: {"$uuid": str(value)}) if extended else str,
    }
    return EXACT.with_options(type_registry=TypeRegistry([_Decoder(*pair) for pair in converters.items()]))


def _moment(value: Any) -> datetime:
    """A date is its midnight, and a time without zone is in UTC."""
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    moment: datetime = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _long(value: Any) -> Int64:
    number = Decimal(as_text(value))
    if not -(2**63) <= number < 2**63 or number != int(number):
        raise ValueError
    return Int64(number)


def _to_milliseconds(value: Any) -> datetime:
    moment = _moment(value)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


_CASTS: dict[str, Callable[[Any], Any]] = {
    "objectId": lambda value: ObjectId(as_text(value)),
    "uuid": lambda value: UUID(as_text(value)),
    "long": _long,
    "decimal": lambda value: Decimal128(as_text(value)),
    "date": _to_milliseconds,
    "string": as_text,
}


def is_wrapper(value: Any, names: frozenset[str] = _WRAPPERS) -> bool:
    return isinstance(value, dict) and next(iter(value), None) in names and len(value) <= 1 + ("$scope" in value)


def unwrapped(wrapper: Record, path: str) -> Any:
    [(name, inner), *_] = wrapper.items()
    try:
        if name == "$date" and isinstance(inner, str | date):
            return _moment(inner)
        if name == "$date" and isinstance(inner, dict):
            return DatetimeMS(int(_long(inner["$numberLong"])))
        if name == "$uuid":
            return UUID(inner)
        if name == "$numberLong":
            return _long(inner)
        if "$scope" in wrapper:
            return Code(wrapper["$code"], to_bson(wrapper["$scope"], path, {}))
        # Given null, the client would make up an id.
        is_text = name == "$oid" or name.startswith("$number")
        return json_util.object_hook({name: as_text(inner) if is_text else inner}, _CANONICAL)
    except _MALFORMED:
        raise Failure(f'"{path}" has {describe(inner)} as {name}, which is not one') from None


def to_bson(value: Any, path: str, types: Mapping[str, str]) -> Any:
    """The value as the client takes it, with nothing lost. `types` names the BSON type of some fields, by path."""
    if isinstance(value, dict):
        if path and is_wrapper(value):
            return unwrapped(value, path)
        prefix = path and f"{path}."
        return {
            key: part if not types and type(part) in _AS_THEY_ARE else to_bson(part, f"{prefix}{key}", types)
            for key, part in value.items()
        }
    if isinstance(value, list | tuple | Lazy):
        return [to_bson(item, path, types) for item in value]
    if path in types and value is not None:
        try:
            return _CASTS[types[path]](value)
        except _MALFORMED:
            raise Failure(f'"{path}" has {describe(value)}, which cannot be of the type {types[path]}') from None
    return _scalar(value, path)


def _scalar(value: Any, path: str) -> Any:
    match value:
        case int() if -(2**63) <= value < 2**63:
            return value
        case int() | Decimal():
            try:
                return Decimal128(Decimal(value))
            except (ArithmeticError, ValueError):
                message = f'"{path}" has {describe(value)}, but MongoDB keeps 34 digits'
                raise Failure(f"{message}; round it, or make it text") from None
        case datetime() if value.microsecond % 1000:
            message = f'"{path}" has {describe(value)}, but MongoDB keeps milliseconds'
            raise Failure(f'{message}; to drop the rest, say "field_types: {{{path}: date}}"')
        case date():
            return _moment(value)
        case time():
            return as_text(value)
    return value
