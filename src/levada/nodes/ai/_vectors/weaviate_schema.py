"""Records and filters in terms of the typed properties of a Weaviate collection."""

import math
import operator
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from weaviate.classes.config import DataType, Property, Tokenization
from weaviate.classes.query import Filter as Where
from weaviate.collections.classes.config import PropertyConfig
from weaviate.collections.classes.filters import FilterReturn

from levada.data.values import describe
from levada.node import Failure, Record
from levada.nodes.ai._vectors import overflow
from levada.nodes.ai._vectors.filters import Among, Bound, Filter, Group
from levada.nodes.ai._vectors.records import RESERVED, VectorRecord
from levada.nodes.ai._vectors.store import ID_FIELD

_NAME = re.compile("[_a-z][_0-9A-Za-z]{0,230}")
_TAKEN = ("id", "_id", "_additional", "vector", "text")
_KINDS = {str: "text", int: "number", float: "number", bool: "boolean", dict: "object"}
_SENT_AS = {"int": "number", "date": "text", "uuid": "text", "blob": "text"}
_ORDERS: dict[str, Any] = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_BOUNDS = {"gt": "greater_than", "gte": "greater_or_equal", "lt": "less_than", "lte": "less_or_equal"}


class Column(NamedTuple):
    kind: str
    """Weaviate's name for the type, such as `int[]`."""
    is_filterable: bool = True
    is_whole: bool = True
    """Text is compared whole, not word by word."""

    @property
    def item(self) -> str:
        return self.kind.removesuffix("[]")


class Schema:
    def __init__(self, properties: Iterable[PropertyConfig]) -> None:
        self.columns = {
            one.name: Column(
                one.data_type.value,
                one.index_filterable and one.data_type.value.removesuffix("[]") in ("text", "int", "number", "boolean"),
                one.tokenization in (None, Tokenization.FIELD),
            )
            for one in properties
        }
        self._folded = {name.lower() for name in self.columns}
        self.missing: list[Property] = []
        """What the records that were admitted need. Weaviate would add them itself, with text split into words."""

    def admit(self, record: VectorRecord) -> None:
        """Check it, and plan a property for each new field that can have one."""
        for field, value in record.metadata.items():
            overflow.check_exact(field, overflow.items(value), "Weaviate")
            if field not in _TAKEN and _NAME.fullmatch(field):
                self._admit(field, value)
        for field, value in self._rest(record).items():
            self._admit(field, value)

    def _admit(self, field: str, value: Any) -> None:
        if (kind := _kind(value)) is None:
            return
        if "object" not in kind:
            self._plan(field, kind)
        if field in self.columns and not self._holds(field, value):
            held, advice = self.columns[field].kind, "a field has one type in Weaviate, so convert or rename it"
            raise Failure(f'its "{field}" is {describe(value)}, but that property holds {held}; {advice}')

    def _holds(self, field: str, value: Any) -> bool:
        column = self.columns.get(field)
        if column is None or _kind(value) != column.kind.replace(column.item, _SENT_AS.get(column.item, column.item)):
            return False
        return column.item != "int" or all(float(one).is_integer() for one in overflow.items(value))

    def _plan(self, field: str, kind: str) -> None:
        if field.lower() in self._folded:
            return
        self._folded.add(field.lower())
        self.columns[field] = Column(kind, is_whole=field != "text")
        whole = Tokenization.FIELD if "text" in kind and field != "text" else None
        self.missing.append(
            Property(
                name=field,
                data_type=DataType(kind),
                tokenization=whole,
                index_filterable=field != overflow.JSON_FIELD,
                index_searchable=False if field.startswith(RESERVED) else None,
                skip_vectorization=field.startswith(RESERVED),
            )
        )

    def properties(self, record: VectorRecord) -> Record:
        own = {field: _sent(value) for field, value in record.metadata.items() if self._is_own(field, value)}
        return own | self._rest(record)

    def _is_own(self, field: str, value: Any) -> bool:
        return field not in _TAKEN and self._holds(field, value)

    def _rest(self, record: VectorRecord) -> Record:
        """The properties that are no field of its metadata."""
        fields = record.metadata.items()
        kept = {field: value for field, value in fields if not self._is_own(field, value) or _is_altered(value)}
        text = {} if record.text is None else {"text": record.text}
        return overflow.packed(kept) | text | {ID_FIELD: record.id}

    def candidates(self, where: Filter) -> FilterReturn | bool:
        """A filter that passes at least what `where` does: Weaviate may see only words, or not know the field."""
        if isinstance(where, Group):
            parts = [self.candidates(part) for part in where.parts]
            return _any(parts) if where.joiner == "or" else _all(parts)
        column = None if where.field in _TAKEN else self.columns.get(where.field)
        if isinstance(where, Bound):
            return _any([_bound(where, column), self._terms(where.field, [None])])
        return _any([_among(where, column), self._terms(where.field, [None] if where.negated else where.values)])

    def _terms(self, field: str, values: Iterable[Any]) -> FilterReturn | bool:
        terms = [overflow.term(field, value) for value in values]
        return overflow.TERMS_FIELD in self.columns and Where.by_property(overflow.TERMS_FIELD).contains_any(terms)


