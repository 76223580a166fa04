"""Python's arithmetic in SQL."""

from decimal import Decimal

from levada.data.columns import MAX_DECIMAL_DIGITS
from levada.expressions.arithmetic import as_decimal
from levada.expressions.errors import NoSql
from levada.expressions.sql.operands import (
    BIGINT,
    DECIMAL,
    DOUBLE,
    NUMERIC,
    VARCHAR,
    Builder,
    Operand,
    all_present,
    constant,
)

DOUBLE_DIGITS = 15
"""A decimal of so many digits survives a trip through a float."""
_NARROW_DIGITS = 18
"""DuckDB keeps a product of narrow decimals narrow, and so lets it overflow."""
_HIGHEST_POWER = 4


def digits(number: Operand) -> tuple[int, int]:
    """How many digits an exact number has before and after the point."""
    if number.kind == BIGINT:
        return len(str(abs(number.value))) if number.known else 19, 0
    precision, scale = map(int, number.expect(DECIMAL).type[len("DECIMAL(") : -1].split(","))
    return precision - scale, scale


def decimal_type(whole: int, scale: int) -> str:
    if whole + scale > MAX_DECIMAL_DIGITS:
        raise NoSql(f"it needs more than {MAX_DECIMAL_DIGITS} digits")
    return f"DECIMAL({max(whole + scale, 1)},{scale})"


def cast(operand: Operand, kind: str) -> Operand:
    return operand if operand.type == kind else operand._replace(sql=f"CAST({operand} AS {kind})", type=kind)


def as_double(number: Operand) -> Operand:
    """DuckDB rounds a long decimal twice on its way to a float, but not its text."""
    if number.expect(*NUMERIC).known:
        return constant(float(number.value))
    return cast(
        cast(number, VARCHAR) if number.kind == DECIMAL and sum(digits(number)) > DOUBLE_DIGITS else number, DOUBLE
    )


def as_exact(number: Operand) -> Operand:
    if number.kind != DOUBLE:
        return number.expect(BIGINT, DECIMAL)
    if not number.known:
        raise NoSql("it mixes decimals with a column of floats")
    return constant(as_decimal(number.value)).expect(DECIMAL)


def alike(a: Operand, b: Operand) -> tuple[Operand, Operand]:
    """Two numbers in the one type that holds both."""
    if a.type == b.type:
        return a.expect(*NUMERIC), b
    if DECIMAL not in (a.kind, b.kind):
        return as_double(a), as_double(b)
    a, b = as_exact(a), as_exact(b)
    kind = decimal_type(*map(max, digits(a), digits(b)))
    return cast(a, kind), cast(b, kind)


def _exact_pair(a: Operand, b: Operand) -> tuple[Operand, Operand]:
    if (a.widened and b.kind == DOUBLE) or (b.widened and a.kind == DOUBLE):
        raise NoSql("it mixes integers, decimals and floats")
    return as_exact(a), as_exact(b)


def _result(sql: str, kind: str, a: Operand, b: Operand, *, overflows: bool) -> Operand:
    inputs = [part for side in (a, b) if not side.known for part in side.inputs or [side.sql]]
    overflows = overflows or bool(a.inputs or b.inputs)
    return Operand(sql, kind, inputs=tuple(dict.fromkeys(inputs)) if overflows else (), widened=a.widened or b.widened)


def ring(sign: str, a: Operand, b: Operand) -> Operand:
    """`+`, `-` or `*`. The operands may be unsettled, so that a chain of these is checked for overflow once."""
    if DECIMAL not in (a.kind, b.kind):
        a, b = alike(a, b)
        return _result(f"({a} {sign} {b})", a.type, a, b, overflows=a.type == BIGINT)
    a, b = _exact_pair(a, b)
    (whole_a, scale_a), (whole_b, scale_b) = digits(a), digits(b)
    whole = whole_a + whole_b if sign == "*" else max(whole_a, whole_b) + 1
    scale = scale_a + scale_b if sign == "*" else max(scale_a, scale_b)
    room = max(MAX_DECIMAL_DIGITS - scale, 1)
    kind = decimal_type(min(whole, room), scale)
    if sign == "*":
        wide = _NARROW_DIGITS + 1 - scale_a if whole + scale > _NARROW_DIGITS else 0
        left, right = cast(a, decimal_type(max(whole_a, wide), scale_a)), cast(b, decimal_type(whole_b, scale_b))
    else:
        left, right = cast(a, kind), cast(b, kind)
    return _result(f"CAST({left} {sign} {right} AS {kind})", kind, a, b, overflows=whole > room)


