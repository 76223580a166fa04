"""The functions of dates in SQL, on UTC's calendar only: DuckDB's rules for zones need not be those of Python's."""

import re

from levada.expressions.errors import NoSql
from levada.expressions.moments import DAY, MICROSECONDS, MONTHS, unit_named
from levada.expressions.sql.conversions import in_utc, moment_of, with_zone
from levada.expressions.sql.numbers import cast, floor_divide
from levada.expressions.sql.operands import (
    BIGINT,
    DATE,
    MOMENTS,
    TIMESTAMP,
    VARCHAR,
    Builder,
    Form,
    Operand,
    all_present,
    constant,
)

_NUMERIC_DATE = re.compile(r"(%.)([-/.])(%.)([-/.])(%.)")
_DATE_PARTS = {"%Y": "([0-9]{4})", "%m": "(1[0-2]|0?[1-9])", "%d": "(3[01]|[12][0-9]|[0 ]?[1-9])"}


def only_utc(zone: Operand) -> None:
    if zone.value is not None:
        raise NoSql("it names a time zone")


def _fixed_length(unit: Operand) -> int:
    if (name := unit_named(unit.fixed(str))) not in MICROSECONDS:
        raise NoSql(f"it has no SQL form for {name}s")
    return MICROSECONDS[name]


def _in_range(sql: Builder, time: str, *inputs: Operand) -> Operand:
    """DuckDB's calendar goes further than Python's."""
    fits = f"TRY({time}) BETWEEN '0001-01-01'::TIMESTAMP AND '9999-12-31 23:59:59.999999'::TIMESTAMP"
    fault = sql.fail("the result is out of range")
    return Operand(f"(CASE WHEN {fits} THEN TRY({time}) WHEN {all_present(*inputs)} THEN {fault} END)", TIMESTAMP)


def _shaped_like(given: Operand, time: Operand, unit: str) -> Operand:
    if given.type == DATE and MICROSECONDS.get(unit, DAY) >= DAY:
        return cast(time, DATE)
    return time if given.type == TIMESTAMP else with_zone(time)


def _single(sql: Builder, zone: Operand, values: tuple[Operand, ...]) -> Operand:
    only_utc(zone)
    if len(values) != 1:
        raise NoSql("it has no SQL form for separate parts")
    return moment_of(sql, values[0])


def date(sql: Builder, zone: Operand, *values: Operand) -> Operand:
    return cast(_single(sql, zone, values), DATE)


def datetime(sql: Builder, zone: Operand, *values: Operand) -> Operand:
    return with_zone(_single(sql, zone, values))


def parse_date(sql: Builder, text: Operand, pattern: Operand) -> Operand:
    """By the regular expression that Python's `strptime` makes: DuckDB's own takes more."""
    match = _NUMERIC_DATE.fullmatch(pattern.fixed(str))
    if not match or sorted(match.groups()[::2]) != sorted(_DATE_PARTS):
        raise NoSql("it has no SQL form for this format")
    regex = "^" + "".join(_DATE_PARTS.get(part) or f"[{part}]" for part in match.groups()) + "$"
    groups = (match.groups()[::2].index(code) + 1 for code in _DATE_PARTS)
    iso = " || '-' || ".join(f"ltrim(regexp_extract({text.expect(VARCHAR)}, '{regex}', {group}))" for group in groups)
    fault = sql.fail(f'text "{{}}" does not fit the format "{pattern.value}"', text)
    day = (
        f"CASE WHEN regexp_matches({text}, '{regex}') AND NOT contains({text}, '0000') THEN TRY_CAST({iso} AS DATE) END"
    )
    return Operand(f"coalesce({day}, CASE WHEN {text} IS NOT NULL THEN {fault} END)", DATE)


def part(template: str) -> Form:
    def build(sql: Builder, value: Operand, zone: Operand) -> Operand:
        only_utc(zone)
        return Operand(template.format(value if value.type == DATE else moment_of(sql, value)), BIGINT)

    return build


def date_add(sql: Builder, value: Operand, amount: Operand, unit: Operand, zone: Operand) -> Operand:
    only_utc(zone)
    name, time = unit_named(unit.fixed(str)), in_utc(value.expect(*MOMENTS))
    if name in MONTHS:
        later = f"{time} + to_months(({amount.expect(BIGINT)} * {MONTHS[name]})::INTEGER)"
    else:
        later = f"make_timestamp(epoch_us({time}) + {amount.expect(BIGINT)} * {MICROSECONDS[name]})"
    return _shaped_like(value, _in_range(sql, later, value, amount), name)


def date_diff(sql: Builder, end: Operand, start: Operand, unit: Operand) -> Operand:
    if VARCHAR in (end.type, start.type) and not (end.known or start.known):
        end, start = (
            side._replace(sql=f"CASE WHEN {all_present(end, start)} THEN {side} END") for side in (end, start)
        )
    apart = f"epoch_us({moment_of(sql, end)}) - epoch_us({moment_of(sql, start)})"
    return Operand(f"(({apart}) // {_fixed_length(unit)})", BIGINT)


def start_of(_: Builder, value: Operand, unit: Operand, zone: Operand) -> Operand:
    only_utc(zone)
    name = unit_named(unit.fixed(str))
    return _shaped_like(value, Operand(f"date_trunc('{name}', {in_utc(value.expect(*MOMENTS))})", TIMESTAMP), name)


def epoch(sql: Builder, value: Operand, unit: Operand) -> Operand:
    return sql.apply(floor_divide, Operand(f"epoch_us({moment_of(sql, value)})", BIGINT), constant(_fixed_length(unit)))


def from_epoch(sql: Builder, amount: Operand, unit: Operand) -> Operand:
    return with_zone(_in_range(sql, f"make_timestamp({amount.expect(BIGINT)} * {_fixed_length(unit)})", amount))
