"""Write YAML that means the same under versions 1.1 and 1.2. libyaml lays it out; the choice of quotes is ours."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from levada.data.formats.options import WriteOptions
from levada.data.formats.rows import parts
from levada.data.lazy import Lazy
from levada.data.values import as_text
from levada.data.yaml import MAX_DEPTH
from levada.problems import Failure

_WORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_NOT_FINITE = {"nan": ".nan", "inf": ".inf", "-inf": "-.inf"}
_has_odd_break = re.compile("[\r\x85\u2028\u2029]").search
"""Only version 1.1 takes the last three for line breaks, so they must be escaped."""
_NO_FOLDING = 2**30


def write_yaml(data: Any, path: Path, options: WriteOptions) -> int:
    start, end = (
        [yaml.StreamStartEvent(), yaml.DocumentStartEvent()],
        [yaml.DocumentEndEvent(), yaml.StreamEndEvent()],
    )
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            events = chain(start, _events(data, 0), end)
            yaml.emit(events, file, Dumper=yaml.CSafeDumper, allow_unicode=True, width=_NO_FOLDING)
    except ValueError as error:
        raise Failure(f"the input cannot be written as YAML: {error}") from None
    return len(data) if isinstance(data, list | Lazy) else 1


def _events(value: Any, depth: int) -> Iterator[yaml.Event]:
    if depth > MAX_DEPTH:
        raise Failure(f"values are nested more than {MAX_DEPTH} deep, too deep for YAML", "limit_exceeded")
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True)
        for key, part in value.items():
            yield _text(as_text(key))
            yield from _events(part, depth + 1)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | Lazy):
        yield yaml.SequenceStartEvent(None, None, True)
        for item in chain.from_iterable(parts(value)):
            yield from _events(item, depth + 1)
        yield yaml.SequenceEndEvent()
    elif value is None or isinstance(value, int | float | Decimal):
        yield yaml.ScalarEvent(None, None, (True, False), _plain(value))
    else:
        yield _text(as_text(value))


def _plain(value: float | Decimal | None) -> str:
    if isinstance(value, float) or (isinstance(value, Decimal) and not value.is_finite()):
        text = repr(float(value))
        # To version 1.1 a number without a point is no float.
        return _NOT_FINITE.get(text, text if "." in text else text.replace("e", ".0e"))
    return "null" if value is None else as_text(value)


def _text(text: str) -> yaml.ScalarEvent:
    """What starts with a letter is no number or date in any version. libyaml adds the quotes that syntax needs."""
    if _has_odd_break(text):
        style = '"'
    elif "\n" in text:
        style = "|" if text[0].isalpha() else '"'
    else:
        style = "" if text[:1].isalpha() and text.lower() not in _WORDS else '"'
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)
