"""The formats of f-strings and times that DuckDB writes as Python does."""

import re

from levada.expressions.errors import NoSql
from levada.expressions.sql.conversions import moment_of
from levada.expressions.sql.operands import BIGINT, DOUBLE, MOMENTS, VARCHAR, Builder, Operand

_TIME_FORMAT = re.compile(r"(?:[^%\0]|%[YymdjHIMSfpAaBb%])+")
_FIXED_POINT = re.compile(r"\.(1[0-5]|[0-9])f")
_ZERO_PADDED = re.compile(r"0([1-9][0-9]?)d?")


def fixed_point(number: Operand, places: int) -> str:
    return f"replace(printf('%.{places}f', {number}), '-nan', 'nan')"


def format_time(sql: Builder, value: Operand, pattern: Operand, zone: Operand | None = None) -> Operand:
    if zone:
        zone.fixed(type(None))
    if not _TIME_FORMAT.fullmatch(pattern.fixed(str)):
        raise NoSql("it has no SQL form for this format")
    return Operand(f"strftime({moment_of(sql, value)}, {pattern})", VARCHAR)


def formatted(sql: Builder, value: Operand, spec: Operand) -> Operand:
    if value.kind in MOMENTS:
        return format_time(sql, value, spec)
    if value.type == DOUBLE and (match := _FIXED_POINT.fullmatch(spec.fixed(str))):
        return Operand(fixed_point(value, int(match[1])), VARCHAR)
    if value.type == BIGINT and (match := _ZERO_PADDED.fullmatch(spec.fixed(str))):
        return Operand(f"printf('%0{match[1]}d', {value})", VARCHAR)
    raise NoSql("it has no SQL form for this format")
