"""How an expression goes wrong: when it is read, when it is evaluated, and when it is compiled to SQL."""

from typing import Any

from levada.data.lazy import Lazy
from levada.data.values import as_text, describe
from levada.problems import Failure, listing, suggest


class ExpressionError(Exception):
    """The source is not an expression of the language."""

    def __init__(self, message: str, hint: str | None = None, offset: int = 0) -> None:
        super().__init__(f"{message}; {hint}" if hint else message)
        self.message = message
        self.hint = hint
        self.offset = offset


class Missing(Failure):
    """A name, key or index has no value. This is the only failure that `default` and `exists` swallow."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "expression_error")


class NoSql(Exception):
    """SQL cannot give exactly what Python gives, so the expression has to run row by row."""


class Fault(Exception):
    """An operation refused its operands. It becomes a `Failure` once the piece of source is known."""


class TooLarge(Fault):
    """An operation would pass one of the limits."""


class Absent(Fault):
    """`Absent(container, key)`. The message is made on demand, since most are swallowed."""

    def __str__(self) -> str:
        container: Any = self.args[0]
        key, is_index = as_text(self.args[1]), isinstance(self.args[1], int)
        if isinstance(container, dict):
            present = f"the keys are {listing(list(container))}" if container else "the object is empty"
            nearest = suggest(key, container)
            return f'there is no key "{key}"; {present}' + (f"; {nearest}" if nearest.endswith("?") else "")
        if is_index and isinstance(container, list | str | bytes | Lazy):
            return f"there is no index {key} in {describe(container)} of length {len(container)}"
        return f'there is no {"index" if is_index else "key"} "{key}" in {describe(container)}'


def quoted(piece: str) -> str:
    """How a message about this piece of source starts."""
    piece = " ".join(piece.split())
    return f"in `{piece if len(piece) <= 120 else piece[:117] + '...'}`: "


def failure(error: Exception, piece: str) -> Failure:
    """What users see of an error that the operation written as `piece` raised."""
    if isinstance(error, Absent):
        return Missing(quoted(piece) + str(error))
    if isinstance(error, RecursionError):
        error = TooLarge("the value is nested too deeply")
    elif isinstance(error, ZeroDivisionError):
        error = Fault("division by zero")
    elif isinstance(error, ArithmeticError):
        error = Fault("the result is out of range")
    return Failure(quoted(piece) + str(error), "limit_exceeded" if isinstance(error, TooLarge) else "expression_error")
