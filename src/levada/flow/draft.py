"""A flow as Python wrote it: what a file would say, and the line that made each step."""

from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from hashlib import blake2b
from itertools import islice
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from levada.chaining import Line
from levada.data.yaml import Document, Span, Trail
from levada.flow.report import Place
from levada.problems import Problem

_PLAIN = str | bytes | int | float | Decimal | date | time | timedelta | PurePath | None
_DEEPEST_IN_OBJECT = 8
_WIDEST_IN_OBJECT = 100


class Lines(Document):
    def __init__(self, lines: dict[Trail, Line]) -> None:
        self._lines = lines

    def line_of(self, trail: Trail) -> Line:
        return self._lines.get(trail) or self.line_of(trail[:-1])

    def span(self, trail: Trail, of_key: bool = False) -> Span:
        number = self.line_of(trail).number - 1
        return Span(number, 0, number, 0)


class PlaceInPython(Place):
    def problem(self, message: str, hint: str | None = None, *, on_key: bool = False, piece: str | None = None) -> None:
        assert isinstance(self.document, Lines)
        file, line = self.document.line_of(self.trail)
        problem = Problem(message=f"{self.subject} {message}", hint=hint, step=self.step, file=file, line=line)
        self.report.problems.append(problem)


class Draft(NamedTuple):
    written: dict[str, Any]
    lines: Lines
    file: Path
    """Relative paths start at its folder."""
    source: str | None
    """The file's text, if importing the file may make the flow again."""
    mark: str
    """The `fingerprint` of what is written, from before any of it ran."""


def fingerprint(written: Any) -> str:
    """Equal, in any process, for parts of flows that say the same. A function counts by its code and its closure."""
    return blake2b(repr(_outline(written, 0, set())).encode(errors="replace"), digest_size=8).hexdigest()


def _outline(value: Any, depth: int, around: set[int]) -> Any:
    """`depth` counts from the outermost Python object. Below one, only so much is looked at."""
    if isinstance(value, _PLAIN):
        return value
    if depth > _DEEPEST_IN_OBJECT or id(value) in around:
        return ...
    around = around | {id(value)}
    if isinstance(value, set | frozenset):
        return sorted(repr(part) for part in value if isinstance(part, _PLAIN))
    if isinstance(value, dict | list | tuple):
        parts = value.items() if isinstance(value, dict) else value
        deeper = depth + (depth > 0 and not isinstance(value, dict))
        return [_outline(part, deeper, around) for part in islice(parts, _WIDEST_IN_OBJECT if depth else None)]
    return [_outline(part, depth + 1, around) for part in _parts(value)]


def _parts(value: Any) -> list[Any]:
    match value:
        case CodeType():
            return [value.co_code, *value.co_names, *value.co_varnames, *value.co_consts]
        case FunctionType():
            parts = [value.__qualname__, value.__code__, value.__defaults__, value.__kwdefaults__]
            for cell in value.__closure__ or ():
                with suppress(ValueError):
                    parts.append(cell.cell_contents)
            return parts
        case MethodType():
            return [value.__name__, value.__self__]
        case partial():
            return [value.func, value.args, value.keywords]
        case type():
            return [value.__qualname__, *(part.__code__ for part in vars(value).values() if type(part) is FunctionType)]
    # What an object holds of other objects, such as a connection, differs from one process to the next.
    held = getattr(value, "__dict__", {}).items()
    kept = [(name, part) for name, part in held if isinstance(part, _PLAIN | tuple | list | dict | FunctionType)]
    return [type(value), *kept]
