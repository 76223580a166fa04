"""Functions on numbers, and conversions to them."""

import decimal
import math
from decimal import Decimal
from typing import Any

from levada.data.values import describe, parse_number
from levada.expressions import arithmetic
from levada.expressions.arithmetic import NUMBERS, as_decimal
from levada.expressions.errors import Fault, NoSql
from levada.expressions.functions.registry import Number, function
from levada.expressions.limits import MAX_DIGITS, check_digits
from levada.expressions.sql.conversions import truth
from levada.expressions.sql.formats import fixed_point
from levada.expressions.sql.letters import trimmed
from levada.expressions.sql.numbers import DOUBLE_DIGITS, as_double, as_integer, cast, decimal_type, digits, power
from levada.expressions.sql.operands import (
    BIGINT,
    BOOLEAN,
    DECIMAL,
    DOUBLE,
    NUMERIC,
    VARCHAR,
    Builder,
    Form,
    Operand,
    constant,
)

_ROUNDING = decimal.Context(2 * MAX_DIGITS, decimal.ROUND_HALF_EVEN)
_NUMBER_TEXT = r"'[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?'"


@function(sql=lambda _, value: value.expect(*NUMERIC))
def number(value: object) -> Any:
    parsed = parse_number(value) if isinstance(value, str) else value
    if type(parsed) not in NUMBERS:
        raise Fault(f"{describe(value)} is not a number")
    return parsed


def _finite(value: Number) -> Number:
    if isinstance(value, Decimal):
        check_digits(abs(value.adjusted()))
    if not (isinstance(value, int) or as_decimal(value).is_finite()):
        raise Fault(f"{value} has no integer form")
    return value


def _spelled(text: Operand, pattern: str) -> str:
    """The text without white space where it fits the pattern, and else null."""
    return f"nullif(regexp_extract({trimmed('trim', text)}, '^(?:' || {pattern} || ')$'), '')"


def _whole(name: str) -> Form:
    def build(sql: Builder, value: Operand) -> Operand:
        return value if value.expect(*NUMERIC).kind == BIGINT else as_integer(sql, f"{name}({value})", value)

    return build


def _int_sql(sql: Builder, value: Operand) -> Operand:
    if value.kind == VARCHAR:
        return as_integer(sql, _spelled(value, "'[-+]?[0-9]+'"), value)
    return cast(value, BIGINT) if value.kind == BOOLEAN else _whole("trunc")(sql, value)


@function(sql=_int_sql)
def int_(value: object) -> int:
    parsed = value if isinstance(value, bool) else number(value)
    if isinstance(value, str) and type(parsed) is not int:
        raise Fault(f"{describe(value)} is not an integer; int(number(...)) drops a fraction")
    return int(parsed if isinstance(parsed, int) else _finite(parsed))


def _float_sql(sql: Builder, value: Operand) -> Operand:
    if value.kind != VARCHAR:
        return cast(value, DOUBLE) if value.kind == BOOLEAN else as_double(value)._replace(widened=False)
    fault = sql.fail('text "{}" is not a number', value)
    parsed = f"TRY_CAST({_spelled(value, _NUMBER_TEXT)} AS DOUBLE)"
    return Operand(f"coalesce({parsed}, CASE WHEN {value} IS NOT NULL THEN {fault} END)", DOUBLE)


@function(sql=_float_sql)
def float_(value: object) -> float:
    if isinstance(value, str):
        number(value)
        return float(value.strip())
    return float(value if isinstance(value, bool) else number(value))


@function(sql=lambda _, value: value.expect(DECIMAL))
def decimal_(value: object) -> Decimal:
    parsed = number(value)
    return Decimal(value.strip()) if isinstance(value, str) else as_decimal(parsed)


@function(sql=truth, scans=False)
def bool_(value: Any) -> bool:
    return bool(value)


def _abs_sql(_: Builder, value: Operand) -> Operand:
    return value.expect(*NUMERIC)._replace(sql=f"abs({value})", inputs=(value.sql,) * (value.kind == BIGINT))


@function(sql=_abs_sql)
def abs_(value: Number) -> Number:
    return value.copy_abs() if isinstance(value, Decimal) else abs(value)


def _round_sql(sql: Builder, value: Operand, ndigits: Operand) -> Operand:
    places = ndigits.fixed(int, type(None))
    if not 0 <= (places or 0) <= DOUBLE_DIGITS:
        raise NoSql("it has no SQL form for so many places")
    if value.expect(*NUMERIC).kind == BIGINT:
        return value
    if places is None:
        return as_integer(sql, value.sql if value.kind == DOUBLE else f"round_even({value}, 0)", value)
    if value.kind == DECIMAL:
        whole, scale = digits(value)
        kind = decimal_type(whole + (places < scale), places)
        return value._replace(sql=f"CAST(round_even({value}, {places}) AS {kind})", type=kind)
    # Scaling rounds, which matters only next to a tie. There the slow way through text is exact.
    factor = constant(10.0**places)
    scaled = f"({value} * {factor})"
    clear = f"abs({scaled}) < 1e12 AND abs({scaled} - round({scaled})) < 0.499"
    slow = f"{fixed_point(value, places)}::DOUBLE"
    return value._replace(sql=f"(CASE WHEN {clear} THEN round({scaled}) / {factor} ELSE {slow} END)")


@function(sql=_round_sql)
def round_(value: Number, ndigits: int | None = None) -> Number:
    if ndigits is None:
        return round(_finite(value))
    check_digits(abs(ndigits))
    if not isinstance(value, Decimal):
        return round(value, ndigits)
    rounded = value.quantize(Decimal(f"1e{-ndigits}"), context=_ROUNDING)
    return rounded or rounded.copy_abs()


@function(sql=_whole("floor"))
def floor(value: Number) -> int:
    return math.floor(_finite(value))


@function(sql=_whole("ceil"))
def ceil(value: Number) -> int:
    return math.ceil(_finite(value))


@function(sql=power)
def pow_(base: Number, exponent: Number) -> Any:
    return arithmetic.power(base, exponent)


def _sqrt_sql(sql: Builder, value: Operand) -> Operand:
    fault = sql.fail("{} has no square root", value)
    return Operand(f"(CASE WHEN {value} < 0 THEN {fault} ELSE sqrt({as_double(value)}) END)", DOUBLE)


@function(sql=_sqrt_sql)
def sqrt(value: Number) -> float:
    if float(value) < 0:
        raise Fault(f"{value} has no square root")
    return math.sqrt(value)


@function()
def log(value: Number, base: Number | None = None) -> float:
    if base == 10:
        return math.log10(value)
    return math.log(value) if base is None else math.log(value, base)


@function()
def exp(value: Number) -> float:
    return math.exp(value)


def _is_nan_sql(_: Builder, value: Operand) -> Operand:
    return Operand(f"isnan({as_double(value)})", BOOLEAN)


@function(sql=_is_nan_sql)
def is_nan(value: Number) -> bool:
    return value != value
