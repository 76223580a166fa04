"""Warnings of row expressions that are valid but can hardly be meant: they would give no rows, or nulls, in silence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from levada.data.columns import Column, Relation, Select
from levada.data.plan import Plan
from levada.data.table import Builder, Table
from levada.data.values import Record, kind_of
from levada.expressions import Expression
from levada.expressions.equalities import Equality
from levada.expressions.errors import quoted
from levada.node import Context
from levada.nodes.data._fields import NUMBER, field_names
from levada.problems import suggest

_NULL, _TEXT, _BOOLEAN = kind_of(None), kind_of(""), kind_of(True)
_KINDS = {"VARCHAR": _TEXT, "BOOLEAN": _BOOLEAN, "BIGINT": NUMBER, "DOUBLE": NUMBER, "DECIMAL": NUMBER}
_EQUAL_ONLY_TO_THEIR_OWN = {_TEXT, _BOOLEAN, NUMBER}
"""Among themselves, that is: text may equal a date or a time."""


def warn_if_absent(context: Context, rows: list[Record], *spellings: str) -> None:
    """Warn of a field that no record has, under any of its spellings."""
    if rows and not any(name in row for row in rows for name in spellings):
        nearest = suggest(spellings[-1], field_names(rows), "fields")
        context.log(f'no record has the field "{spellings[-1]}", so it is null in all; {nearest}', "warning")


class Slips:
    """Looks at a step's expressions beside its rows, and warns of each slip once."""

    def __init__(self, context: Context, expressions: Sequence[Expression]) -> None:
        self._context = context
        self._expressions = expressions
        self._said: set[str] = set()

    def check_list(self, rows: list[Record]) -> None:
        read = [each for one in self._expressions for each in one.references if each.name == "record" and each.path]
        optional = {each.path[0] for each in read if each.guarded}
        for name in dict.fromkeys(each.path[0] for each in read if each.path[0] not in optional):
            warn_if_absent(self._context, rows, name)
        self._say(self._mismatches(lambda name: (kind_of(row.get(name)) for row in rows)))

    def _check_table(self, rows: Table, columns: Sequence[Column]) -> None:
        """The columns may be a guess, so the rows are read to the end before anything is said."""
        if set(self._mismatches(_kinds_in(columns))) - self._said:
            Plan(rows).widens()
            self._say(self._mismatches(_kinds_in(rows.columns)))

    def checking(self, select: Callable[..., Select], rows: Table) -> Callable[..., Select]:
        """`select`, with a check each time that it is built: it is built again when a column widens."""

        def checked(builder: Builder, relation: Relation) -> Select:
            made = select(builder, relation)
            self._check_table(rows, relation.columns)
            return made

        return checked

    def checking_after(self, stand_in: Callable[[], Table], rows: Table) -> Callable[[], Table]:
        """`stand_in`, with a check once it has read the rows."""

        def checked() -> Table:
            made = stand_in()
            self._check_table(rows, rows.columns)
            return made

        return checked

    @cached_property
    def _sought(self) -> list[tuple[Equality, set[str]]]:
        """Each test, and the kinds of value that it looks for."""
        tests = [test for expression in self._expressions for test in expression.equalities]
        samples = [{type(value): value for value in test.candidates(self._context)} for test in tests]
        return [(test, set(map(kind_of, each.values())) - {_NULL}) for test, each in zip(tests, samples, strict=True)]

    def _mismatches(self, kinds_of: Callable[[str], Iterable[str]]) -> Iterator[str]:
        for test, sought in self._sought:
            if sought and sought <= _EQUAL_ONLY_TO_THEIR_OWN and (held := _all_unlike(kinds_of(test.field), sought)):
                yield (
                    f'{quoted(test.source)}"{test.field}" holds {" or ".join(sorted(held))}, which never equals '
                    f"{' or '.join(sorted(sought))}; convert one side, with str(), number() or as_boolean()"
                )

    def _say(self, messages: Iterable[str]) -> None:
        for message in messages:
            if message not in self._said:
                self._said.add(message)
                self._context.log(message, "warning")


def _kinds_in(columns: Sequence[Column]) -> Callable[[str], list[str]]:
    return lambda name: [
        _KINDS.get(column.type.partition("(")[0], column.type)
        for column in columns
        if column.name == name and not column.type.endswith("]")
    ]


def _all_unlike(kinds: Iterable[str], sought: set[str]) -> set[str]:
    """The kinds besides null, unless one of them might equal what is sought."""
    held = set()
    for kind in kinds:
        if kind != _NULL and (kind in sought or kind not in _EQUAL_ONLY_TO_THEIR_OWN):
            return set()
        held.add(kind)
    return held - {_NULL}
