"""Regular expressions, by RE2: it takes linear time, and DuckDB has the same engine."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from levada.expressions.errors import Fault, NoSql
from levada.expressions.functions.registry import function
from levada.expressions.limits import check_count, check_size
from levada.expressions.sql.operands import BOOLEAN, VARCHAR, Builder, Form, Operand

_ESCAPE = re.compile(r"\\(.?)", re.DOTALL)
_HIGHEST_GROUP_IN_SQL = 9


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise Fault(f"the pattern is not valid RE2: {reason[:100]}") from None


def _group(pattern: str, group: Any) -> int:
    compiled = _compiled(pattern)
    number = compiled.groupindex.get(group) if type(group) is str else group
    if type(number) is not int or not 0 <= number <= compiled.groups:
        raise Fault(f"the pattern has no group {group}")
    return number


def _matches(text: str, pattern: str) -> Iterator[Any]:
    """As RE2 replaces them: no empty match right after another."""
    end = -1
    for count, match in enumerate(_compiled(pattern).finditer(text)):
        check_count(count)
        if match.end() != end:
            end = match.end()
            yield match


def _valid(pattern: Operand) -> Operand:
    _compiled(pattern.fixed(str))
    return pattern


def _test(name: str) -> Form:
    return lambda _, text, pattern: Operand(f"{name}({text.expect(VARCHAR)}, {_valid(pattern)})", BOOLEAN)


@function(sql=_test("regexp_matches"))
def regex_search(text: str, pattern: str) -> bool:
    return _compiled(pattern).search(text) is not None


@function(sql=_test("regexp_full_match"))
def regex_match(text: str, pattern: str) -> bool:
    return _compiled(pattern).fullmatch(text) is not None


def _extract_sql(_: Builder, text: Operand, pattern: Operand, group: Operand) -> Operand:
    number = _group(pattern.fixed(str), group.fixed(int, str))
    if number > _HIGHEST_GROUP_IN_SQL:
        raise NoSql("it has no SQL form for this group")
    found = f"regexp_extract({text.expect(VARCHAR)}, {pattern}, {number})"
    return Operand(f"(CASE WHEN regexp_matches({text}, {pattern}) THEN {found} END)", VARCHAR)


@function(sql=_extract_sql)
def regex_extract(text: str, pattern: str, group: object = 0) -> str | None:
    number = _group(pattern, group)
    match = _compiled(pattern).search(text)
    return None if match is None else match[number] or ""


@function()
def regex_findall(text: str, pattern: str, group: object = 0) -> list[str]:
    number = _group(pattern, group)
    return [match[number] or "" for match in _matches(text, pattern)]


def _pieces(pattern: str, replacement: str) -> list[str | int]:
    """A replacement as its texts and group numbers."""
    pieces: list[str | int] = []
    for position, piece in enumerate(_ESCAPE.split(replacement)):
        if position % 2 == 0 or piece == "\\":
            pieces.append(piece)
        elif piece.isascii() and piece.isdigit():
            pieces.append(_group(pattern, int(piece)))
        else:
            raise Fault("a backslash in a replacement goes before a group's number or another backslash")
    return pieces


def _replace_sql(_: Builder, text: Operand, pattern: Operand, replacement: Operand) -> Operand:
    _pieces(_valid(pattern).value, replacement.fixed(str))
    return Operand(f"regexp_replace({text.expect(VARCHAR)}, {pattern}, {replacement}, 'g')", VARCHAR)


@function(sql=_replace_sql)
def regex_replace(text: str, pattern: str, replacement: str) -> str:
    pieces = _pieces(pattern, replacement)
    result, end, size = [], 0, len(text)
    for match in _matches(text, pattern):
        new = [piece if isinstance(piece, str) else match[piece] or "" for piece in pieces]
        size += sum(map(len, new)) + len(new)
        check_size(size)
        result += [text[end : match.start()], "".join(new)]
        end = match.end()
    return "".join(result) + text[end:]


@function()
def regex_split(text: str, pattern: str) -> list[str]:
    edges = [0, *(edge for match in _matches(text, pattern) for edge in match.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


@function()
def regex_escape(text: str) -> str:
    import re2

    return str(re2.escape(text))
