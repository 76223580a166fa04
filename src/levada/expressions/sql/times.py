"""The functions of dates in SQL, on UTC's calendar only: DuckDB's rules for zones need not be those of Python's."""

from levada.expressions.errors import NoSql
from levada.expressions.moments import DAY, MICROSECONDS, MONTHS, unit_named
from levada.expressions.sql.conversions import in_utc, moment_of, with_zone
from levada.expressions.sql.numbers import cast, floor_divide
from levada.expressions.sql.operands import (
    BIGINT,
    DATE,
    MOMENTS,
    TIMESTAMP,
    Builder,
    Form,
    Operand,
    all_present,
    constant,
)


def _only_utc(zone: Operand) -> None:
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
    _only_utc(zone)
    if len(values) != 1:
        raise NoSql("it has no SQL form for separate parts")
    return moment_of(sql, values[0])


def date(sql: Builder, zone: Operand, *values: Operand) -> Operand:
    return cast(_single(sql, zone, values), DATE)


def datetime(sql: Builder, zone: Operand, *values: Operand) -> Operand:
    return with_zone(_single(sql, zone, values))


def part(template: str) -> Form:
    def build(sql: Builder, value: Operand, zone: Operand) -> Operand:
        _only_utc(zone)
        return Operand(template.format(value if value.type == DATE else moment_of(sql, value)), BIGINT)

    return build


def date_add(sql: Builder, value: Operand, amount: Operand, unit: Operand, zone: Operand) -> Operand:
    _only_utc(zone)
    name, time = unit_named(unit.fixed(str)), in_utc(value.expect(*MOMENTS))
    if name in MONTHS:
        later = f"{time} + to_months(({amount.expect(BIGINT)} * {MONTHS[name]})::INTEGER)"
    else:
        later = f"make_timestamp(epoch_us({time}) + {amount.expect(BIGINT)} * {MICROSECONDS[name]})"
    return _shaped_like(value, _in_range(sql, later, value, amount), name)


def date_diff(sql: Builder, end: Operand, start: Operand, unit: Operand) -> Operand:
    if "VARCHAR" in (end.type, start.type) and not (end.known or start.known):
        end, start = (
            side._replace(sql=f"CASE WHEN {all_present(end, start)} THEN {side} END") for side in (end, start)
        )
    apart = f"epoch_us({moment_of(sql, end)}) - epoch_us({moment_of(sql, start)})"
    return Operand(f"(({apart}) // {_fixed_length(unit)})", BIGINT)


def start_of(_: Builder, value: Operand, unit: Operand, zone: Operand) -> Operand:
    _only_utc(zone)
    name = unit_named(unit.fixed(str))
    return _shaped_like(value, Operand(f"date_trunc('{name}', {in_utc(value.expect(*MOMENTS))})", TIMESTAMP), name)


def epoch(sql: Builder, value: Operand, unit: Operand) -> Operand:
    return sql.apply(floor_divide, Operand(f"epoch_us({moment_of(sql, value)})", BIGINT), constant(_fixed_length(unit)))


def from_epoch(sql: Builder, amount: Operand, unit: Operand) -> Operand:
    return with_zone(_in_range(sql, f"make_timestamp({amount.expect(BIGINT)} * {_fixed_length(unit)})", amount))
