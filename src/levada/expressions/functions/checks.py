"""Functions that ask what a value is."""

from typing import Any

from levada.data.lazy import Lazy
from levada.data.values import describe, parse_boolean
from levada.expressions.errors import Fault
from levada.expressions.functions.registry import function
from levada.expressions.sql.letters import lower, trimmed
from levada.expressions.sql.operands import BOOLEAN, LIST, NUMERIC, SINGLE, STRUCT, VARCHAR, Builder, Operand, test


def _is_blank_sql(_: Builder, value: Operand) -> Operand:
    is_text = value.expect(*SINGLE, LIST, STRUCT).kind == VARCHAR
    return test(f"coalesce({value}, '') = ''" if is_text else f"{value} IS NULL")


@function(sql=_is_blank_sql, scans=False)
def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value)


@function(sql=lambda _, value: value.expect(LIST), scans=False)
def expect_list(value: object) -> object:
    if not isinstance(value, list | Lazy):
        raise Fault(f"{describe(value)} is not a list")
    return value


def _as_boolean_sql(sql: Builder, value: Operand) -> Operand:
    if value.expect(*SINGLE).kind == BOOLEAN:
        return value
    if value.kind in NUMERIC:
        return Operand(f"(CASE {value} WHEN 1 THEN true WHEN 0 THEN false END)", BOOLEAN)
    word = lower(sql, trimmed("trim", value.expect(VARCHAR)))
    cases = "WHEN word IN ('true', 'yes', 'on', '1') THEN true WHEN word IN ('false', 'no', 'off', '0') THEN false"
    return Operand(f"list_transform([{word}], lambda word: CASE {cases} END)[1]", BOOLEAN)


@function(sql=_as_boolean_sql)
def as_boolean(value: object) -> bool | None:
    if isinstance(value, str):
        return parse_boolean(value)
    return bool(value) if value in (0, 1) else None