def passes(where: Filter, metadata: Record) -> bool:
    if isinstance(where, Group):
        return (all if where.joiner == "and" else any)(passes(part, metadata) for part in where.parts)
    value = metadata.get(where.field)
    if isinstance(where, Among):
        kind = _kind(where.values[0])
        return any(_kind(one) == kind and one in where.values for one in overflow.items(value)) != where.negated
    return _kind(value) == "number" and bool(_ORDERS[where.operator](value, where.value))


def _kind(value: Any) -> str | None:
    """None for what no property holds: null, and a list that is empty, mixed or of lists."""
    if not isinstance(value, list):
        return _KINDS.get(type(value))
    kinds = {_KINDS.get(type(one)) for one in value}
    return f"{kinds.pop()}[]" if len(kinds) == 1 and None not in kinds else None


def _sent(value: Any) -> Any:
    """The client takes the first item of a list for the type of all. What an object loses here is in the JSON."""
    if isinstance(value, dict):
        return {field: _sent(part) for field, part in value.items() if _kind(part)}
    if _kind(value) == "number[]" and any(isinstance(one, float) for one in value):
        return list(map(float, value))
    return list(map(_sent, value)) if isinstance(value, list) else value


def _is_altered(value: Any) -> bool:
    """Whether the property alone would not tell the value, to a reader or to a filter."""
    is_padded = any(isinstance(one, str) and one != one.strip() for one in overflow.items(value))
    return is_padded or overflow.has_whole_float(value) or _kind(value) in ("object", "object[]")


def _among(where: Among, column: Column | None) -> FilterReturn | bool:
    if column is None:
        return where.negated
    if not column.is_filterable:
        return True
    values: list[Any] = list(where.values)
    if _kind(values[0]) != _SENT_AS.get(column.item, column.item):
        return where.negated
    if column.item == "text":
        has_no_words = not all(any(map(str.isalnum, value)) for value in values)
        if has_no_words or (where.negated and not (column.is_whole and all(v == v.strip() for v in values))):
            return True
    elif column.item != "boolean":
        overflow.check_exact(where.field, values, "Weaviate")
        values = [int(one) for one in values if one % 1 == 0] if column.item == "int" else list(map(float, values))
    target = Where.by_property(where.field)
    if where.negated:
        return _all([target.not_equal(value) for value in values])
    return bool(values) and target.contains_any(values)


def _bound(where: Bound, column: Column | None) -> FilterReturn | bool:
    if column is None or column.kind not in ("int", "number"):
        return False
    if not column.is_filterable or abs(where.value) >= 2**53:
        return True
    rounded = math.floor if where.operator in ("gt", "lte") else math.ceil
    value = rounded(where.value) if column.kind == "int" else float(where.value)
    found: FilterReturn = getattr(Where.by_property(where.field), _BOUNDS[where.operator])(value)
    return found


def _any(parts: list[FilterReturn | bool]) -> FilterReturn | bool:
    filters = [part for part in parts if not isinstance(part, bool)]
    return any(part is True for part in parts) or (bool(filters) and Where.any_of(filters))


def _all(parts: list[FilterReturn | bool]) -> FilterReturn | bool:
    filters = [part for part in parts if not isinstance(part, bool)]
    return not any(part is False for part in parts) and (not filters or Where.all_of(filters))
