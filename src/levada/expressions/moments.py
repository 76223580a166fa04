"""Dates and times as they compare: ISO text is read, a date is its midnight, and a time without a zone is UTC."""

import re
from datetime import UTC, date, datetime, time

from levada.data.values import describe
from levada.expressions.errors import Fault
from levada.problems import suggest

DAY = 86_400 * 10**6
MICROSECONDS = {
    "millisecond": 10**3,
    "second": 10**6,
    "minute": 60 * 10**6,
    "hour": DAY // 24,
    "day": DAY,
    "week": 7 * DAY,
}
MONTHS = {"month": 1, "quarter": 3, "year": 12}

_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?"
_OFFSET = r"(?:Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)"
ISO = re.compile(rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:[T ]{_CLOCK}{_OFFSET}?)?")
_ISO_CLOCK = re.compile(_CLOCK)


def read_iso(text: str) -> date | None:
    """The date or time that the text spells."""
    if not ISO.fullmatch(text):
        return None
    try:
        return date.fromisoformat(text) if len(text) == len("2000-01-01") else datetime.fromisoformat(text)
    except ValueError:
        return None


def read_clock(text: str) -> time | None:
    return time.fromisoformat(text) if _ISO_CLOCK.fullmatch(text) else None


def as_moment(value: object) -> date:
    """A date or a time, from one or from its ISO text."""
    moment = read_iso(value) if isinstance(value, str) else value
    if not isinstance(moment, date):
        hint = "; parse_time() reads other formats" if isinstance(value, str) else ""
        raise Fault(f"expected a date, a time or their ISO text, not {describe(value)}{hint}")
    return moment


def aware(moment: date) -> datetime:
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def unit_named(name: str) -> str:
    """A unit of time in the singular."""
    unit = name.removesuffix("s")
    if unit not in MICROSECONDS and unit not in MONTHS:
        raise Fault(f'there is no unit "{name}"; {suggest(name, [*MICROSECONDS, *MONTHS], "units")}')
    return unit
