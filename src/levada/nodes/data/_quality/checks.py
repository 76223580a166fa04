"""The kinds of check. Each is written once, as expressions that run on a list in Python and on a table in SQL."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

from levada.data.values import as_text, describe, parse_number
from levada.expressions import Expression, Names
from levada.expressions.moments import aware, read_iso
from levada.node import Duration, Failure, NameList, NonNegativeInt, Record, Settings
from levada.nodes.data._fields import NUMBER, key_kind

Severity = Literal["error", "warning"]
Share = Annotated[float, Meta(ge=0, le=1)]

_DIGITS = 10
"""Significant digits of a statistic. The order in which rows are added up shows only in later ones."""


class Formula(NamedTuple):
    """An expression over `record`. Where it fails, as `number` does on a word, it is null."""

    expression: Expression
    names: Names


class Summary(NamedTuple):
    """Of the numbers that a measure gave. All are None if it gave none."""

    mean: float | None
    stddev: float | None
    greatest: float | None


class Check(Settings, tag_field="kind"):
    severity: Severity | None = None
    """In place of the step's `severity`."""

    def fields(self) -> list[str]:
        return []

    def test(self) -> Formula | None:
        """What must hold for each row."""
        return None

    def fault(self) -> str:
        """What is wrong with the rows that fail."""
        raise NotImplementedError

    def measures(self) -> list[Formula]:
        """Numbers to take from each row, for `judge`."""
        return []

    def judge(self, rows: int, summaries: Sequence[Summary], now: datetime) -> tuple[Record, list[str]]:
        """What is seen of the rows as a whole, and what is wrong with that."""
        return {}, []


class RowCount(Check, tag="row_count"):
    """The number of rows is within bounds."""

    min: NonNegativeInt | None = None
    """The fewest rows."""
    max: NonNegativeInt | None = None
    """The most rows."""

    def __post_init__(self) -> None:
        _check_bounds(self.min, self.max)

    def judge(self, rows: int, summaries: Sequence[Summary], now: datetime) -> tuple[Record, list[str]]:
        return {"rows": rows}, list(_outside("the number of rows", rows, self.min, self.max))


class _OfColumns(Check):
    columns: Annotated[NameList, Meta(min_length=1)]
    """The columns to check."""

    def fields(self) -> list[str]:
        return self.columns


class NotNull(_OfColumns, tag="not_null"):
    """Each row has a value in all the columns."""

    def test(self) -> Formula:
        return Formula(Expression(" and ".join(f"record[{name!r}] is not null" for name in self.columns)), Names({}))

    def fault(self) -> str:
        return "null"


class Unique(_OfColumns, tag="unique"):
    """No row repeats an earlier one in all the columns together. A row that is null in all of them passes."""

    def fault(self) -> str:
        return "a repeated value"


class _OfColumn(Check):
    column: str
    """The column to check."""

    def fields(self) -> list[str]:
        return [self.column]

    def _formula(self, source: str, **names: Any) -> Formula:
        """`$` in the source stands for the column. Settings are given as names, so they are never source."""
        return Formula(Expression(source.replace("$", f"record[{self.column!r}]")), Names(names))


class NullRate(_OfColumn, tag="null_rate"):
    """At most a share of the rows are null."""

    max: Share
    """That share, from 0 to 1."""

    def measures(self) -> list[Formula]:
        return [self._formula("1 if $ is null else 0")]

    def judge(self, rows: int, summaries: Sequence[Summary], now: datetime) -> tuple[Record, list[str]]:
        rate = _rounded(summaries[0].mean) or 0.0
        return {"rate": rate}, list(_outside("the share of nulls", rate, None, self.max))


class AllowedValues(_OfColumn, tag="allowed_values"):
    """Each value is null or one of a list."""

    values: list[Any]
    """That list. Text is never equal to a number."""

    def test(self) -> Formula:
        return self._formula("$ is null or $ in allowed", allowed=self.values)

    def fault(self) -> str:
        return "a value that is not allowed"


class Regex(_OfColumn, tag="regex"):
    """Each value is null or, as text, matches a pattern."""

    pattern: str
    """In RE2's syntax. It must match the whole value."""

    def __post_init__(self) -> None:
        try:
            Expression("regex_match('', pattern)").evaluate(Names({"pattern": self.pattern}))
        except Failure as failure:
            raise ValueError(f'cannot use its "pattern" ({failure.message.partition("`: ")[2]})') from None

    def test(self) -> Formula:
        return self._formula("$ is null or regex_match(str($), pattern)", pattern=self.pattern)

    def fault(self) -> str:
        return "a value that does not match"