def negate(_: Builder, a: Operand) -> Operand:
    if a.expect(*NUMERIC).kind == BIGINT:
        return ring("-", constant(0), a)
    return a._replace(sql=f"(-{a})")


def _unless_zero(sql: Builder, a: Operand, b: Operand, result: str) -> Operand:
    if not (b.known and b.value):
        zero = sql.fail("division by zero")
        result = f"CASE WHEN {b} = 0 THEN CASE WHEN {a} IS NOT NULL THEN {zero} END ELSE {result} END"
    return Operand(f"({result})", a.type, widened=a.widened or b.widened)


def divide(sql: Builder, a: Operand, b: Operand) -> Operand:
    a, b = as_double(a), as_double(b)
    return _unless_zero(sql, a, b, f"{a} / {b}")._replace(widened=False)


def _rounded_up(a: Operand, b: Operand) -> str:
    """SQL divides toward zero and Python downward: true where the two differ."""
    return f"({a} % {b} <> 0 AND ({a} % {b} < 0) <> ({b} < 0))"


def modulo(sql: Builder, a: Operand, b: Operand) -> Operand:
    a, b = alike(*_exact_pair(a, b)) if DECIMAL in (a.kind, b.kind) else alike(a, b)
    zero = f"WHEN {a} % {b} = 0 THEN 0::DOUBLE * sign({b}) " if a.type == DOUBLE else ""
    rest = f"CAST(CASE {zero}WHEN {_rounded_up(a, b)} THEN {a} % {b} + {b} ELSE {a} % {b} END AS {a.type})"
    return _unless_zero(sql, a, b, rest)


def floor_divide(sql: Builder, a: Operand, b: Operand) -> Operand:
    a, b = alike(a.expect(BIGINT, DOUBLE), b.expect(BIGINT, DOUBLE))
    if a.type == BIGINT:
        whole = Operand(f"{a} // {b} - {_rounded_up(a, b)}::BIGINT", BIGINT, inputs=(a.sql, b.sql))
        return _unless_zero(sql, a, b, whole.sql if b.known and b.value != -1 else sql.settled(whole).sql)
    near = f"(({a} - {a} % {b}) / {b} - {_rounded_up(a, b)}::INTEGER)"
    nearest = f"floor({near}) + ({near} - floor({near}) > 0.5)::INTEGER"
    return _unless_zero(sql, a, b, f"CASE WHEN {near} = 0 THEN 0::DOUBLE * ({a} / {b}) ELSE {nearest} END")


def power(sql: Builder, a: Operand, b: Operand) -> Operand:
    exponent = b.fixed(int, float, Decimal)
    if type(exponent) is int and a.kind != DOUBLE:
        if not 1 <= exponent <= _HIGHEST_POWER:
            raise NoSql("it is a high power of an exact number")
        product = a.expect(*NUMERIC)
        for _ in range(exponent - 1):
            product = ring("*", product, a)
        return product
    if not 0 < float(exponent) < float("inf") or a.widened:
        raise NoSql("it has no SQL form for this exponent")
    a, b = as_double(a), as_double(b)
    fault = sql.fail("the power is out of range, or not a real number")
    return Operand(f"(CASE WHEN isfinite({a}) > isfinite(pow({a}, {b})) THEN {fault} ELSE pow({a}, {b}) END)", DOUBLE)


def as_integer(sql: Builder, whole: str, source: Operand) -> Operand:
    """A whole number of any type as an integer."""
    shown = 'text "{}"' if source.type == VARCHAR else "{}"
    fault = sql.fail(f"{shown} is not an integer of 64 bits", source)
    return Operand(f"coalesce(TRY_CAST({whole} AS BIGINT), CASE WHEN {all_present(source)} THEN {fault} END)", BIGINT)
