"""The operators of `conditions`, each as an expression over `{field}` and `{value}`."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from levada.data.values import as_text, describe, parse_number
from levada.expressions.moments import read_iso


class Operator(NamedTuple):
    test: str
    """A test of text is given both sides as text."""
    read: Callable[[Any], Any] | None = None
    """Gives `value` in the form that the test needs. None if it takes no value."""
    is_negated: bool = False


def _number(value: Any) -> Any:
    number = parse_number(value) if isinstance(value, str) else value
    if type(number) not in (int, float, Decimal):
        raise ValueError(f'needs "value" to be a number, not {describe(value)},')
    return number


def _moment(value: Any) -> Any:
    moment = read_iso(value) if isinstance(value, str) else value
    if not isinstance(moment, date):
        raise ValueError(f'needs "value" to be a date or a time such as 2027-03-01T09:00:00Z, not {describe(value)},')
    return moment


def _pair(name: str, opposite: str, test: str, read: Callable[[Any], Any] | None = None) -> dict[str, Operator]:
    return {name: Operator(test, read), opposite: Operator(test, read, is_negated=True)}


OPERATORS = {
    **_pair("TEXT_CONTAINS", "TEXT_DOES_NOT_CONTAIN", "{value} in {field}", as_text),
    **_pair("TEXT_EXACTLY_MATCHES", "TEXT_DOES_NOT_EXACTLY_MATCH", "{field} == {value}", as_text),
    **_pair("TEXT_STARTS_WITH", "TEXT_DOES_NOT_START_WITH", "startswith({field}, {value})", as_text),
    **_pair("TEXT_ENDS_WITH", "TEXT_DOES_NOT_END_WITH", "endswith({field}, {value})", as_text),
    **_pair("NUMBER_IS_EQUAL_TO", "NUMBER_IS_NOT_EQUAL_TO", "number({field}) == {value}", _number),
    "NUMBER_IS_GREATER_THAN": Operator("number({field}) > {value}", _number),
    "NUMBER_IS_GREATER_THAN_OR_EQUAL_TO": Operator("number({field}) >= {value}", _number),
    "NUMBER_IS_LESS_THAN": Operator("number({field}) < {value}", _number),
    "NUMBER_IS_LESS_THAN_OR_EQUAL_TO": Operator("number({field}) <= {value}", _number),
    "BOOLEAN_IS_TRUE": Operator("as_boolean({field}) == true"),
    "BOOLEAN_IS_FALSE": Operator("as_boolean({field}) == false"),
    **_pair("EXISTS", "DOES_NOT_EXIST", "not is_blank({field})"),
    **_pair("LIST_CONTAINS", "LIST_DOES_NOT_CONTAIN", "{value} in expect_list({field})", lambda value: value),
    **_pair("LIST_IS_EMPTY", "LIST_IS_NOT_EMPTY", "not expect_list({field})"),
    "DATE_IS_AFTER": Operator("datetime({field}) > {value}", _moment),
    "DATE_IS_BEFORE": Operator("datetime({field}) < {value}", _moment),
    "DATE_IS_EQUAL": Operator("datetime({field}) == {value}", _moment),
}
