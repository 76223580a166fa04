"""All that sandboxed code can reach: the log, and the functions of `utils`."""

import sys
from datetime import datetime
from typing import Any

from levada.data.values import as_text, describe
from levada.expressions import Environment
from levada.expressions.errors import Fault
from levada.expressions.functions import FUNCTIONS
from levada.expressions.functions.registry import Function, Items
from levada.problems import Failure, suggest
from levada.workers.prints import MOST_LOG_CHARACTERS, MOST_LOG_LINES

_FROM_EXPRESSIONS = (
    *("now", "today", "date", "datetime", "to_zone", "parse_date", "parse_time", "strftime", "isoformat"),
    *("date_add", "date_diff", "start_of", "epoch", "from_epoch"),
    *("uuid", "stable_id", "random_hex", "md5", "sha1", "sha256", "sha512", "hmac"),
    *("base64_encode", "base64url_encode", "base64_decode", "base64_bytes", "hex", "encode", "decode"),
    *("to_json", "from_json", "sum", "unique"),
)


def group_by(records: Items, field: str) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for position, record in enumerate(records):
        if not isinstance(record, dict):
            raise Fault(f"item {position} is {describe(record)}, not an object")
        key = record.get(field)
        groups.setdefault("null" if key is None else as_text(key), []).append(record)
    if records and not any(field in record for record in records):
        raise Fault(f'no record has "{field}"; {suggest(field, records[0], "fields")}')
    return groups


def chunk(items: Items, size: int) -> list[Items]:
    if size < 1:
        raise Fault("the size must be 1 or more")
    return [items[start : start + size] for start in range(0, len(items), size)]


UTILS = {name: FUNCTIONS[name] for name in _FROM_EXPRESSIONS} | {
    python.__name__: Function(python, sql=None, volatile=False, random=False, scans=True)
    for python in (group_by, chunk)
}


class Host(Environment):
    """The outside, for one call. A worker sends what is printed to the run's log."""

    __slots__ = ("_characters_left", "_lines_left", "_now")

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._lines_left = MOST_LOG_LINES
        self._characters_left = MOST_LOG_CHARACTERS

    def now(self) -> datetime:
        return self._now

    def log(self, text: str) -> None:
        if min(self._lines_left, self._characters_left) < 0:
            return
        kept = "".join(text[: self._characters_left].splitlines(keepends=True)[: self._lines_left])
        self._lines_left -= kept.count("\n")
        self._characters_left -= len(kept)
        if len(kept) < len(text):
            self._lines_left = -1
            kept += "\n" if kept and not kept.endswith("\n") else ""
            kept += f"The rest is not logged: a call may log {MOST_LOG_LINES:,} lines"
            kept += f" and {MOST_LOG_CHARACTERS:,} characters.\n"
        sys.stdout.write(kept)
        sys.stdout.flush()

    def call(self, name: str, given: list[Any], named: dict[str, Any]) -> Any:
        """Call a function of `utils`. Its `ValueError` is for the sandboxed code to catch."""
        if name not in UTILS:
            raise ValueError(f'utils has no "{name}"; {suggest(name, UTILS, "functions")}')
        function = UTILS[name]
        try:
            return function.call(*[self] * function.takes_environment, *_arguments(function, given, named))
        except (Fault, Failure, ValueError, ArithmeticError) as error:
            raise ValueError(f"utils.{name}: {error}") from None


def _arguments(function: Function, given: list[Any], named: dict[str, Any]) -> list[Any]:
    """One for each parameter, and then the rest. JavaScript names those that follow a rest in a last object."""
    rest: list[Any] = []
    if function.rest:
        given, rest = [], given
        if rest and isinstance(rest[-1], dict):
            *rest, named = rest
    placed = dict(zip(function.parameters, given, strict=False))
    bound = function.defaults | placed | named
    if len(given) > len(placed) or placed.keys() & named.keys() or bound.keys() != set(function.parameters):
        raise Fault(f"these are not its arguments; write {function.signature}")
    return [*(bound[name] for name in function.parameters), *rest]
