"""Keys, indexes and slices in SQL."""

import re
from collections.abc import Iterator

from levada.expressions.errors import NoSql
from levada.expressions.sql.operands import LIST, NULL, STRUCT, VARCHAR, Builder, Operand, constant

_TOKEN = re.compile(r'"(?:[^"]|"")*"|[(),]')
_FIELD = re.compile(r'\s*(?:"((?:[^"]|"")*)"|(\S+)) (.+)', re.DOTALL)
_LONGEST = 2**31


def struct_fields(struct: str) -> Iterator[tuple[str, str]]:
    """The name and type of each field of a STRUCT type."""
    depth, start = 0, len("STRUCT(")
    for token in _TOKEN.finditer(struct):
        if depth == 1 and token[0] in ",)" and (field := _FIELD.fullmatch(struct, start, token.start())):
            yield field[2] or field[1].replace('""', '"'), field[3]
            start = token.end()
        depth += (token[0] == "(") - (token[0] == ")")


def _position(operand: Operand) -> int:
    position: int = operand.fixed(int)
    return max(-_LONGEST, min(position, _LONGEST))


def probe(_: Builder, value: Operand, at: Operand) -> Operand:
    """`value[at]`, null where that is missing."""
    if value.kind == STRUCT:
        for position, (name, kind) in enumerate(struct_fields(value.type), 1):
            if name == at.fixed(str):
                return Operand(f"struct_extract_at({value}, {position})", kind.strip('"'))
        raise NoSql(f'there is no key "{at.value}"')
    position = _position(at)
    item = f"({value})[{position + (position >= 0)}]"
    if value.expect(LIST, VARCHAR).kind == LIST:
        return Operand(item, value.type.removesuffix("[]").strip('"'))
    return Operand(f"nullif({item}, '')", VARCHAR)


def index(sql: Builder, value: Operand, at: Operand) -> Operand:
    found = probe(sql, value, at)
    if value.kind == STRUCT:
        present, fault = f"{value} IS NOT NULL", f'there is no key "{at.value}" in null'
    else:
        position = _position(at)
        present, fault = f"len({value}) >= {max(position + 1, -position)}", f"there is no index {at.value}"
    return found._replace(sql=f"(CASE WHEN {present} THEN {found} ELSE {sql.fail(fault)} END)")


def sliced(_: Builder, value: Operand, start: Operand, stop: Operand, step: Operand) -> Operand:
    step.expect(NULL)
    if value.type == NULL:
        return constant(None)
    first = 0 if start.value is None else _position(start)
    last = _LONGEST if stop.value is None else _position(stop)
    begin = str(first + 1) if first >= 0 else f"greatest(len({value}) - {-first - 1}, 1)"
    end = str(last) if last >= 0 else f"greatest(len({value}) - {-last}, 0)"
    return Operand(f"array_slice({value.expect(LIST, VARCHAR)}, {begin}, {end})", value.type)
