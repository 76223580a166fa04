"""Dates, times and zones. The calendar is UTC's unless a zone is named, in the call or by `to_zone`."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from levada.data.values import as_text, date_format_slip, describe
from levada.expressions.arithmetic import EXACT, as_decimal
from levada.expressions.environment import Environment
from levada.expressions.errors import Fault
from levada.expressions.functions.registry import Number, function
from levada.expressions.moments import DAY, MICROSECONDS, MONTHS, as_moment, aware, unit_named
from levada.expressions.sql import formats, times
from levada.expressions.sql.conversions import text_of
from levada.expressions.sql.operands import MOMENTS

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)
_DIRECTIVE = re.compile(r"%(-?.?)", re.DOTALL)
_DIRECTIVES = {*"YymdejHIMSfpAaBbzZGVuwFT%", "-d", "-m", "-H", "-I"}


def _zone(name: str) -> dt.tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return dt.UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Fault(f'there is no time zone "{name}"; write one such as "Europe/Lisbon"') from None


def _local(moment: dt.date, zone: str | None) -> dt.datetime:
    """The time on the calendar that applies. A date is its midnight there; a bare offset names no zone."""
    if not isinstance(moment, dt.datetime):
        return dt.datetime.combine(moment, dt.time(), _zone(zone) if zone else dt.UTC)
    if zone:
        return aware(moment).astimezone(_zone(zone))
    return moment if hasattr(moment.tzinfo, "key") else aware(moment).astimezone(dt.UTC)


def _real(time: dt.datetime) -> dt.datetime:
    """A time that the clocks skip becomes the one after the gap."""
    return time.astimezone(dt.UTC).astimezone(time.tzinfo)


def _shaped_like(given: dt.date, result: dt.datetime, unit: str, zone: str | None) -> dt.date:
    """A date stays a date over whole days, and a time without zone stays without."""
    if not isinstance(given, dt.datetime):
        return result.date() if MICROSECONDS.get(unit, DAY) >= DAY else _real(result)
    return _real(result) if given.tzinfo or zone else result.replace(tzinfo=None)


@function(volatile=True)
def now(env: Environment, zone: str | None = None) -> dt.datetime:
    return _local(env.now(), zone)


@function(volatile=True)
def today(env: Environment, zone: str | None = None) -> dt.date:
    return now(env, zone).date()


@function()
def to_zone(value: dt.date, zone: str) -> dt.datetime:
    return _real(_local(value, zone))


def _assembled(parts: tuple[Any, ...], most: int, zone: str | None) -> dt.datetime:
    if not 3 <= len(parts) <= most or any(type(part) is not int for part in parts):
        raise Fault(f"expected one date, time or ISO text, or 3 to {most} integers from the year down")
    return dt.datetime(*parts).replace(tzinfo=_zone(zone) if zone else dt.UTC)


@function(sql=times.date)
def date(*value: Any, zone: str | None = None) -> dt.date | None:
    if any(part is None for part in value):
        return None
    return (_local(as_moment(value[0]), zone) if len(value) == 1 else _assembled(value, 3, zone)).date()


@function(sql=times.datetime)
def datetime(*value: Any, zone: str | None = None) -> dt.datetime | None:
    if any(part is None for part in value):
        return None
    return _placed(as_moment(value[0]) if len(value) == 1 else _assembled(value, 6, zone), zone)


def _placed(moment: dt.date, zone: str | None) -> dt.datetime:
    """As `_local`, but a time without zone is read off that zone's clocks."""
    if zone and isinstance(moment, dt.datetime) and not moment.tzinfo:
        moment = moment.replace(tzinfo=_zone(zone))
    return _real(_local(moment, zone))


def _parsed(text: str, format: str) -> dt.datetime:
    """Python would take other scripts' digits in some places and not in others."""
    if slip := date_format_slip(format):
        raise Fault(slip)
    with suppress(ValueError, re.error):
        if all(letter.isascii() for letter in text if letter.isdigit()):
            return dt.datetime.strptime(text, format)
    raise Fault(f'{describe(text)} does not fit the format "{format}"')


@function()
def parse_time(text: str, format: str, zone: str | None = None) -> dt.datetime:
    return _placed(_parsed(text, format), zone)


@function(sql=times.parse_date)
def parse_date(text: str, format: str) -> dt.date:
    return _parsed(text, format).date()


