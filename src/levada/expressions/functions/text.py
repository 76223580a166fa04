"""Functions on text."""

from collections.abc import Callable
from typing import Any

from levada.data.values import as_text, describe
from levada.expressions.errors import Fault, NoSql
from levada.expressions.functions.registry import Items, function
from levada.expressions.limits import ITEM_SIZE, check_count, check_size, size_of
from levada.expressions.sql import letters
from levada.expressions.sql.conversions import text_of
from levada.expressions.sql.operands import BIGINT, BOOLEAN, VARCHAR, Builder, Form, Operand, constant, form

_WIDEST_IN_SQL = 1_000


@function(sql=text_of)
def str_(value: object) -> str:
    if type(value) is not str and isinstance(value, list | dict):
        check_size(size_of(value))
    return as_text(value)


@function(sql=letters.upper)
def upper(text: str) -> str:
    return text.upper()


@function(sql=letters.lower)
def lower(text: str) -> str:
    return text.lower()


def _add_method(method: Callable[[str], Any]) -> None:
    def python(text: str) -> Any:
        return method(text)

    python.__name__ = method.__name__
    function()(python)


for _method in (
    *(str.title, str.capitalize, str.casefold, str.swapcase, str.splitlines),
    *(str.isdigit, str.isnumeric, str.isalpha, str.isalnum, str.isspace, str.isupper, str.islower, str.isascii),
):
    _add_method(_method)


def _trim(name: str) -> Form:
    return lambda _, text, characters: letters.trimmed(name, text, characters.fixed(str, type(None)))


@function(sql=_trim("trim"))
def strip(text: str, characters: str | None = None) -> str:
    return text.strip(characters)


@function(sql=_trim("ltrim"))
def lstrip(text: str, characters: str | None = None) -> str:
    return text.lstrip(characters)


@function(sql=_trim("rtrim"))
def rstrip(text: str, characters: str | None = None) -> str:
    return text.rstrip(characters)


def _affixes(given: object) -> tuple[str, ...]:
    affixes = tuple(given) if isinstance(given, list) else (given,)
    for affix in affixes:
        if type(affix) is not str:
            raise Fault(f"expected text or a list of texts, not {describe(affix)}")
    return affixes


def _affix_test(name: str) -> Form:
    def build(_: Builder, text: Operand, given: Operand) -> Operand:
        affixes = [constant(affix) for affix in _affixes(given.value)] if given.known else [given.expect(VARCHAR)]
        if not affixes:
            raise NoSql("the list is empty")
        return Operand(f"({' OR '.join(f'{name}({text.expect(VARCHAR)}, {affix})' for affix in affixes)})", BOOLEAN)

    return build


@function(sql=_affix_test("starts_with"))
def startswith(text: str, prefix: object) -> bool:
    return text.startswith(_affixes(prefix))


@function(sql=_affix_test("ends_with"))
def endswith(text: str, suffix: object) -> bool:
    return text.endswith(_affixes(suffix))


@function(sql=form("substr({0}, starts_with({0}, {1})::INTEGER * length({1}) + 1)", VARCHAR, VARCHAR, VARCHAR))
def removeprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


@function(
    sql=form("substr({0}, 1, length({0}) - ends_with({0}, {1})::INTEGER * length({1}))", VARCHAR, VARCHAR, VARCHAR)
)
def removesuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


@function(sql=form("(instr({}, {}) - 1)", BIGINT, VARCHAR, VARCHAR))
def find(text: str, part: str) -> int:
    return text.find(part)


@function()
def rfind(text: str, part: str) -> int:
    return text.rfind(part)


def _everywhere(needle: Operand, count: Operand) -> Operand:
    if not needle.fixed(str) or count.fixed(int) >= 0:
        raise NoSql("it has no SQL form for an empty text or a count")
    return needle


def _replace_sql(_: Builder, text: Operand, old: Operand, new: Operand, count: Operand) -> Operand:
    return Operand(f"replace({text.expect(VARCHAR)}, {_everywhere(old, count)}, {new.expect(VARCHAR)})", VARCHAR)


@function(sql=_replace_sql)
def replace(text: str, old: str, new: str, count: int = -1) -> str:
    if len(new) > len(old):
        found = text.count(old)
        check_size(len(text) + (len(new) - len(old)) * (found if count < 0 else min(found, count)))
    return text.replace(old, new, count)


def _split_sql(_: Builder, text: Operand, separator: Operand, maxsplit: Operand) -> Operand:
    return Operand(f"string_split({text.expect(VARCHAR)}, {_everywhere(separator, maxsplit)})", "VARCHAR[]")


@function(sql=_split_sql)
def split(text: str, sep: str | None = None, maxsplit: int = -1) -> list[str]:
    if sep and maxsplit < 0:
        check_count(text.count(sep))
    return text.split(sep, maxsplit)


@function()
def rsplit(text: str, sep: str | None = None, maxsplit: int = -1) -> list[str]:
    return text.rsplit(sep, maxsplit) if maxsplit >= 0 else split(text, sep)


@function()
def partition(text: str, sep: str) -> list[str]:
    return list(text.partition(sep))


@function()
def rpartition(text: str, sep: str) -> list[str]:
    return list(text.rpartition(sep))


@function()
def join(separator: str, items: Items) -> str:
    check_size(size_of(items) + len(items) * (len(separator) - ITEM_SIZE))
    return separator.join(map(as_text, items))


def _zfill_sql(_: Builder, text: Operand, width: Operand) -> Operand:
    if not 0 <= width.fixed(int) <= _WIDEST_IN_SQL:
        raise NoSql("it has no SQL form for this width")
    signs = f"(substr({text.expect(VARCHAR)}, 1, 1) IN ('+', '-'))::INTEGER"
    zeros = f"repeat('0', {width} - length({text}))"
    return Operand(f"(substr({text}, 1, {signs}) || {zeros} || substr({text}, {signs} + 1))", VARCHAR)


@function(sql=_zfill_sql)
def zfill(text: str, width: int) -> str:
    check_count(width)
    return text.zfill(width)


def _add_padding(method: Callable[[str, int, str], str]) -> None:
    def python(text: str, width: int, fill: str = " ") -> str:
        check_count(width)
        if len(fill) != 1:
            raise Fault(f"the fill must be one character, not {describe(fill)}")
        return method(text, width, fill)

    python.__name__ = method.__name__
    function()(python)


for _padding in (str.ljust, str.rjust, str.center):
    _add_padding(_padding)
