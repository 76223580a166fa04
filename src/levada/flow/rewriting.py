"""Make a flow's text say another document, changing as little of it as can be."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from levada.data.yaml import Document, Malformed
from levada.flow.load import json_as_yaml
from levada.flow.matching import match_items, match_keys, same, tidied
from levada.flow.pieces import Piece, column_of, entry_end, line_end, pieces_of, style_of
from levada.flow.spelling import Style, as_json
from levada.problems import Invalid

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_COMMENT = re.compile(r"[ \t]+#.*")
_MARGIN = re.compile(r"[ \t]*")
_KEPT = object()
"""In place of the new value of a merge."""

_Plan = list[tuple[str | int, Piece | None, Any]]
"""The entries to write: each one's key or position, what it was, and its value."""


def rewrite(text: str, document: dict[str, Any], renames: Mapping[str, str], is_json: bool = False) -> str:
    """`renames` has the new ids of steps by their old paths. Raises `Invalid` rather than give a wrong text."""
    read = json_as_yaml if is_json else str
    mark = "\ufeff" * text.startswith("\ufeff")
    lines = _LINE.findall(text.removeprefix(mark))
    plain = "".join(read(line.rstrip("\r\n")) + "\n" for line in lines)
    reason = "its YAML has a form that cannot be changed in place"
    try:
        root = pieces_of(plain)
        style = style_of(plain, root, is_json)
        # A comment that is indented far enough would become a part of a `|` text above it.
        for has_literals in (True, False):
            edited = _Editor(plain, style._replace(has_literals=has_literals), renames).whole(root, tidied(document))
            restored = _with_old_lines(edited, lines, plain)
            for result in [restored] if text.endswith(("\n", "\r")) else [restored.rstrip("\r\n"), restored]:
                with suppress(Malformed):
                    if not (again := Document(read(result))).duplicates and same(again.value, document):
                        return mark + result
        Document(style.document(document))
    except Malformed as error:
        reason = error.slip.message
    raise Invalid(f"the file was not saved: {reason}; make this change in a text editor")


def _with_old_lines(edited: str, lines: list[str], plain: str) -> str:
    """A line that has not changed gets its own end and escapes back, and another the end of the line in its place."""
    bare = [line.rstrip("\r\n") for line in lines]
    endings = [line[len(each) :] for line, each in zip(lines, bare, strict=True)]
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, line in enumerate(plain.split("\n")[:-1]):
        places[line].append(place)
    written, place = [], -1
    for line in edited.split("\n")[:-1]:
        found = places[line]
        place = found[min(bisect(found, place), len(found) - 1)] if found else min(place + 1, len(lines) - 1)
        written.append((bare[place] if found else line) + (endings[place] or endings[0] or "\n"))
    return "".join(written)


