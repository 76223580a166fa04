"""Types for settings, beyond Python's own."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from msgspec import Meta

from levada.data.values import as_text, parse_number
from levada.expressions import Expression, Template


class Sees(NamedTuple):
    """Marks an expression that has names of its own, which the node gives it."""

    names: tuple[str, ...]


class TextForm(NamedTuple):
    """Marks a type that may also be written as text. `parse` gives None for text that is not of that form."""

    parse: Callable[[str], Any]
    expected: str


class Verbatim:
    """Marks text that holds code. It takes no templates, and never comes from data."""


class Filled(NamedTuple):
    """What a template gave."""

    value: Any
    trusted: bool
    """It comes from the flow's author alone, as a secret does, and not from the run's data."""


class Traced:
    """Marks a mapping or list in which what a template gives, at any depth, comes as `FromData`."""


class FromData(NamedTuple):
    """What a template gave, within a `Traced` setting, and the pieces that it is made of."""

    value: Any
    pieces: Sequence[str | Filled]


class Assembled:
    """Base for a setting in which written text and data must be told apart, so that data stays data."""

    __slots__ = ()

    language: ClassVar[str | None] = None
    """For a form to give it an editor of several lines, such as "sql"."""

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        """Put the pieces together. A `ValueError` goes on from the setting's name: "must not hold a line break"."""
        raise NotImplementedError


class Trusted(Assembled, str):
    """Text that the flow's author wrote or a secret holds, for a setting that decides where a login is sent."""

    __slots__ = ()

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        if any(isinstance(piece, Filled) and not piece.trusted for piece in pieces):
            raise ValueError("must not come from the run's data; write it in the flow, or keep it in a secret")
        text = "".join(piece if isinstance(piece, str) else as_text(piece.value) for piece in pieces)
        if not text.strip() or "\0" in text:
            raise ValueError("must not be empty or hold a null character")
        return cls(cls.checked(text))

    @classmethod
    def checked(cls, text: str) -> str:
        """For a subclass, to tidy the text or raise `ValueError`."""
        return text


class GuardedExpression(Expression):
    """An expression that is null where it names something missing, as inside `default`. A dead edge skips no step."""

    __slots__ = ()

    def __init__(self, source: str) -> None:
        # By itself first, so that a fault is placed in what was written.
        super().__init__(source)
        super().__init__(f"default(({source}\n), null)")
        self.source = source

    def __reduce__(self) -> tuple[type[Expression], tuple[str]]:
        return GuardedExpression, (self.source,)


class FilePath(Assembled):
    """A local path, from the flow's folder. Data in it cannot leave the folder written before it."""

    __slots__ = ("_text", "path", "pattern")

    def __init__(self, text: str, folder: Path = Path(), pattern: str | None = None) -> None:
        self._text = text
        self.path = (folder / text).absolute()
        self.pattern = os.path.join(glob.escape(os.fspath(folder.absolute())), pattern or text)
        """The same as a glob, in which only written characters are wildcards."""

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        text = pattern = ""
        fence = None
        for piece in pieces:
            if isinstance(piece, str):
                part = piece if text else os.path.expanduser(piece)
                pattern += part
            else:
                part = as_text(piece.value)
                pattern += glob.escape(part)
                if not piece.trusted and fence is None:
                    fence = os.path.dirname(text)
            text += part
        if not text or "\0" in text:
            raise ValueError("must not be empty or hold a null character")
        if fence is not None and not Path(os.path.normpath(folder / text)).is_relative_to(
            os.path.normpath(folder / fence)
        ):
            where = f'the folder "{fence}"' if fence else "the flow's folder"
            raise ValueError(f'must stay within {where}, but the run\'s data made it "{text}"')
        return cls(text, folder, pattern)

    def __str__(self) -> str:
        return self._text


_DURATION = re.compile(r"([0-9]*\.?[0-9]+)\s*(ms|s|m|h|d|w)\s*")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PERIODS = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}


def parse_duration(text: str) -> float | None:
    """Seconds, from `90`, `250ms`, `2h` or `1h30m`."""
    if (number := parse_number(text)) is not None:
        return float(number)
    if not text.strip() or _DURATION.sub("", text).strip():
        return None
    return sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION.findall(text))


def parse_rate(text: str) -> float | None:
    """Calls a second, from `5/s`, `100/min` or `3/10s`."""
    count, _, period = text.partition("/")
    period = _PERIODS.get(period.strip(), period.strip())
    calls, seconds = parse_number(count), parse_duration(period if period[:1].isdigit() else f"1{period}")
    return float(calls) / seconds if calls and seconds else None


def _split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


PositiveInt = Annotated[int, Meta(gt=0)]
NonNegativeInt = Annotated[int, Meta(ge=0)]
Duration = Annotated[float, Meta(ge=0), TextForm(parse_duration, "a duration such as 250ms, 90s, 2h or 3d")]
Rate = Annotated[float, Meta(gt=0), TextForm(parse_rate, "a rate such as 5/s or 100/min")]
"""Calls a second."""
Code = Annotated[str, Verbatim()]
PythonCode = Annotated[Code, Meta(extra_json_schema={"x-language": "python"})]
NameList = Annotated[list[str], TextForm(_split_names, "a list of names, or names with commas between")]
RowExpression = Annotated[Expression, Sees(("record",))]
"""An expression that applies to each row, as `record`."""
RowTemplate = Annotated[Template, Sees(("record",))]
"""Text whose templates the node fills, and which may read a row as `record`."""
