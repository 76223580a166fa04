"""Python's equality, order and membership in SQL. A column against a constant stays plain, for DuckDB to push down."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

from levada.data.lazy import Lazy
from levada.expressions.arithmetic import as_decimal
from levada.expressions.errors import NoSql
from levada.expressions.moments import aware, read_clock, read_iso
from levada.expressions.sql.conversions import EXACT_IN_DOUBLE, in_utc
from levada.expressions.sql.numbers import DOUBLE_DIGITS, alike, as_double, digits
from levada.expressions.sql.operands import (
    BIGINT,
    DATE,
    DECIMAL,
    DOUBLE,
    LIST,
    MOMENTS,
    NULL,
    NUMERIC,
    SINGLE,
    STRUCT,
    TIME,
    TIMESTAMPTZ,
    VARCHAR,
    Builder,
    Operand,
    all_present,
    constant,
    test,
)

_MOST_LISTED = 2_000
"""SQL compares each row with every item, so past this a search by hash, row by row, is faster."""
_MOST_ALTERNATIVES = 100


def _like(column: Operand, other: Operand) -> Operand:
    """A constant in the column's type, where that compares the same."""
    value = other.value
    if type(value) is str and column.kind in (*MOMENTS, TIME):
        value = (read_clock if column.kind == TIME else read_iso)(value) or value
    if isinstance(value, date) and (column.kind != DATE or isinstance(value, datetime)):
        value = aware(value).astimezone(UTC).replace(tzinfo=UTC if column.kind == TIMESTAMPTZ else None)
    elif type(value) in (int, Decimal) and column.kind == DOUBLE and abs(value) < EXACT_IN_DOUBLE:
        value = float(value) if as_decimal(float(value)) == value else value
    elif type(value) is float and column.kind == BIGINT and value.is_integer():
        value = int(value)
    return constant(value) if other.known else other


def _numbers(a: Operand, sign: str, b: Operand) -> str:
    kinds = {a.kind, b.kind}
    floats = [side for side in (a, b) if side.kind == DOUBLE and not (side.known and side.value == side.value)]
    if kinds == {BIGINT, DOUBLE} and not any(side.known and abs(side.value) < EXACT_IN_DOUBLE for side in (a, b)):
        x, y = as_double(a), as_double(b)
        exact = f"TRY_CAST({a} AS HUGEINT) {sign} TRY_CAST({b} AS HUGEINT)"
        sql = f"CASE WHEN {x} = {y} THEN {exact} ELSE {x} {sign} {y} END"
    elif floats and DECIMAL in kinds and sum(digits(a if a.kind == DECIMAL else b)) <= DOUBLE_DIGITS:
        sql = f"{as_double(a)} {sign} {as_double(b)}"
    else:
        sql = f" {sign} ".join(map(str, alike(a, b)))
    # To DuckDB, NaN is the greatest number and equal to itself.
    greater = a if ">" in sign else b
    if greater in floats and (sign != "=" or a in floats):
        return (
            f"CASE WHEN {sql} THEN NOT isnan({greater}) END"
            if a.may_fail or b.may_fail
            else f"{sql} AND {greater} <> 'NaN'::DOUBLE"
        )
    return sql


def _compared(a: Operand, sign: str, b: Operand) -> str | None:
    """The comparison, not true where either is null, if the two are of one kind."""
    a, b = _like(b, a).expect(*SINGLE), _like(a, b).expect(*SINGLE)
    if a.kind in NUMERIC and b.kind in NUMERIC:
        return _numbers(a, sign, b)
    if a.type == b.type:
        return f"{a} {sign} {b}"
    if {a.kind, b.kind} <= {*MOMENTS, VARCHAR}:
        return f"{in_utc(a)} {sign} {in_utc(b)}"
    if {a.kind, b.kind} == {TIME, VARCHAR}:
        raise NoSql("it compares text with a time of day")
    return None


def equal(_: Builder, a: Operand, b: Operand) -> Operand:
    for side, other in ((a, b), (b, a)):
        if side.value is None and other.kind in (*SINGLE, LIST, STRUCT):
            return test(f"{other} IS NULL")
    same = _compared(a, "=", b)
    if same and (a.known or b.known):
        return test(same)
    both_null = f"({a} IS NULL) > ({b} IS NOT NULL)"
    return test(f"CASE WHEN {both_null} THEN true ELSE {same} END" if same else both_null)


def negation(operand: Operand) -> Operand:
    return constant(not operand.value) if operand.known else test(f"{operand} IS NOT TRUE")


def order(sign: str, sql: Builder, a: Operand, b: Operand) -> Operand:
    if NULL in (a.type, b.type):
        return constant(False)
    holds = _compared(a, sign, b)
    if holds is None:
        raise NoSql(f"it orders {a.type} and {b.type}")
    for text, other in ((_like(b, a), b), (_like(a, b), a)):
        if text.type == VARCHAR and other.type != VARCHAR:
            fault = sql.fail('cannot order text "{}" and a date or time', text)
            return test(f"coalesce({holds}, CASE WHEN {all_present(a, b)} THEN {fault} END)")
    return test(holds)


def within(sql: Builder, part: Operand, whole: Operand) -> Operand:
    if whole.type == NULL:
        return constant(False)
    if isinstance(whole.value, list | Lazy):
        return _listed(sql, part, whole)
    if isinstance(whole.value, dict):
        return _listed(sql, part.expect(VARCHAR), constant(list(whole.value)))
    if whole.type == f"{part.expect(VARCHAR, BIGINT).type}[]":
        return test(f"list_position({whole}, {part}) IS NOT NULL")
    return test(f"contains({whole.expect(VARCHAR)}, {part.expect(VARCHAR)})")


def _listed(sql: Builder, part: Operand, whole: Operand) -> Operand:
    if len(whole.value) > _MOST_LISTED:
        raise NoSql(f"the list has more than {_MOST_LISTED:,} items")
    items = [_like(part, constant(item)) for item in whole.value]
    plain = [item.sql for item in items if _is_plain(item, part)]
    others = [item for item in items if not _is_plain(item, part)]
    if len(others) > _MOST_ALTERNATIVES:
        raise NoSql("the list has too many items of other types than the column")
    tests = [equal(sql, part, item).sql for item in others] + [f"{part} IN ({', '.join(plain)})"] * bool(plain)
    return test(" OR ".join(tests)) if tests else constant(False)


def _is_plain(item: Operand, part: Operand) -> bool:
    return (
        item.type == part.type and isinstance(item.value, str | int | float | date | time) and item.value == item.value
    )
