"""Sums and averages as on paper: a float counts as its shortest text, and only the result is rounded."""

import math
from collections.abc import Callable
from decimal import InvalidOperation
from functools import partial
from typing import Any

from levada.expressions.functions.collections import avg, sum_
from levada.nodes.data._grouping import Grouping
from levada.problems import Failure

_FINE_SCALE = 20
"""Holds the 17 digits of any float from 0.0001 up."""
_COARSE_SCALE = 8
"""Holds those of any float from a billion up."""
_FULL_SCALE = 324
"""Holds those of any float."""
_EXACT_FLOATS = 2**53
_HUGEINT_DIGITS = 38


def _as_in_sql(function: Callable[[list[Any]], Any], numbers: list[Any]) -> Any:
    """A function of the expression language, except that infinities of both signs give NaN."""
    try:
        return function(numbers)
    except InvalidOperation:
        return math.nan
    except ArithmeticError:
        raise Failure("a total has too many digits to be kept exact", "limit_exceeded") from None


total = partial(_as_in_sql, sum_)
average = partial(_as_in_sql, avg)


class FloatTotal:
    """The exact sum of a DOUBLE column, in SQL.

    Each value is added in the cheapest of four parts that holds it. Most are whole millionths, which arithmetic
    proves: no other text of 15 digits reads as the same float. The rest go through their text, into one of two
    decimals or, if very large or small, into an integer of any size.
    """

    def __init__(self, value: str, grouping: Grouping) -> None:
        scaled = f"floor({value} * 1e6 + 5e-1)"
        rest = grouping.per_row(f"CASE WHEN abs({value}) < 1e9 AND {scaled} / 1e6 = {value} THEN NULL ELSE {value} END")
        size, text = f"abs({rest})", f"{rest}::VARCHAR"

        def part(condition: str, addend: str) -> str:
            return grouping.fold("sum", f"CASE WHEN {condition} THEN {addend} END")

        self.millionths = "coalesce({}, 0)".format(part(f"{rest} IS NULL", f"{scaled}::BIGINT"))
        fine = part(f"{size} >= 1e-4 AND {size} < 1e9", f"{text}::DECIMAL(38,{_FINE_SCALE})")
        coarse = part(f"{size} >= 1e9 AND {size} < 1e20", f"{text}::DECIMAL(38,{_COARSE_SCALE})")
        extreme = part(f"({size} < 1e-4 OR {size} >= 1e20) AND isfinite({rest})", _at_full_scale(text))
        self.not_finite = part(f"NOT isfinite({rest})", rest)

        narrow = f"{coarse} IS NULL AND {extreme} IS NULL"
        self.simple = f"{narrow} AND {fine} IS NULL AND abs({self.millionths}) < {_EXACT_FLOATS}"
        self.scale = f"CASE WHEN {narrow} THEN {_FINE_SCALE} ELSE {_FULL_SCALE} END"
        joined = f"({self.millionths}::DECIMAL(38,0) * 0.000001)::DECIMAL(38,{_FINE_SCALE}) + coalesce({fine}, 0)"
        parts = [(self.millionths, 6), (fine, _FINE_SCALE), (coarse, _COARSE_SCALE), (extreme, _FULL_SCALE)]
        widened = " + ".join(
            f"coalesce({_digits(sql)} || repeat('0', {_FULL_SCALE - scale}), '0')::BIGNUM" for sql, scale in parts
        )
        self.digits = grouping.per_result(
            f"CASE WHEN {self.simple} THEN NULL WHEN {narrow} THEN {_digits(joined)} ELSE ({widened})::VARCHAR END"
        )

    def total(self) -> str:
        return self._result("1", f"({self.digits} || 'e-' || {self.scale})::DOUBLE")

    def average(self, count: str) -> str:
        return self._result(f"nullif({count}, 0)", _quotient(self.digits, self.scale, count))

    def _result(self, divisor: str, from_digits: str) -> str:
        # Both sides of the division are exact floats, so it rounds once.
        divided = f"{self.millionths}::BIGINT / ({divisor} * 1e6)"
        return f"coalesce({self.not_finite}, CASE WHEN {self.simple} THEN {divided} ELSE {from_digits} END)"


def exact_average(exact_sum: str, scale: int, count: str) -> str:
    """The average of an integer or decimal column, in SQL."""
    digits, divisor = _digits(exact_sum), f"(nullif({count}, 0) * 1e{scale})"
    exact_floats = f"strlen({digits}) <= 15 AND {divisor} < {_EXACT_FLOATS}"
    return f"CASE WHEN {exact_floats} THEN {digits}::DOUBLE / {divisor} ELSE {_quotient(digits, str(scale), count)} END"


def _digits(number: str) -> str:
    return f"replace(({number})::VARCHAR, '.', '')"


def _at_full_scale(text: str) -> str:
    """From text with an exponent, such as 1.5e-07."""
    mantissa = f"split_part({text}, 'e', 1)"
    zeros = f"{_FULL_SCALE} + split_part({text}, 'e', 2)::INTEGER - length(split_part({mantissa}, '.', 2))"
    return f"({_digits(mantissa)} || repeat('0', {zeros}))::BIGNUM"


def _quotient(digits: str, scale: str, count: str) -> str:
    """Divide the leading digits as an integer, which leaves far more of them than a float keeps.

    One more digit says whether anything was left over, which decides a result that is halfway between two floats.
    """
    significant, divisor = f"ltrim({digits}, '-0')", f"nullif({count}, 0)"
    leading = f"rpad({significant}, {_HUGEINT_DIGITS}, '0')::HUGEINT"
    left_over = f"{leading} % {divisor} > 0 OR length(trim({digits}, '-0')) > {_HUGEINT_DIGITS}"
    sign = f"CASE WHEN {digits} LIKE '-%' THEN '-' ELSE '' END"
    exponent = f"length({significant}) - {_HUGEINT_DIGITS} - {scale}"
    return f"({sign} || ({leading} // {divisor}) || '.' || ({left_over})::INTEGER || 'e' || ({exponent}))::DOUBLE"
