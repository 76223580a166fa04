"""Values as the cells of a sheet. What a spreadsheet's numbers cannot hold exactly is written as text."""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from html import escape
from typing import Any

from levada.data.values import as_text
from levada.problems import Failure

MAX_CHARACTERS = 32_767
_DIGITS = 15
_TOO_LONG = 10**_DIGITS
_SHOWN_WITH_EXPONENT = 10**11
_DAY = timedelta(days=1)
_DAY_ZERO = datetime(1899, 12, 30)
_EARLIEST = datetime(1900, 3, 1)
"""Spreadsheets disagree about the days before it, as Excel takes 1900 for a leap year."""
_LATEST = datetime(9999, 12, 31, 23, 59, 59, 999_000)
_ESCAPED = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})"
_escape_controls = re.compile(_ESCAPED).sub
_is_special = re.compile(rf"[&<>\ud800-\udfff]|{_ESCAPED}").search
_is_broken = re.compile(r"[\ud800-\udfff]").search

NUMBER_FORMATS = ("0", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", 'yyyy-mm-dd hh:mm:ss "UTC"', "hh:mm:ss")
"""The workbook's styles are the plain one, one for each of these, and the header's."""
_WHOLE, _DATE, _LOCAL, _IN_UTC, _TIME, _HEADER = range(1, len(NUMBER_FORMATS) + 2)


def column_letters(position: int) -> str:
    """`A` for 0, `AA` for 26."""
    before, last = divmod(position, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def cell(value: Any) -> str:
    """The XML of a cell, from after its address on."""
    return _WRITERS.get(type(value), _other)(value)


def header_cell(name: str) -> str:
    return f' s="{_HEADER}"{cell(as_text(name))}'


def _text(text: str) -> str:
    if len(text) > MAX_CHARACTERS // 2 and len(text.encode("utf-16-le", "replace")) > 2 * MAX_CHARACTERS:
        raise Failure(f"a cell holds at most {MAX_CHARACTERS:,} characters; shorten it, or write CSV", "limit_exceeded")
    if _is_special(text):
        if _is_broken(text):
            raise Failure("the text has half of a surrogate pair, which is no character; remove it")
        text = _escape_controls(lambda found: f"_x{ord(found[0]):04X}_", escape(text, quote=False))
    space = "" if text == text.strip() else ' xml:space="preserve"'
    return f' t="inlineStr"><is><t{space}>{text}</t></is></c>'


def _other(value: Any) -> str:
    return _text(as_text(value))


def _styled(number: float, style: int) -> str:
    return f' s="{style}"><v>{number!r}</v></c>'


def _integer(number: int) -> str:
    if abs(number) < _SHOWN_WITH_EXPONENT:
        return f"><v>{number}</v></c>"
    return _styled(number, _WHOLE) if abs(number) < _TOO_LONG else _other(Decimal(number))


def _float(number: float) -> str:
    return f"><v>{number!r}</v></c>" if math.isfinite(number) else _other(number)


def _decimal(number: Decimal) -> str:
    if not number.is_finite() or Decimal(f"{float(number):.{_DIGITS}g}") != number:
        return _other(number)
    return _integer(int(number)) if number == int(number) else _float(float(number))


def _date(day: date) -> str:
    return _styled(day.toordinal() - _DAY_ZERO.toordinal(), _DATE) if day >= _EARLIEST.date() else _other(day)


def _datetime(moment: datetime) -> str:
    zone = moment.tzinfo and UTC
    if not _EARLIEST.replace(tzinfo=zone) <= moment <= _LATEST.replace(tzinfo=zone):
        return _other(moment)
    return _styled((moment - _DAY_ZERO.replace(tzinfo=zone)) / _DAY, _IN_UTC if zone else _LOCAL)


def _time(clock: time) -> str:
    if clock.tzinfo or clock > _LATEST.time():
        return _other(clock)
    return _styled((datetime.combine(_DAY_ZERO, clock) - _DAY_ZERO) / _DAY, _TIME)


_WRITERS: dict[type, Callable[[Any], str]] = {
    str: _text,
    bool: lambda flag: f' t="b"><v>{flag:d}</v></c>',
    int: _integer,
    float: _float,
    Decimal: _decimal,
    date: _date,
    datetime: _datetime,
    time: _time,
}
