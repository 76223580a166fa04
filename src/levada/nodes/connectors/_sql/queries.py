"""A reader's query, with its `params` and its cursor put in as bound values."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from levada.data.values import kind_of
from levada.node import Failure, Filled
from levada.nodes._sql_text import Sql
from levada.problems import suggest

_HOLE = "\0"
_QUOTED = r"""--[^\n]*|/\*.*?\*/|"[^"]*"|`[^`]*`|\b[Ee]'(?:[^'\\]|\\.|'')*'|'[^']*'|(?P<tag>\$(?!\d)\w*\$).*?(?P=tag)"""
_NAMED = r'(?<![\w$])\$(?P<number>\d+)|(?<![\w:\]\[)"]):(?P<name>[^\W\d]\w*)'
_END = re.compile(r";(?:\s|;|--[^\n]*+|(?>/\*.*?\*/))*\Z", re.DOTALL)
_LIMITED = re.compile(rf"\b(?:LIMIT|FETCH\s+(?:FIRST|NEXT))\s+[\d{_HOLE}][^()]*+\Z", re.IGNORECASE)


def with_params(query: Sql, params: Any, placeholder: str) -> Sql:
    """Each placeholder becomes a template's value. An object's values are also counted, in their order."""
    if not isinstance(params, list | dict):
        raise Failure(f'the input "params" must be a list or an object, not {kind_of(params)}')
    filled = (piece for piece in query.pieces if isinstance(piece, Filled))
    text = "".join(piece if isinstance(piece, str) else _HOLE for piece in query.pieces)
    tokens = re.compile(f"{_QUOTED}|{_NAMED}|(?P<next>{placeholder})", re.DOTALL)
    pieces: list[str | Filled] = []
    numbers, end = count(1), 0
    for token in tokens.finditer(text):
        if token["number"] or token["name"] or token["next"]:
            value = _param(params, token["name"] or int(token["number"] or next(numbers)))
            pieces += [*_refilled(text[end : token.start()], filled), Filled(value, False)]
            end = token.end()
    return Sql([*pieces, *_refilled(text[end:], filled)])


def refuse_numbered(query: Sql) -> None:
    """For a server whose own placeholders are numbered, where a stray `$1` would get a template's value."""
    text = "".join(piece for piece in query.pieces if isinstance(piece, str))
    for token in re.finditer(f"{_QUOTED}|{_NAMED}", text, re.DOTALL):
        if token["number"]:
            raise Failure(f'the query has {token[0]}, but nothing feeds the input "params"', "invalid_config")


def refuse_limited(query: Sql) -> None:
    """The cursor picks among the query's rows, so each run would get the same first few and find nothing new."""
    text = "".join(piece if isinstance(piece, str) else _HOLE for piece in query.pieces)
    if _LIMITED.search(re.sub(_QUOTED, " ", text, flags=re.DOTALL)):
        reason = "the rows cut off would never be read"
        raise Failure(f'cannot have both "incremental" and a LIMIT on the query: {reason}', "invalid_config")


def from_cursor(query: Sql, column: str, condition: list[str | Filled]) -> Sql:
    """The rows that meet the condition. Those with a null in the quoted `column` come too, to be refused, not lost."""
    *pieces, last = query.pieces
    pieces.append(_END.sub("", last) if isinstance(last, str) else last)
    where = f"\n) AS incremental WHERE {column} IS NULL OR "
    return Sql(["SELECT * FROM (", *pieces, where, *condition])


def _refilled(text: str, filled: Iterator[Filled]) -> list[str | Filled]:
    return [next(filled) if part == _HOLE else part for part in re.split(f"({_HOLE})", text)]


def _param(params: list[Any] | dict[str, Any], which: str | int) -> Any:
    if isinstance(which, str):
        if isinstance(params, dict) and which in params:
            return params[which]
        advice = suggest(which, params, "keys") if isinstance(params, dict) else "give an object, not a list"
        raise Failure(f'the query has :{which}, but the input "params" has no such key; {advice}')
    if not 0 < which <= len(params):
        raise Failure(f'the query needs parameter {which}, but the input "params" has {len(params)}')
    return list(params.values())[which - 1] if isinstance(params, dict) else params[which - 1]
