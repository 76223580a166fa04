"""Functions on lists and objects. Those that only read go over a table without loading it."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cmp_to_key, partial, reduce
from typing import Any

from levada.data.lazy import Lazy, loaded
from levada.data.values import describe, kind_of
from levada.expressions.access import as_key, field, members
from levada.expressions.arithmetic import EXACT, NATIVE, as_decimal
from levada.expressions.comparison import equal, greater, less
from levada.expressions.errors import Absent, Fault, NoSql
from levada.expressions.functions.registry import Items, function
from levada.expressions.limits import check_count, check_size, paced, size_of
from levada.expressions.sql.comparisons import order
from levada.expressions.sql.conversions import choice, text_of, unified
from levada.expressions.sql.operands import BIGINT, LIST, VARCHAR, Builder, Form, Operand, constant

_MOST_ENTRIES_IN_SQL = 300


def _loaded(items: Items) -> list[Any]:
    return items.load() if isinstance(items, Lazy) else list(items)


@function(sql=lambda _, value: Operand(f"len({value.expect(VARCHAR, LIST)})", BIGINT), scans=False)
def len_(value: object) -> int:
    if not isinstance(value, str | list | dict | bytes | Lazy):
        raise Fault(f"{describe(value)} has no length")
    return len(value)


@function(scans=False)
def kind(value: Any) -> str:
    return "list" if isinstance(value, Lazy) else kind_of(value).removeprefix("a ").removeprefix("an ")


def _total(items: Iterable[Any]) -> tuple[int | Decimal, set[type], int]:
    """The sum as on paper, the types of the fractions in it, and how many items were not null."""
    whole, rest, count = 0, Decimal(0), 0
    types: set[type] = set()
    for item in paced(items):
        if type(item) in (int, bool):
            whole += item
        elif type(item) in (float, Decimal):
            types.add(type(item))
            rest = EXACT.add(rest, as_decimal(item))
        elif item is not None:
            raise Fault(f"cannot add up {describe(item)}")
        count += item is not None
    return EXACT.add(rest, whole) if types else whole, types, count


@function()
def sum_(items: Items) -> Any:
    total, types, _ = _total(items)
    return float(total) if types == {float} else total


@function()
def avg(items: Items) -> float | None:
    from fractions import Fraction

    total, _, count = _total(items)
    if not count:
        return None
    return float(Fraction(total) / count) if Decimal(total).is_finite() else float(total)


def _sort_key(name: str | None, item: Any) -> Any:
    return item if name is None else field(item, name)


def _check_key(items: Items, name: str | None) -> None:
    if name is not None and items and not any(isinstance(item, dict) and name in item for item in items):
        raise Absent(items[0], name)


def _extreme(beats: Callable[[Any, Any], bool], values: tuple[Any, ...], key: str | None, default: Any) -> Any:
    items = members(values[0]) if len(values) == 1 and values[0] is not None else values
    _check_key(items, key)
    best, best_rank = default, None
    for item in paced(items):
        rank = _sort_key(key, item)
        if rank is not None and (best_rank is None or beats(rank, best_rank)):
            best, best_rank = item, rank
    return best


def _extreme_sql(sign: str) -> Form:
    def better(sql: Builder, best: Operand, other: Operand) -> Operand:
        return choice(f"CASE WHEN {order(sign, sql, other, best)} THEN true ELSE {best} IS NULL END", other, best)

    def build(sql: Builder, key: Operand, default: Operand, *values: Operand) -> Operand:
        if len(values) < 2 or key.value is not None or default.value is not None:
            raise NoSql("it has an SQL form only for two or more values")
        return reduce(partial(sql.apply, better), values)

    return build


@function(sql=_extreme_sql("<"))
def min_(*values: Any, key: str | None = None, default: Any = None) -> Any:
    return _extreme(less, values, key, default)


@function(sql=_extreme_sql(">"))
def max_(*values: Any, key: str | None = None, default: Any = None) -> Any:
    return _extreme(greater, values, key, default)


@function()
def sorted_(items: Items, key: str | None = None, reverse: bool = False) -> list[Any]:
    items = _loaded(items)
    _check_key(items, key)
    ranked = [(_sort_key(key, item), item) for item in paced(items)]
    present = [pair for pair in ranked if pair[0] is not None]
    types = {type(rank) for rank, _ in present}
    native = types <= NATIVE or types == {str}
    wrap: Callable[[Any], Any] = (lambda rank: rank) if native else cmp_to_key(lambda a, b: -less(a, b))
    present.sort(key=lambda pair: wrap(pair[0]), reverse=reverse)
    return [item for _, item in present] + [item for rank, item in ranked if rank is None]


@function()
def reversed_(items: Items) -> list[Any]:
    return _loaded(items)[::-1]


@function()
def list_(items: Items) -> list[Any]:
    return _loaded(items)


def _identity(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _identity(part)) for key, part in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    if type(value) is bool:
        return bool, value
    return as_decimal(value) if type(value) is float and not value.is_integer() else value


@function()
def unique(items: Items) -> list[Any]:
    check_size(size_of(items))
    first: dict[Any, Any] = {}
    for item in paced(_loaded(items)):
        first.setdefault(_identity(item), item)
    return list(first.values())


@function()
def flatten(items: Items) -> list[Any]:
    parts = [item if isinstance(item, list | Lazy) else [item] for item in paced(items)]
    check_count(sum(map(len, parts)))
    return [item for part in parts for item in loaded(part)]


@function()
def any_(items: Items) -> bool:
    return any(items)


@function()
def all_(items: Items) -> bool:
    return all(items)


@function()
def count(whole: Items, part: Any) -> int:
    if not isinstance(whole, str):
        return sum(equal(item, part) for item in paced(whole))
    if not isinstance(part, str):
        raise Fault(f"cannot look for {describe(part)} in text")
    return whole.count(part)


@function()
def index(whole: Items, part: Any) -> int:
    if isinstance(whole, str) and isinstance(part, str):
        position = whole.find(part)
    else:
        position = next((at for at, item in enumerate(paced(whole)) if equal(item, part)), -1)
    if position < 0:
        raise Fault(f"{describe(part)} is not in it")
    return position


@function()
def range_(start: int, stop: int | None = None, step: int = 1) -> list[int]:
    numbers = range(0, start, step) if stop is None else range(start, stop, step)
    check_count((numbers.stop - numbers.start) // step)
    return list(numbers)


@function()
def enumerate_(items: Items, start: int = 0) -> list[list[Any]]:
    return [[position, item] for position, item in enumerate(paced(_loaded(items)), start)]


@function()
def zip_(*lists: Any) -> list[list[Any]]:
    columns = [_loaded(members(items)) for items in lists]
    if len(lengths := {len(column) for column in columns}) > 1:
        raise Fault(f"the lists differ in length: {min(lengths)} and {max(lengths)}")
    return [list(row) for row in paced(zip(*columns, strict=True))]


@function()
def dict_(pairs: object) -> dict[str, Any]:
    if isinstance(pairs, dict):
        return pairs
    items = members(pairs)
    if not all(type(pair) is list and len(pair) == 2 for pair in items):
        raise Fault("expected a list of [key, value] pairs")
    return {as_key(key): value for key, value in items}


@function()
def keys(object: dict[str, Any]) -> list[str]:
    return list(object)


@function()
def values(object: dict[str, Any]) -> Any:
    return loaded(list(object.values()))


@function()
def items(object: dict[str, Any]) -> Any:
    return [[key, loaded(value)] for key, value in object.items()]


def _get_sql(sql: Builder, table: Operand, key: Operand, default: Operand) -> Operand:
    entries = {name: constant(value) for name, value in table.fixed(dict).items()}
    if not 0 < len(entries) <= _MOST_ENTRIES_IN_SQL:
        raise NoSql(f"it has an SQL form only for 1 to {_MOST_ENTRIES_IN_SQL} keys")
    common = default
    for value in entries.values():
        wider, _ = unified(common, value)
        common = Operand(wider.sql, wider.type, widened=wider.widened)
    cases = " ".join(f"WHEN {constant(name)} THEN {unified(value, common)[0]}" for name, value in entries.items())
    text = text_of(sql, key.expect(VARCHAR, BIGINT))
    return Operand(f"(CASE {text} {cases} ELSE {common} END)", common.type, widened=common.widened)


@function(sql=_get_sql, scans=False)
def get(object: dict[str, Any], key: Any, default: Any = None) -> Any:
    return default if key is None else object.get(as_key(key), default)
