"""Pieces of SQL, and what a form needs to put them together.

A form is a function of a `Builder` and operands. It gives exactly Python's result for every value of their types, or it
raises `NoSql`. It may write an operand as often as it likes: `Builder.apply` keeps the SQL from growing.
"""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from levada.data.columns import literal, quote
from levada.expressions.errors import NoSql, quoted
from levada.problems import Failure

BIGINT, BLOB, BOOLEAN, DATE, DECIMAL, DOUBLE = "BIGINT", "BLOB", "BOOLEAN", "DATE", "DECIMAL", "DOUBLE"
NULL, TIME, TIMESTAMP, TIMESTAMPTZ, VARCHAR = "NULL", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"
LIST, STRUCT = "list", "STRUCT"
UNWRITTEN = "this constant"
"""The type of a constant that SQL has no literal for."""
NUMERIC = (BIGINT, DOUBLE, DECIMAL)
MOMENTS = (DATE, TIMESTAMP, TIMESTAMPTZ)
SINGLE = (*NUMERIC, *MOMENTS, BOOLEAN, VARCHAR, BLOB, TIME, NULL)

_VARIES: Any = object()
_FAILS = "\0!"
"""Marks SQL that may raise. No literal holds a NUL, so no user's text looks like a mark or a placeholder."""
_SHORT = 200


class Operand(NamedTuple):
    sql: str
    type: str
    value: Any = _VARIES
    loose: bool = False
    """It is a test in which null stands for false."""
    inputs: tuple[str, ...] = ()
    """It is arithmetic that may overflow, and is null just when one of these is."""
    widened: bool = False
    """Some rows have a narrower number in Python: 0 where this has 0.0."""

    def __str__(self) -> str:
        return self.sql

    @property
    def kind(self) -> str:
        """The type without its parameters."""
        return LIST if self.type.endswith("[]") else self.type.partition("(")[0]

    @property
    def known(self) -> bool:
        return self.value is not _VARIES

    @property
    def may_fail(self) -> bool:
        return "\0" in self.sql

    @property
    def cheap(self) -> bool:
        """Whether it can be written twice, or not at all."""
        return self.known or not (self.may_fail or len(self.sql) > _SHORT)

    def expect(self, *kinds: str) -> "Operand":
        if self.kind not in kinds:
            raise NoSql(f"it has no SQL form for {self.type}")
        return self

    def fixed(self, *types: Any) -> Any:
        """The value, which has to be the same for all rows and of one of these Python types."""
        if type(self.value) not in types:
            raise NoSql("it has no SQL form for such an argument")
        return self.value


Form = Callable[..., Operand]


def constant(value: Any) -> Operand:
    zoned = isinstance(value, datetime) and value.tzname() not in (None, "UTC")
    too_long = type(value) is int and not -(2**63) <= value < 2**63
    if zoned or too_long or (type(value) is Decimal and "+" in str(value)):
        return Operand("", UNWRITTEN, value)
    try:
        sql, kind, _ = literal(value)
    except Failure:
        return Operand("", UNWRITTEN, value)
    return Operand(f"({sql})" if "::" in sql else sql, kind, value)


def test(sql: str) -> Operand:
    return Operand(f"({sql})", BOOLEAN, loose=True)


def form(template: str, result: str, *kinds: str) -> Form:
    """The form that fills a template with operands of just these kinds."""
    return lambda _, *operands: Operand(template.format(*map(Operand.expect, operands, kinds)), result)


def all_present(*parts: object) -> str:
    """True where no part is null. Unlike AND, it computes every part."""
    return " + ".join(f"({part} IS NULL)::INTEGER" for part in parts) + " = 0"


class Builder:
    def __init__(self, fail: Callable[[str], str]) -> None:
        self.piece = ""
        """The source of the operation in hand."""
        self._fail = fail
        self._count = 0

    def fail(self, message: str, culprit: Operand | None = None) -> str:
        """SQL that raises the message, with the culprit's value in the place of `{}`."""
        before, _, after = message.partition("{}")
        text = quote(quoted(self.piece) + before)
        if culprit:
            text = f"concat({text}, left({culprit}::VARCHAR, 60), {quote(after)})"
        return _FAILS + self._fail(text)

    def variable(self) -> str:
        self._count += 1
        return f"value{self._count}"

    def settled(self, operand: Operand) -> Operand:
        """The operand as a value of the language: a test is never null, and an overflow is a failure of ours."""
        if operand.loose:
            return Operand(f"coalesce({operand}, false)", BOOLEAN)
        if not operand.inputs:
            return operand
        overflow = self.fail(f"the result does not fit {'64 bits' if operand.type == BIGINT else '38 digits'}")
        sql = f"coalesce(TRY({operand}), CASE WHEN {all_present(*operand.inputs)} THEN {overflow} END)"
        return operand._replace(sql=sql, inputs=())

    def apply(self, form: Form, *operands: Operand) -> Operand:
        """The form's result, in which an operand that is not cheap is written once, however often the form uses it.

        Naming an operand also makes DuckDB compute it: else it would skip a failure that comes after a null,
        and refuse one inside TRY.
        """
        held: dict[str, tuple[str, str, bool]] = {}
        given: list[Operand] = []
        for operand in map(self.settled, operands):
            if not operand.cheap:
                name = self.variable()
                skippable = operand.may_fail and not all(earlier.known for earlier in given)
                held[placeholder := f"\0<{name}>"] = name, operand.sql, skippable
                operand = operand._replace(sql=placeholder)
            given.append(operand)
        result = form(self, *given)
        if held and result.inputs:
            result = self.settled(result)
        sql = result.sql
        for placeholder, (name, written, skippable) in held.items():
            uses = sql.count(placeholder)
            if not uses and "\0" in written:
                raise NoSql("SQL would leave out a part that may fail")
            if uses > 1 or skippable:
                sql = f"list_transform([{written}], lambda {name}: {sql.replace(placeholder, name)})[1]"
            else:
                sql = sql.replace(placeholder, written)
        return result._replace(sql=sql)

    def finished(self, operand: Operand) -> str:
        return operand.sql.replace(_FAILS, "")
