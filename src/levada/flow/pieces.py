"""A YAML text as a tree of its pieces, each with the characters that it covers."""

import re
from collections import Counter
from typing import Any, Literal

import yaml

from levada.data.yaml import Document, Trail
from levada.flow.spelling import Style

_COLON = re.compile(r"[ \t]*:|")
_UP_TO_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*+")
_COMMENT_BELOW = re.compile(r"(?:\n[ \t]*(?=\n))*\n( *)#.*")


class Piece:
    """A value, with the key or the dash before it."""

    def __init__(self, text: str, document: Document, trail: Trail, value: Any) -> None:
        key, first, last = document.events(trail)
        self.trail = trail
        self.value = value
        self.parts: list[Piece] = []
        self.anchor: str | None = first.anchor
        """For an alias, the one that it names."""
        self.quote: str = getattr(first, "style", None) or ""
        self.is_merge = key is not None and key.value == "<<" and not key.style
        self.start: int = first.start_mark.index
        self.end: int = last.end_mark.index
        self.opening: int = key.start_mark.index if key else self.start
        """Where its key or its dash starts."""
        self.key_end: int = key.end_mark.index if key else self.start
        self.key_quote: str = (key and key.style) or ""
        self.marker_end = end_of(_COLON, text, self.key_end) if key else self.start
        self.kind: Literal["scalar", "alias", "brackets", "block"] = "scalar"
        if isinstance(first, yaml.AliasEvent):
            self.kind = "alias"
        elif isinstance(first, yaml.CollectionStartEvent) and not first.flow_style:
            self.kind = "block"
        # The pair in `[a: b]` is a mapping with no brackets, and is only ever replaced whole.
        elif isinstance(first, yaml.CollectionStartEvent) and last.start_mark.index < self.end:
            self.kind = "brackets"
        elif self.quote in ("|", ">"):
            written = text[self.start : self.end]
            keeps_blank_lines = "+" in written.split(maxsplit=1)[0]
            self.end = self.start + len(written.removesuffix("\n") if keeps_blank_lines else written.rstrip())
            self.end = line_end(text, self.end)


def pieces_of(text: str) -> Piece:
    """Raises `Malformed`."""
    document = Document(text)
    pieces: dict[Trail, Piece] = {}
    for trail in document.trails():
        parent = pieces[trail[:-1]] if trail else None
        pieces[trail] = piece = Piece(
            text, document, trail, _part(parent.value, trail[-1]) if parent else document.value
        )
        if parent:
            parent.parts.append(piece)
    for piece in reversed(pieces.values()):
        if piece.kind == "block":
            _measure_block(text, piece)
    return pieces[()]


def _part(value: Any, key: str | int) -> Any:
    """What is written under a merge has no place in the value."""
    return value.get(key) if isinstance(value, dict) else value[int(key)] if isinstance(value, list) else None


def _measure_block(text: str, block: Piece) -> None:
    position = block.start
    for part in block.parts:
        if isinstance(part.trail[-1], int):
            part.opening = end_of(_UP_TO_DASH, text, position)
            part.marker_end = part.opening + 1
        position = block.end = entry_end(text, part)


def entry_end(text: str, piece: Piece) -> int:
    """In a block, an entry has the rest of its last line, and the comments below that are indented further."""
    end, column = line_end(text, max(piece.end, piece.marker_end)), column_of(text, piece.opening)
    while (comment := _COMMENT_BELOW.match(text, end)) and len(comment[1]) > column:
        end = comment.end()
    return end


def style_of(text: str, root: Piece, is_json: bool) -> Style:
    """The indentation that most of the text has."""
    steps: dict[type, Counter[int]] = {dict: Counter(), list: Counter()}
    waiting = [root]
    for piece in waiting:
        waiting += piece.parts
        is_under_key = bool(piece.trail) and isinstance(piece.trail[-1], str)
        if piece.kind == "block" and is_under_key and type(piece.value) in steps:
            steps[type(piece.value)][column_of(text, piece.parts[0].opening) - column_of(text, piece.opening)] += 1
    indent = max(steps[dict], key=steps[dict].__getitem__, default=2)
    return Style(indent, max(steps[list], key=steps[list].__getitem__, default=indent), is_json)


def end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def column_of(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


def line_end(text: str, position: int) -> int:
    """The text ends with a line end. The parser puts the absent value of a last `? key` after that."""
    return text.index("\n", min(position, len(text) - 1))
