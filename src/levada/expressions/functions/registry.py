"""Declaring a function: its signature gives arity, argument checks and null rules, and `.sql` adds its SQL form."""

from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeVar

from levada.data.values import describe, to_json
from levada.expressions.access import entries, members
from levada.expressions.environment import Environment
from levada.expressions.errors import Fault
from levada.expressions.moments import as_moment
from levada.expressions.sql.operands import Form

Number = int | float | Decimal
Items = Sequence[Any]
_Python = TypeVar("_Python", bound=Callable[..., Any])
_VARIADIC = 0x04

FUNCTIONS: dict[str, "Function"] = {}


def _one_of(kind: str, *types: type) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if type(value) not in types:
            raise Fault(f"expected {kind}, not {describe(value)}")
        return value

    return check


_CHECKS: dict[Any, Callable[[Any], Any]] = {
    str: _one_of("text", str),
    int: _one_of("an integer", int),
    bool: _one_of("true or false", bool),
    Number: _one_of("a number", int, float, Decimal),
    str | bytes: _one_of("text or bytes", str, bytes),
    date: as_moment,
    Items: members,
    dict[str, Any]: entries,
    object: lambda value: value,
}
"""By annotation. Null for any of these makes the result null; `Any` and `X | None` take null as it is."""
_OPTIONAL_CHECKS = {kind | None: check for kind, check in _CHECKS.items()}


class Function:
    """`call` and `sql` take an argument for each of the `parameters`, and after them those for `*rest`."""

    def __init__(self, python: Callable[..., Any], sql: Form | None, volatile: bool, random: bool, scans: bool) -> None:
        code = python.__code__
        count = code.co_argcount + code.co_kwonlyargcount
        names = code.co_varnames[:count]
        self.name = python.__name__.rstrip("_")
        self.python = python
        self.sql = sql
        self.takes_environment = python.__annotations__.get("env") is Environment
        self.parameters = names[self.takes_environment :]
        self.defaults = dict(zip(reversed(names), reversed(python.__defaults__ or ()), strict=False))
        self.defaults.update(python.__kwdefaults__ or {})
        self.rest = code.co_varnames[count] if code.co_flags & _VARIADIC else None
        """With this, the `parameters` can only be given by name."""
        self.volatile = volatile or random
        self.random = random
        self.scans = scans
        """Whether its work grows with the size of its arguments."""

    @property
    def signature(self) -> str:
        shown = [f"{p}={to_json(self.defaults[p])}" if p in self.defaults else p for p in self.parameters]
        return f"{self.name}({', '.join([f'{self.rest}...', *shown] if self.rest else shown)})"

    @cached_property
    def strict(self) -> list[int]:
        """The positions at which null makes the result null."""
        return [at for at, name in enumerate(self.parameters) if self.python.__annotations__[name] in _CHECKS]

    @cached_property
    def call(self) -> Callable[..., Any]:
        """The Python form behind its checks."""
        python, names, skipped = self.python, self.parameters, self.takes_environment
        kinds = [python.__annotations__[name] for name in names]
        checks = [(at + skipped, _CHECKS.get(k) or _OPTIONAL_CHECKS[k]) for at, k in enumerate(kinds) if k is not Any]
        strict = [at + skipped for at in self.strict]
        if len(kinds) == 1 and strict == [0]:
            only = checks[0][1]
            return lambda value: None if value is None else python(only(value))

        def call(*given: Any) -> Any:
            for at in strict:
                if given[at] is None:
                    return None
            arguments = list(given)
            for at, check in checks:
                if given[at] is not None:
                    arguments[at] = check(given[at])
            if self.rest:
                return python(*arguments[len(names) :], **dict(zip(names, arguments, strict=False)))
            return python(*arguments)

        return call


def function(
    sql: Form | None = None, *, volatile: bool = False, random: bool = False, scans: bool = True
) -> Callable[[_Python], _Python]:
    """Add a function to the language, named as in Python less a trailing underscore."""

    def declare(python: _Python) -> _Python:
        declared = Function(python, sql, volatile, random, scans)
        FUNCTIONS[declared.name] = declared
        return python

    return declare
