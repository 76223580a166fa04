"""YAML 1.2 documents, with the place of every value.

libyaml does the parsing. Its own typing is that of YAML 1.1, where `NO` is false and `12:30` is 750, so ours is used.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from levada.data.values import parse_number
from levada.data.work import current_work

MAX_DEPTH = 100
MAX_REPEATED_VALUES = 1_000_000
"""The most values that aliases may add to a document."""

Trail = tuple[str | int, ...]
"""The keys and positions that lead to a value."""

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
}
_BASED = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+")
# YAML would read the postcode 00420 as 420.
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]+")
_NUMERIC = re.compile(r"[-+]?[0-9]*\.?[0-9]*([eE][-+]?[0-9]+)?")
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {None, "!", *(_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}


class Span(NamedTuple):
    """Lines and columns count from 0."""

    line: int
    column: int
    end_line: int
    end_column: int


class Slip(NamedTuple):
    message: str
    span: Span


class Malformed(Exception):
    def __init__(self, message: str, span: Span) -> None:
        super().__init__(message)
        self.slip = Slip(message, span)


class Document:
    """One parsed document. Keys are always text. Raises `Malformed`.

    With `is_data` the value is the list of all the text's documents, and no places are kept.
    """

    def __init__(self, text: str, is_data: bool = False) -> None:
        self._is_data = is_data
        self._work = current_work()
        self.duplicates: list[Slip] = []
        self._values: dict[Trail, Any] = {}
        self._keys: dict[Trail, Any] = {}
        self._ends: dict[Trail, Any] = {}
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        """Each one's value, how many values that holds, and how many levels."""
        self._count = self._repeated = self._deepest = 0
        try:
            self.value = self._documents(yaml.parse(text, Loader=yaml.CBaseLoader))
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            line, column = (mark.line, mark.column) if mark else (0, 0)
            if "".join(text.split("\n")[line : line + 1])[column : column + 1] == "\t":
                raise Malformed("YAML is indented with spaces, not tabs", Span(line, column, line, column)) from None
            raise Malformed(
                f"{error.problem} {error.context or ''}".strip(), Span(line, column, line, column)
            ) from None
        except yaml.reader.ReaderError as error:
            line = text.encode()[: error.position].count(b"\n")
            raise Malformed(error.reason, Span(line, 0, line, 0)) from None
        except UnicodeEncodeError as error:
            line = text.count("\n", 0, error.start)
            raise Malformed("the text holds half of a surrogate pair", Span(line, 0, line, 0)) from None

    def span(self, trail: Trail, of_key: bool = False) -> Span:
        """Where a value or its key is; for one that was not written there, the nearest that was."""
        event = (self._keys.get(trail) if of_key else None) or self._values.get(trail)
        if event is None:
            return self.span(trail[:-1], of_key=True) if trail else Span(0, 0, 0, 0)
        return _span(event)

    def events(self, trail: Trail) -> tuple[Any, Any, Any]:
        """The parser's events for a value that is written there: its key's or None, its first and its last."""
        first = self._values[trail]
        return self._keys.get(trail), first, self._ends.get(trail, first)

    def trails(self) -> list[Trail]:
        """Of all that is written, in its order. A merge has the key `<<`, and nothing is below an alias."""
        return list(self._values)

    def _documents(self, events: Iterator[Any]) -> Any:
        next(events)
        values: list[Any] = []
        while not isinstance(start := next(events), yaml.StreamEndEvent):
            if values and not self._is_data:
                raise Malformed("a second document starts here, and only one is expected", _span(start))
            self._anchors.clear()
            values.append(self._value(next(events), events, ()))
            next(events)
        return values if self._is_data else next(iter(values), None)

    def _value(self, event: Any, events: Iterator[Any], trail: Trail) -> Any:
        self._work.checkpoint()
        if not self._is_data:
            self._values[trail] = event
        if type(event) is yaml.AliasEvent:
            return self._alias(event, len(trail))
        if event.tag not in _PLAIN_TAGS:
            raise Malformed(f"the tag {event.tag} is not supported; put the value in quotes", _span(event))
        before, deepest_before = self._count, self._deepest
        self._deepest = 0
        self._reach(len(trail), event)
        self._count += 1
        if type(event) is yaml.ScalarEvent:
            value = _scalar(event)
        elif type(event) is yaml.MappingStartEvent:
            value = self._mapping(events, trail)
        else:
            value = []
            while type(item := next(events)) is not yaml.SequenceEndEvent:
                value.append(self._value(item, events, (*trail, len(value))))
            if not self._is_data:
                self._ends[trail] = item
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before, self._deepest - len(trail)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise Malformed(f"values are nested more than {MAX_DEPTH} deep", _span(event))
        self._deepest = max(self._deepest, depth)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise Malformed(f"no anchor &{event.anchor} comes before this alias", _span(event))
        value, size, levels = self._anchors[event.anchor]
        self._reach(depth + levels, event)
        self._count += size
        self._repeated += size
        if self._repeated > MAX_REPEATED_VALUES:
            raise Malformed(f"aliases repeat more than {MAX_REPEATED_VALUES:,} values", _span(event))
        return value

    def _mapping(self, events: Iterator[Any], trail: Trail) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        keys: dict[str, Any] = {}
        while type(key := next(events)) is not yaml.MappingEndEvent:
            if type(key) is not yaml.ScalarEvent:
                raise Malformed("a key must be text; a value that starts with {{ needs quotes round it", _span(key))
            place = (*trail, key.value)
            value = self._value(next(events), events, place)
            if not self._is_data:
                self._keys[place] = key
            if key.value == "<<" and not key.style:
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise Malformed("<< takes a mapping or a list of mappings", _span(key))
                    merged = other | merged
                continue
            if key.value in mapping:
                first = keys[key.value].start_mark.line + 1
                self.duplicates.append(Slip(f'the key "{key.value}" is already given on line {first}', _span(key)))
            keys[key.value] = key
            mapping[key.value] = value
        if not self._is_data:
            self._ends[trail] = key
        return merged | mapping


def is_text_when_bare(text: str) -> bool:
    """Whether it would not be taken for a number, a boolean or null."""
    return text not in _WORDS and not _BASED.fullmatch(text) and not _NUMERIC.fullmatch(text)


def _scalar(event: Any) -> Any:
    text: str = event.value
    if event.tag in ("!", _TAG + "str") or (event.style and not event.tag):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or _LEADING_ZERO.fullmatch(text):
        return text
    try:
        number = parse_number(str(int(text, 0)) if _BASED.fullmatch(text) else text)
    except ValueError:
        raise Malformed("the number has too many digits", _span(event)) from None
    return text if number is None else number


def _span(event: Any) -> Span:
    return Span(event.start_mark.line, event.start_mark.column, event.end_mark.line, event.end_mark.column)
