"""Find the one type that holds all of a field's values without changing any."""

from datetime import date, datetime, time, tzinfo
from decimal import Decimal
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any

import pyarrow as pa

from levada.data.columns import MAX_DECIMAL_DIGITS
from levada.data.lazy import Lazy
from levada.data.values import Record, kind_of, to_json
from levada.problems import Failure

MAX_STRUCT_KEYS = 1000
"""A field with more distinct keys, at all depths together, holds maps in all but name, and is kept as JSON."""
MAX_STRUCT_DEPTH = 20
MAX_EXACT_FLOAT = 2**53
_NARROW_DIGITS = 18
"""DuckDB computes decimals up to this width in 64 bits."""

_PLAIN: dict[type, pa.DataType] = {bool: pa.bool_(), str: pa.string(), bytes: pa.binary(), date: pa.date32()}


@cache
def _kind(given: type) -> type | None:
    kinds = (bool, int, float, Decimal, str, bytes, datetime, date, time, dict)
    return next(
        (kind for kind in kinds if issubclass(given, kind)), list if issubclass(given, list | tuple | Lazy) else None
    )


def keys_of(objects: list[Record]) -> list[str]:
    """Every key that any of them has, in the order first seen."""
    return list(dict.fromkeys(chain.from_iterable(objects)))


class Evidence:
    """What has been seen of one field. Adding the same values twice changes nothing."""

    def __init__(self, parent: "Evidence | None" = None) -> None:
        self.depth: int = parent.depth + 1 if parent else 0
        self.root: Evidence = parent.root if parent else self
        self.nested_keys = 0
        self.kinds: set[type] = set()
        self.irregular = False
        """Only JSON can hold it, though it may be of one kind."""
        self.low = self.high = self.whole_digits = self.scale = 0
        self.zones: set[tzinfo | None] = set()
        self.parts: dict[str, Evidence] = {}
        """An object's fields; or, under the empty key, a list's items."""

    def add(self, values: list[Any]) -> None:
        types = set(map(type, values))
        by_kind: dict[type, list[Any]] = {}
        for given in types - {type(None)}:
            alike = values if len(types) == 1 else [value for value in values if type(value) is given]
            kind = _kind(given)
            if kind is None:
                raise Failure(f"{kind_of(alike[0])} is not a value")
            by_kind[kind] = by_kind[kind] + alike if kind in by_kind else alike
        self.kinds.update(by_kind)
        self._add_numbers(by_kind.get(int), by_kind.get(Decimal), by_kind.get(float))
        self.zones.update(map(attrgetter("tzinfo"), chain(by_kind.get(datetime, ()), by_kind.get(time, ()))))
        if self.depth >= MAX_STRUCT_DEPTH and (dict in by_kind or list in by_kind):
            self.irregular = True
        if len(self.kinds) == 1 and not self.irregular:
            if dict in by_kind:
                self._add_objects(by_kind[dict])
            elif list in by_kind:
                lists = (items.load() if Lazy in type(items).__mro__ else items for items in by_kind[list])
                self._part("").add(list(chain.from_iterable(lists)))

    def _part(self, key: str) -> "Evidence":
        if key not in self.parts:
            self.parts[key] = Evidence(self)
        return self.parts[key]

    def _add_objects(self, objects: list[Record]) -> None:
        keys = keys_of(objects)
        known = {*self.parts, *keys}
        self.root.nested_keys += len(known) - len(self.parts)
        # DuckDB's struct keys are text, ignore case, and cannot be empty.
        usable = {key.lower() for key in known if isinstance(key, str) and key and "\0" not in key}
        if self.root.nested_keys > MAX_STRUCT_KEYS or len(usable) < len(known):
            self.irregular = True
            return
        for key in keys:
            self._part(key).add([record.get(key) for record in objects])

    def _add_numbers(
        self, integers: list[int] | None, decimals: list[Decimal] | None, floats: list[float] | None
    ) -> None:
        if integers:
            self.low, self.high = min(self.low, min(integers)), max(self.high, max(integers))
        exact = decimals or []
        # Counting a float's digits is slow. When a decimal comes late the type changes, and all is added again.
        if floats and self._is_exact():
            exact = exact + [Decimal(repr(number)) for number in floats]
        for number in exact:
            exponent = number.as_tuple().exponent
            if not isinstance(exponent, int):
                self.irregular = True
                return
            self.scale = max(self.scale, -exponent)
            self.whole_digits = max(self.whole_digits, number.adjusted() + 1)

    def _is_exact(self) -> bool:
        return Decimal in self.kinds or max(-self.low, self.high) > MAX_EXACT_FLOAT

    def arrow_type(self) -> Any:
        found = self._regular_type()
        return pa.json_() if found is None else found

    def _regular_type(self) -> pa.DataType | None:
        if not self.kinds:
            return pa.null()
        if self.irregular:
            return None
        if self.kinds <= {int, float, Decimal}:
            return self._number_type()
        kind, *others = self.kinds
        if others:
            return None
        if kind in (datetime, time):
            return self._time_type()
        if kind in _PLAIN:
            return _PLAIN[kind]
        fields = [(key, found) for key, part in self.parts.items() if (found := part._regular_type()) is not None]
        if not fields or len(fields) < len(self.parts):
            return None
        return pa.struct(fields) if kind is dict else pa.list_(fields[0][1])

    def _number_type(self) -> pa.DataType | None:
        if self.kinds == {int} and self.low >= -(2**63) and self.high < 2**63:
            return pa.int64()
        if not self._is_exact():
            return pa.float64()
        digits = max(self.whole_digits, Decimal(max(-self.low, self.high)).adjusted() + 1 if int in self.kinds else 0)
        width = next((width for width in (_NARROW_DIGITS, MAX_DECIMAL_DIGITS) if digits + self.scale <= width), None)
        return pa.decimal128(width, self.scale) if width else None

    def _time_type(self) -> pa.DataType | None:
        if self.zones == {None}:
            return pa.time64("us") if time in self.kinds else pa.timestamp("us")
        if None in self.zones or time in self.kinds:
            return None
        names = set(map(_zone_name, self.zones))
        return pa.timestamp("us", names.pop() if len(names) == 1 else "UTC")

    def array(self, values: list[Any]) -> "pa.Array[Any]":
        """Values that were added before, as Arrow."""
        found = self._regular_type()
        if found is None:
            return pa.array([None if value is None else to_json(value) for value in values], pa.json_())
        return pa.array(list(map(self._exact, values)) if self._has_exact_floats() else values, found)

    def _has_exact_floats(self) -> bool:
        return (float in self.kinds and self._is_exact()) or any(p._has_exact_floats() for p in self.parts.values())

    def _exact(self, value: Any) -> Any:
        if isinstance(value, float) and self._is_exact():
            return Decimal(repr(value))
        if value is None or not self.parts:
            return value
        if isinstance(value, dict):
            return {key: self.parts[key]._exact(part) for key, part in value.items()}
        return [self.parts[""]._exact(item) for item in value]


def _zone_name(zone: Any) -> str:
    """Arrow's name for a zone: its IANA key or its offset."""
    if key := getattr(zone, "key", None):
        return str(key)
    offset = zone.utcoffset(None)
    if not offset or offset.seconds % 60:
        return "UTC"
    return time(tzinfo=zone).isoformat().removeprefix("00:00:00")