@function(sql=formats.strftime)
def strftime(value: dt.date, format: str, zone: str | None = None) -> str:
    time = _local(value, zone)

    def fill(directive: re.Match[str]) -> str:
        if directive[1] not in _DIRECTIVES:
            raise Fault(f'a format of times has no "{directive[0]}"')
        return f"{time.year:04}" if directive[1] == "Y" else time.strftime(directive[0])

    return _DIRECTIVE.sub(fill, format)


@function(sql=lambda sql, value: text_of(sql, value.expect(*MOMENTS)))
def isoformat(value: dt.date) -> str:
    return as_text(value)


def _add_part(name: str, read: Callable[[dt.datetime], int], sql: str) -> None:
    def python(value: dt.date, zone: str | None = None) -> int:
        return read(_local(value, zone))

    python.__name__ = name
    function(sql=times.part(sql))(python)


_add_part("year", lambda time: time.year, "year({})")
_add_part("quarter", lambda time: (time.month + 2) // 3, "quarter({})")
_add_part("month", lambda time: time.month, "month({})")
_add_part("week", lambda time: time.isocalendar().week, "week({})")
_add_part("day", lambda time: time.day, "day({})")
_add_part("weekday", dt.datetime.weekday, "(isodow({}) - 1)")
_add_part("hour", lambda time: time.hour, "hour({})")
_add_part("minute", lambda time: time.minute, "minute({})")
_add_part("second", lambda time: time.second, "second({})")


def _months_later(time: dt.datetime, months: int) -> dt.datetime:
    from calendar import monthrange

    year, month = divmod(time.year * 12 + time.month - 1 + months, 12)
    first = time.replace(year=year, month=month + 1, day=1)
    return first.replace(day=min(time.day, monthrange(year, month + 1)[1]))


@function(sql=times.date_add)
def date_add(value: dt.date, amount: int, unit: str = "days", zone: str | None = None) -> dt.date:
    unit, time = unit_named(unit), _local(value, zone)
    if unit in MONTHS:
        later = _months_later(time, amount * MONTHS[unit])
    elif MICROSECONDS[unit] >= DAY:
        later = time + amount * MICROSECONDS[unit] * _MICROSECOND
    else:
        later = (time.astimezone(dt.UTC) + amount * MICROSECONDS[unit] * _MICROSECOND).astimezone(time.tzinfo)
    return _shaped_like(value, later, unit, zone)


@function(sql=times.date_diff)
def date_diff(end: dt.date, start: dt.date, unit: str = "days") -> int:
    unit = unit_named(unit)
    first, last = sorted(aware(moment).astimezone(dt.UTC) for moment in (start, end))
    if unit in MONTHS:
        months = (last.year - first.year) * 12 + last.month - first.month
        whole = (months - (_months_later(first, months) > last)) // MONTHS[unit]
    else:
        whole = (last - first) // _MICROSECOND // MICROSECONDS[unit]
    return whole if first == aware(start).astimezone(dt.UTC) else -whole


@function(sql=times.start_of)
def start_of(value: dt.date, unit: str, zone: str | None = None) -> dt.date:
    unit, time = unit_named(unit), _local(value, zone)
    midnight = time.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit in MONTHS:
        start = midnight.replace(month=time.month - (time.month - 1) % MONTHS[unit], day=1)
    elif MICROSECONDS[unit] >= DAY:
        start = midnight - dt.timedelta(days=time.weekday() if unit == "week" else 0)
    else:
        start = (time - (time - midnight) % (MICROSECONDS[unit] * _MICROSECOND)).replace(fold=time.fold)
    return _shaped_like(value, start, unit, zone)


def _epoch_unit(unit: str) -> int:
    if (unit := unit_named(unit)) not in MICROSECONDS:
        raise Fault(f"a {unit} has no fixed length")
    return MICROSECONDS[unit]


@function(sql=times.epoch)
def epoch(value: dt.date, unit: str = "seconds") -> int:
    return (aware(value) - _EPOCH) // _MICROSECOND // _epoch_unit(unit)


@function(sql=times.from_epoch)
def from_epoch(amount: Number, unit: str = "seconds") -> dt.datetime:
    return _EPOCH + round(EXACT.multiply(as_decimal(amount), _epoch_unit(unit))) * _MICROSECOND