class _Editor:
    """Writes the text anew from top to bottom, copying all that still holds."""

    def __init__(self, text: str, style: Style, renames: Mapping[str, str]) -> None:
        self._text = text
        self._style = style
        self._renames = renames
        self._anchors: dict[str | None, Any] = {}
        """Those that have been written so far, with their new values."""

    def whole(self, root: Piece, document: dict[str, Any]) -> str:
        if root.kind == "block" and document:
            return self._block(root, document, 0, len(self._text))
        return self._text[: root.start] + self._inline(root, document, False) + self._text[root.end :]

    def _plan(self, piece: Piece, new: Any) -> _Plan:
        if isinstance(new, list):
            matches = match_items(piece.value, new).items()
            return [(at, None if was is None else piece.parts[was], new[at]) for at, was in matches]
        own = {str(part.trail[-1]): part for part in piece.parts if not part.is_merge}
        merge = next((part for part in piece.parts if part.is_merge), None)
        merged = self._merged(merge) if merge else None
        if merged is not None and merged.keys() <= new.keys():
            new = {
                key: part for key, part in new.items() if key in own or not (key in merged and same(merged[key], part))
            }
        else:
            merge = None
        keys = match_keys({key: part.value for key, part in own.items()}, new, piece.trail, self._renames)
        plan: _Plan = [(key, None if was is None else own[was], new[key]) for key, was in keys.items()]
        if merge:
            plan.insert(piece.parts.index(merge), ("<<", merge, _KEPT))
        return plan

    def _merged(self, merge: Piece) -> dict[str, Any] | None:
        """What a merge now brings. None unless it is of anchors that are still there."""
        merged: dict[str, Any] = {}
        for source in merge.parts or [merge]:
            if source.kind != "alias" or not isinstance(other := self._anchors.get(source.anchor), dict):
                return None
            merged = other | merged
        return merged

    def _holds(self, piece: Piece, new: Any) -> bool:
        if new is _KEPT:
            return True
        if piece.kind == "alias":
            return piece.anchor in self._anchors and same(self._anchors[piece.anchor], new)
        if holds := (piece.kind == "scalar" and same(piece.value, new)):
            self._keep_anchor(piece, new)
        return holds

    def _keep_anchor(self, piece: Piece, new: Any) -> None:
        if piece.anchor:
            self._anchors[piece.anchor] = new

    def _key(self, key: str | int, piece: Piece, in_brackets: bool) -> str:
        """With its colon; or the dash."""
        if isinstance(key, int) or key == piece.trail[-1]:
            return self._text[piece.opening : piece.marker_end]
        return self._style.inline(key, piece.key_quote, in_brackets) + self._text[piece.key_end : piece.marker_end]

    def _block(self, piece: Piece, new: Any, start: int, end: int) -> str:
        """The text from `start` to `end`, within which the block is."""
        text, first = self._text, piece.parts[0]
        margin = " " * (column := column_of(text, first.opening))
        head = text[start : first.opening]
        on_own_line = not text[first.opening - column : first.opening].strip()
        gaps = {first: ("", "")}
        # The comments at the top of a file are about all of it.
        if on_own_line and piece.trail:
            beside, _, below = head.removesuffix(margin).partition("\n")
            loose, above = _split_comments(below)
            head, gaps[first] = f"{beside}\n{loose}", ("", above)
        for before, part in pairwise(piece.parts):
            gaps[part] = _split_comments(text[entry_end(text, before) + 1 : part.opening - column])
        plan = self._plan(piece, new)
        left_over = _hand_on_gaps(gaps, {part for _, part, _ in plan})
        is_spaced = len(gaps) > 1 and all(loose for loose, _ in list(gaps.values())[1:])
        entries: list[str] = []
        for key, old, value in plan:
            loose, above = gaps[old] if old else ("", "")
            entry = self._entry(key, old, value) if old else self._style.entry(key, value, column)
            entries.append((loose or "\n" * is_spaced if entries or loose.strip() else "") + above + margin + entry)
        body = "\n".join([*entries, left_over.rstrip()] if left_over else entries)
        self._keep_anchor(piece, new)
        return head + (body if on_own_line and piece.trail else body.lstrip()) + text[piece.end : end]

    def _entry(self, key: str | int, piece: Piece, new: Any) -> str:
        text, start, end = self._text, piece.marker_end, entry_end(self._text, piece)
        marker = self._key(key, piece, False)
        if self._holds(piece, new):
            return marker + text[start:end]
        is_alike = type(new) is type(piece.value)
        if piece.kind == "block" and is_alike and new:
            return marker + self._block(piece, new, start, end)
        if piece.kind == "brackets" and is_alike and not self._outgrows_brackets(piece, new):
            return marker + text[start : piece.start] + self._inline(piece, new, False) + text[piece.end : end]
        style, column = self._style, column_of(text, piece.opening)
        if piece.quote in ("|", ">") and isinstance(new, str):
            return marker + self._block_text(piece, new, isinstance(key, int)) + text[piece.end : end]
        beside, below = style.after_marker(new, column, isinstance(key, int), piece.quote)
        if piece.kind != "block" and not below and piece.start < piece.end and piece.quote not in ("|", ">"):
            return marker + text[start : piece.start] + beside.lstrip() + text[piece.end : end]
        rest = line_end(text, max(piece.end, start))
        is_below = piece.kind == "block" or piece.quote in ("|", ">")
        comment = _COMMENT.search(text, start, min(line_end(text, start), self._first_of(piece))) if is_below else None
        note = comment[0] if comment else text[max(piece.end, start) : rest].rstrip()
        if note and below.startswith(" "):
            below = f"\n{' ' * (column + 1)}{below}"
        return marker + beside + note + below + text[rest:end]

    def _first_of(self, piece: Piece) -> int:
        return piece.parts[0].opening if piece.parts else piece.end

    def _block_text(self, piece: Piece, new: str, is_item: bool) -> str:
        """It keeps its indentation, so that only the lines that differ change."""
        text, column, style = self._text, column_of(self._text, piece.opening), self._style
        header_end = line_end(text, piece.start)
        if first_line := re.compile(r"\n( +)\S").search(text, header_end, piece.end):
            style = style._replace(indent=max(1, len(first_line[1]) - column))
        beside, below = style.after_marker(new, column, is_item, "|")
        comment = _COMMENT.search(text, piece.start, header_end)
        return beside + (comment[0] if comment else "") + below

    def _outgrows_brackets(self, piece: Piece, new: Any) -> bool:
        """What was empty is filled in block style, and new text of several lines needs that too."""
        if not piece.parts:
            return bool(new)
        has_comment = _COMMENT.search(self._text, piece.start, piece.end)
        return not has_comment and self._has_lines(new) and not self._has_lines(piece.value)

    def _has_lines(self, value: Any) -> bool:
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return self._style.is_literal(value) or any(map(self._has_lines, parts))

    def _inline(self, piece: Piece, new: Any, is_spread: bool) -> str:
        """A value in brackets, or one within them. `is_spread` if its siblings are on lines of their own."""
        text = self._text
        if self._holds(piece, new):
            return text[piece.start : piece.end]
        if piece.kind != "brackets" or type(new) is not type(piece.value) or (new and not piece.parts):
            return self._new_inline(new, piece, is_spread)
        if not piece.parts:
            self._keep_anchor(piece, new)
            return text[piece.start : piece.end]
        plan = self._plan(piece, new)
        if not plan:
            return self._style.inline(new)
        written = self._brackets(piece, plan)
        self._keep_anchor(piece, new)
        return written

    def _new_inline(self, value: Any, beside: Piece, is_spread: bool, keeps_quote: bool = True) -> str:
        if not (self._style.is_json and is_spread):
            return self._style.inline(value, beside.quote if keeps_quote else "", True)
        margin = _MARGIN.findall(self._text[beside.opening - column_of(self._text, beside.opening) : beside.opening])[0]
        unit = " " * max(1, len(margin) // len(beside.trail)) if "\t" not in margin else "\t"
        return re.sub(r"\n( *)", lambda found: f"\n{margin}{unit * len(found[1])}", as_json(value, 1))

    def _brackets(self, piece: Piece, plan: _Plan) -> str:
        text, parts = self._text, piece.parts
        opener, closer = text[piece.start : parts[0].opening], text[parts[-1].end : piece.end]
        after = {a: (b, text[a.end : b.opening]) for a, b in pairwise(parts)}
        usual = _split_note(after[parts[0]][1])[1] if after else opener if "\n" in opener else " "
        usual = usual[usual.rindex("\n") :] if "\n" in usual else usual
        new_line = usual if "\n" in usual else "\n" + " " * column_of(text, parts[0].opening)
        written = [opener]
        for position, (key, old, value) in enumerate(plan):
            written.append(self._pair(key, old, value, parts[0], "\n" in usual))
            successor, trailer = after.get(old, (None, closer)) if old else (None, "")
            note = _split_note(trailer)[0]
            if position + 1 < len(plan):
                is_as_it_was = successor is not None and successor is plan[position + 1][1]
                written.append(trailer if is_as_it_was else f",{note}{new_line if note else usual}")
            elif old is parts[-1]:
                written.append(closer)
            else:
                end = _split_note(closer)[1]
                written.append(note + (new_line if note and "\n" not in end else "") + end)
        return "".join(written)

    def _pair(self, key: str | int, old: Piece | None, value: Any, first: Piece, is_spread: bool) -> str:
        if old and (old.start < old.end or self._holds(old, value)):
            between = self._text[old.marker_end : old.start]
            return self._key(key, old, True) + between + self._inline(old, value, is_spread)
        written = self._new_inline(value, first, is_spread, keeps_quote=False)
        return written if isinstance(key, int) else f"{self._style.inline(key, '', True)}: {written}"


def _split_comments(lines: str) -> tuple[str, str]:
    """Whole lines before an entry: the loose ones, and the comments right above it, which are its own."""
    split = lines.split("\n")[:-1]
    while split and split[-1].lstrip().startswith("#"):
        split.pop()
    length = sum(len(line) + 1 for line in split)
    return lines[:length], lines[length:]


def _hand_on_gaps(gaps: dict[Piece, tuple[str, str]], kept: set[Piece | None]) -> str:
    """A loose comment, such as a heading, outlasts the entry below it. Gives those that no entry follows."""
    carried = ""
    for part, (loose, above) in gaps.items():
        if part in kept:
            gaps[part], carried = (carried + loose.lstrip("\n") if carried else loose, above), ""
        elif loose.strip():
            carried += loose
    return carried


def _split_note(trailer: str) -> tuple[str, str]:
    """What follows an entry in brackets, less its comma: up to the end of its last comment, and the rest."""
    trailer = re.sub(r"^((?:\s|#.*)*+),", r"\1", trailer)
    end = max((comment.end() for comment in re.finditer("#.*", trailer)), default=0)
    return trailer[:end], trailer[end:]
