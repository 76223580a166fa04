"""What takes the place of null in a field. A flow file has no dates, so among dates or times text is read as one."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from levada.data.values import Record, describe
from levada.problems import Failure

_MOMENTS = {"DATE": "dates", "TIMESTAMP": "times without a zone", "TIMESTAMPTZ": "times"}


def filler_for_column(value: Any, name: str, kind: str) -> Any:
    """`kind` is the column's SQL type."""
    if isinstance(value, date | None) or kind not in _MOMENTS:
        return value
    with suppress(ValueError, TypeError):
        if kind == "DATE":
            return date.fromisoformat(value)
        moment = datetime.fromisoformat(value)
        if kind == "TIMESTAMPTZ":
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if not moment.tzinfo:
            return moment
    advice = 'write one in ISO 8601, or make the field text with a "to_text" rule first'
    raise Failure(f'cannot fill "{name}" with {describe(value)}, as it holds {_MOMENTS[kind]}; {advice}')


def filler_for_rows(value: Any, name: str, rows: Iterable[Record]) -> Any:
    kinds = set()
    for row in () if isinstance(value, date | None) else rows:
        if isinstance(held := row.get(name), datetime):
            kinds.add("TIMESTAMPTZ" if held.tzinfo else "TIMESTAMP")
        elif isinstance(held, date):
            kinds.add("DATE")
        elif held is not None:
            return value
    return filler_for_column(value, name, kinds.pop()) if len(kinds) == 1 else value
