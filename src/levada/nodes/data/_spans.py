"""Where to cut a text. Each cut looks at one chunk's worth of it, so the time is linear."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Strategy = Literal["fixed_size", "sentence", "paragraph", "recursive"]
Span = tuple[int, int]


class _Boundary(NamedTuple):
    """The place right after the last character of a unit of text."""

    first: re.Pattern[str]
    last: re.Pattern[str]


def _boundary(pattern: str) -> _Boundary:
    return _Boundary(re.compile(pattern), re.compile(f"(?s:.+)(?:{pattern})"))


_LINE_END = r"[^\S\n]*+\n"
_PARAGRAPH = _boundary(rf"(?<=\S)(?={_LINE_END}{_LINE_END})")
_LINE = _boundary(rf"(?<=\S)(?={_LINE_END})")
_SENTENCE = _boundary(
    rf"(?=\s)(?:(?<=[.!?…।؟])|(?<=[.!?][\"'”\u2019»)\]])|{_PARAGRAPH.first.pattern})|(?<=[。\uff01\uff1f])"
)
_WORD = _boundary(r"(?<=\S)(?=\s)")
_ANYWHERE = _boundary(r"(?<=\S)")
_PREFERRED = {
    "sentence": (_SENTENCE, _WORD, _ANYWHERE),
    "paragraph": (_PARAGRAPH, _SENTENCE, _WORD, _ANYWHERE),
    "recursive": (_PARAGRAPH, _LINE, _SENTENCE, _WORD, _ANYWHERE),
}
_VISIBLE = re.compile(r"\S|\Z")


def spans(text: str, strategy: Strategy, size: int, overlap: int) -> Iterator[Span]:
    """The start and end of each chunk. None is blank, and each starts and ends later than the one before."""
    return _fixed(text, size, overlap) if strategy == "fixed_size" else _at_boundaries(text, strategy, size, overlap)


def _fixed(text: str, size: int, overlap: int) -> Iterator[Span]:
    for start in range(0, max(len(text) - overlap, 1), size - overlap):
        if text[start : start + size].strip():
            yield start, min(start + size, len(text))


def _at_boundaries(text: str, strategy: Strategy, size: int, overlap: int) -> Iterator[Span]:
    stop = len(text.rstrip())
    start = new = _visible(text, 0)
    while new < stop:
        start, end, boundary = _cut(text, _PREFERRED[strategy], (start, new), size, stop)
        yield start, end
        new = _visible(text, end)
        unit = _WORD if strategy == "recursive" and boundary is not _ANYWHERE else boundary
        repeated = unit.first.search(text, max(end - overlap, start + 1), end)
        start = _visible(text, repeated.end()) if repeated else new


def _cut(
    text: str, boundaries: tuple[_Boundary, ...], starts: tuple[int, int], size: int, stop: int
) -> tuple[int, int, _Boundary]:
    """`starts` are the chunk's start with and without overlap. The overlap is given up to keep a unit whole."""
    new = starts[1]
    for boundary in boundaries:
        for start in starts:
            if stop - start <= size:
                return start, stop, boundary
            # The white space after the chunk's last character tells what ends there.
            if found := boundary.last.match(text, new, _visible(text, start + size)):
                return start, found.end(), boundary
    raise AssertionError("the last boundary is anywhere")


def _visible(text: str, position: int) -> int:
    """The first place from there on that is not white space."""
    found = _VISIBLE.search(text, position)
    return found.start() if found else len(text)