class Range(_OfColumn, tag="range"):
    """Each value is null or within bounds, which are numbers or times. Text is read as one of those, or fails."""

    min: Any = None
    """The least value allowed."""
    max: Any = None
    """The greatest value allowed. A date is its midnight."""

    def __post_init__(self) -> None:
        self.min, self.max = _bound(self.min), _bound(self.max)
        _check_bounds(self.min, self.max)

    def test(self) -> Formula:
        read = "datetime" if isinstance(self.min or self.max, date) else "number"
        sides = [f"{read}($) >= low"] * (self.min is not None) + [f"{read}($) <= high"] * (self.max is not None)
        return self._formula(f"$ is null or ({' and '.join(sides)})", low=self.min, high=self.max)

    def fault(self) -> str:
        bounds = {"at least": self.min, "at most": self.max}
        wanted = " and ".join(f"{side} {as_text(bound)}" for side, bound in bounds.items() if bound is not None)
        return f"a value that is not {wanted}"


class Freshness(_OfColumn, tag="freshness"):
    """The newest time in the column is recent. A row whose value is neither null nor a time fails."""

    max_age: Duration
    """How long ago it may be. A date is its midnight, and a time without a zone is in UTC."""

    def test(self) -> Formula:
        return self._formula("$ is null or datetime($) is not null")

    def fault(self) -> str:
        return "a value that is not a time"

    def measures(self) -> list[Formula]:
        return [self._formula("epoch($, 'milliseconds')")]

    def judge(self, rows: int, summaries: Sequence[Summary], now: datetime) -> tuple[Record, list[str]]:
        if summaries[0].greatest is None:
            return {"newest": None}, ["no row has a time"]
        newest = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=summaries[0].greatest)
        is_stale = (now - newest).total_seconds() > self.max_age
        return {"newest": newest}, [f'the newest time, {as_text(newest)}, is older than "max_age"'] * is_stale


class Bounds(Settings):
    min: float | None = None
    """The least allowed."""
    max: float | None = None
    """The greatest allowed."""

    def __post_init__(self) -> None:
        _check_bounds(self.min, self.max)


class Distribution(_OfColumn, tag="distribution"):
    """The values, less nulls, have the expected mean, spread or shares."""

    mean: Bounds | None = None
    """Bounds for their mean. With this or `stddev`, a row whose value is not a finite number fails."""
    stddev: Bounds | None = None
    """Bounds for their standard deviation, as a population."""
    shares: dict[str, Bounds] = {}
    """By value, as text, bounds for its share from 0 to 1: `{refunded: {max: 0.05}}`."""

    def __post_init__(self) -> None:
        if not (self.mean or self.stddev or self.shares):
            raise ValueError('needs "mean", "stddev" or "shares"')

    def test(self) -> Formula | None:
        return self._formula("$ is null or abs(float($)) < 1e140") if self.mean or self.stddev else None

    def fault(self) -> str:
        return "a value that is not a number"

    def measures(self) -> list[Formula]:
        shares = [
            self._formula("null if $ is null else 1 if str($) == it else 0", it=as_text(it)) for it in self.shares
        ]
        number = self._formula("float($) if abs(float($)) < 1e140 else null")
        return [*shares, number] if self.mean or self.stddev else shares

    def judge(self, rows: int, summaries: Sequence[Summary], now: datetime) -> tuple[Record, list[str]]:
        shares = {value: _rounded(each.mean) for value, each in zip(self.shares, summaries, strict=False)}
        seen: Record = {"shares": shares} if shares else {}
        bounded = [(f'the share of "{value}"', shares[value], bounds) for value, bounds in self.shares.items()]
        for name in ("mean", "stddev"):
            if bounds := getattr(self, name):
                seen[name] = _rounded(getattr(summaries[-1], name))
                bounded.append((f"the {name}", seen[name], bounds))
        return seen, [fault for what, value, to in bounded for fault in _outside(what, value, to.min, to.max)]


AnyCheck = RowCount | NotNull | Unique | NullRate | AllowedValues | Regex | Range | Freshness | Distribution


def _bound(given: Any) -> Any:
    bound = (read_iso(given) or parse_number(given)) if isinstance(given, str) else given
    if isinstance(bound, date):
        return aware(bound)
    if given is not None and key_kind(bound) != NUMBER:
        raise ValueError(f'needs "min" and "max" to be numbers or ISO times, not {describe(given)},')
    return bound


def _check_bounds(low: Any, high: Any) -> None:
    if low is None and high is None:
        raise ValueError('needs "min" or "max"')
    if low is not None and high is not None and (key_kind(low) != key_kind(high) or low > high):
        raise ValueError('needs "min" to be of the same kind as "max", and no greater,')


def _outside(what: str, value: float | None, low: float | None, high: float | None) -> Iterator[str]:
    if value is None:
        yield f"there are no values to give {what}"
    elif low is not None and value < low:
        yield f"{what} is {value}, below {low}"
    elif high is not None and value > high:
        yield f"{what} is {value}, above {high}"


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.{_DIGITS}g}")
