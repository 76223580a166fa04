"""The formats of f-strings and times that DuckDB writes as Python does."""

import re

from levada.expressions.errors import NoSql
from levada.expressions.sql.conversions import EXACT_IN_DOUBLE, moment_of
from levada.expressions.sql.operands import BIGINT, DOUBLE, MOMENTS, VARCHAR, Builder, Operand, constant
from levada.expressions.sql.times import only_utc

_TIME_FORMAT = re.compile(r"(?:[^%\0]|%[YymdjHIMSfpAaBb%])+")
_FIXED_POINT = re.compile(r"\.(1[0-5]|[0-9])f")
_ZERO_PADDED = re.compile(r"0([1-9][0-9]?)d?")


def fixed_point(number: Operand, places: int) -> str:
    """Text that reads back as the rounded number. For a very large one, its last digits are not Python's."""
    return f"replace(printf('%.{places}f', {number}), '-nan', 'nan')"


def _exact_fixed_point(sql: Builder, number: Operand, places: int) -> Operand:
    small = f"WHEN abs({number}) < {EXACT_IN_DOUBLE} OR NOT isfinite({number}) THEN {fixed_point(number, places)}"
    zeros = f"{0:.{places}f}"[1:]
    large = f"WHEN abs({number}) < 1e38 THEN {number}::HUGEINT || '{zeros}'"
    fault = sql.fail("{} does not fit 38 digits", number)
    return Operand(f"(CASE {small} {large} WHEN {number} IS NOT NULL THEN {fault} END)", VARCHAR)


def strftime(sql: Builder, value: Operand, pattern: Operand, zone: Operand) -> Operand:
    only_utc(zone)
    if not _TIME_FORMAT.fullmatch(pattern.fixed(str)):
        raise NoSql("it has no SQL form for this format")
    return Operand(f"strftime({moment_of(sql, value)}, {pattern})", VARCHAR)


def formatted(sql: Builder, value: Operand, spec: Operand) -> Operand:
    if value.kind in MOMENTS:
        return strftime(sql, value, spec, constant(None))
    if value.type == DOUBLE and (match := _FIXED_POINT.fullmatch(spec.fixed(str))):
        return _exact_fixed_point(sql, value, int(match[1]))
    if value.type == BIGINT and (match := _ZERO_PADDED.fullmatch(spec.fixed(str))):
        return Operand(f"printf('%0{match[1]}d', {value})", VARCHAR)
    raise NoSql("it has no SQL form for this format")
