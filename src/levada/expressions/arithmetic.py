"""The arithmetic operators. Null gives null, a boolean is no number, and decimals are never rounded."""

import decimal
import math
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

from levada.data.lazy import Lazy, loaded
from levada.data.values import describe
from levada.expressions.errors import Fault
from levada.expressions.limits import ITEM_SIZE, MAX_DIGITS, check_count, check_digits, check_size, size_of

NATIVE = frozenset({int, float})
NUMBERS = frozenset({int, float, Decimal})
EXACT = decimal.Context(
    MAX_DIGITS, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[decimal.Inexact, decimal.InvalidOperation]
)
_DIGITS_PER_BIT = math.log10(2)


def as_decimal(number: int | float | Decimal) -> Decimal:
    """A float counts as its shortest spelling: 0.1 is one tenth."""
    return Decimal(repr(number)) if type(number) is float else Decimal(number)


def _exactly(operation: Callable[[Decimal, Decimal], Decimal], sign: str, a: Any, b: Any) -> Decimal | None:
    if a is None or b is None:
        return None
    if type(a) in NUMBERS and type(b) in NUMBERS:
        result = operation(as_decimal(a), as_decimal(b))
        return result or result.copy_abs()
    raise _refusal(sign, a, b)


def _refusal(sign: str, a: Any, b: Any) -> Fault:
    hint = ""
    if isinstance(a, date) or isinstance(b, date):
        hint = "; use date_add() or date_diff()"
    elif isinstance(a, str) or isinstance(b, str):
        hint = "; convert with number() or str(), or use an f-string"
    return Fault(f'"{sign}" does not work on {describe(a)} and {describe(b)}{hint}')


def add(a: Any, b: Any) -> Any:
    if type(a) in NATIVE and type(b) in NATIVE:
        return a + b
    if type(a) is type(b) and type(a) in (str, bytes):
        check_size(len(a) + len(b))
        return a + b
    if type(a) not in NUMBERS and isinstance(a, list | Lazy) and isinstance(b, list | Lazy):
        check_size((len(a) + len(b)) * ITEM_SIZE)
        return loaded(a) + loaded(b)
    return _exactly(EXACT.add, "+", a, b)


def subtract(a: Any, b: Any) -> Any:
    if type(a) in NATIVE and type(b) in NATIVE:
        return a - b
    return _exactly(EXACT.subtract, "-", a, b)


def multiply(a: Any, b: Any) -> Any:
    if type(a) in NATIVE and type(b) in NATIVE:
        product = a * b
        if type(product) is int and product.bit_length() > MAX_DIGITS:
            check_digits(product.bit_length() * _DIGITS_PER_BIT)
        return product
    times, repeated = (a, b) if type(a) is int else (b, a)
    if type(times) is int and type(repeated) in (str, bytes, list):
        check_count(len(repeated) * times)
        check_size(size_of(repeated) * times)
        return repeated * max(times, 0)
    return _exactly(EXACT.multiply, "*", a, b)


def divide(a: Any, b: Any) -> float | None:
    if type(a) in NUMBERS and type(b) in NUMBERS:
        return float(a) / float(b)
    if a is None or b is None:
        return None
    raise _refusal("/", a, b)


def _floored(a: Decimal, b: Decimal) -> tuple[Decimal, Decimal]:
    """As `divmod` on integers: Python's decimals would round toward zero."""
    if not b:
        raise ZeroDivisionError
    quotient, rest = EXACT.divmod(a, b)
    if rest and rest.is_signed() != b.is_signed():
        return EXACT.subtract(quotient, 1), EXACT.add(rest, b)
    return quotient, rest


def floor_divide(a: Any, b: Any) -> Any:
    if type(a) in NATIVE and type(b) in NATIVE:
        return a // b
    return _exactly(lambda a, b: _floored(a, b)[0], "//", a, b)


def modulo(a: Any, b: Any) -> Any:
    if type(a) in NATIVE and type(b) in NATIVE:
        return a % b
    return _exactly(lambda a, b: _floored(a, b)[1], "%", a, b)


def power(a: Any, b: Any) -> Any:
    if a is None or b is None:
        return None
    if type(a) not in NUMBERS or type(b) not in NUMBERS:
        raise _refusal("**", a, b)
    if type(b) is int and b >= 0 and type(a) is int:
        check_digits(min(b, 10**9) * math.log10(abs(a) or 1))
        return a ** (b if abs(a) > 1 or b < 2 else 2 + b % 2)
    if type(b) is int and b >= 0 and type(a) is Decimal:
        check_digits(b * len(a.as_tuple().digits))
        return EXACT.power(a, b) if b else Decimal(1)
    result = float(a) ** float(b)
    if type(result) is complex:
        raise Fault("a negative number has no fractional power")
    return result


def negate(a: Any) -> Any:
    return -a if type(a) in NATIVE else _exactly(EXACT.subtract, "-", 0, a)


def affirm(a: Any) -> Any:
    return a if type(a) in NATIVE else _exactly(EXACT.add, "+", 0, a)
