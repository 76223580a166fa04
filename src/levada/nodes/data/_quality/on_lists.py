"""Run checks on a list of records."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from levada.node import Failure, Record
from levada.nodes.data._fields import checkpointed, field_names
from levada.nodes.data._quality.checks import Check, Formula, Summary, Unique
from levada.nodes.data._quality.findings import MOST_EXAMPLES, Finding


class ListInspection:
    def __init__(self, rows: list[Record], checks: Sequence[Check]) -> None:
        self._rows = rows
        self._offenders = [list(self._failing(check)) for check in checks]
        self.names = field_names(rows)
        self.findings = [
            Finding(
                len(offenders),
                [(position + 1, rows[position]) for position in offenders[:MOST_EXAMPLES]],
                list(map(self._summary, check.measures())),
            )
            for check, offenders in zip(checks, self._offenders, strict=True)
        ]

    def split(self, checks: Sequence[int]) -> tuple[list[Record], list[Record]]:
        """The rows that pass all the checks at those places, and the others."""
        bad = {position for at in checks for position in self._offenders[at]}
        return [row for at, row in enumerate(self._rows) if at not in bad], [self._rows[at] for at in sorted(bad)]

    def _failing(self, check: Check) -> Iterator[int]:
        if isinstance(check, Unique):
            holds = _first_of_its_key(check.columns)
        elif test := check.test():
            holds = evaluator(test)
        else:
            return iter(())
        return (position for position, row in enumerate(checkpointed(self._rows)) if not holds(row))

    def _summary(self, measure: Formula) -> Summary:
        numbers = [number for number in map(evaluator(measure), checkpointed(self._rows)) if number is not None]
        if not numbers:
            return Summary(None, None, None)
        mean = math.fsum(numbers) / len(numbers)
        stddev = math.sqrt(math.fsum((number - mean) ** 2 for number in numbers) / len(numbers))
        return Summary(mean, stddev, max(numbers))


def evaluator(formula: Formula) -> Callable[[Record], Any]:
    evaluate = formula.expression.bind(formula.names, "record")

    def or_null(row: Record) -> Any:
        try:
            return evaluate(row)
        except Failure:
            return None

    return or_null


def _first_of_its_key(names: list[str]) -> Callable[[Record], bool]:
    seen: set[Hashable] = set()
    null = (None,) * len(names)

    def is_first(row: Record) -> bool:
        key = tuple([_key(row.get(name)) for name in names])
        is_new = key not in seen
        seen.add(key)
        return is_new or key == null

    return is_first


def _key(value: Any) -> Hashable:
    """Equal for values that are equal in a table."""
    match value:
        case bool():
            return bool, value
        case float():
            return Decimal(repr(value)) if value == value else math.nan
        case datetime() if value.tzinfo:
            return value.astimezone(UTC)
        case dict():
            return frozenset((name, _key(part)) for name, part in value.items() if part is not None)
        case str() | bytes():
            return value
        case Sequence():
            return tuple(map(_key, value))
    single: Hashable = value
    return single
