"""The stages of a segment, written out as one Python loop, so that an item costs little more than its calls.

Only positions go into the text. Stage 2 calls `work2`, and gives `item2`, of which there have been `count2`.
"""

from collections.abc import Iterator, Mapping, Sequence
from types import CodeType
from typing import NamedTuple

from levada.streams.classes import Bulker, DeBulker, Extractor, Filter, Loader, Transformer
from levada.streams.stage import Stage


class Variables(NamedTuple):
    """Those that hold an item, and how many there have been."""

    item: str
    counter: str


class Line(NamedTuple):
    text: str
    at: int
    """The stage that answers for it."""
    given: Variables | None = None
    """The item that it works on."""


def _indented(lines: Iterator[Line]) -> Iterator[Line]:
    return (line._replace(text=f" {line.text}") for line in lines)


class Loop:
    """Defines `run(numbers, items, outlets, is_last)`, which gives its local variables.

    `numbers` is a list that counts from 1. It says how many items to take, and emptying it stops the loop.
    """

    def __init__(self, stages: Sequence[Stage], outlets: Mapping[str, str], keyed: Sequence[bool]) -> None:
        """`outlets` gives, for each list of items that leaves the segment, the path of the stage that fills it."""
        self._stages = stages
        self._outlets = list(outlets.values())
        self._keyed = keyed
        self.takes: dict[int, str] = {}
        """The variable that counts what each stage takes."""
        self.gives: dict[int, str] = {}
        self.bulkers = [at for at, stage in enumerate(stages) if stage.kind is Bulker]
        self.lines = [Line("def run(numbers, items, outlets, is_last):", 0), *_indented(self._body())]

    def compiled(self) -> CodeType:
        # Under this file's name, its frames are left out of what users are shown.
        return compile("\n".join(line.text for line in self.lines), __file__, "exec")

    def _body(self) -> Iterator[Line]:
        for at in self.bulkers:
            yield Line(f"global bulk{at}", at)
        yield Line(f"count = {' = '.join(f'count{at}' for at in range(len(self._stages)))} = 0", 0)
        yield Line("for count, item in zip(numbers, items):", 0)
        yield from _indented(self._stage(0, Variables("item", "count")))
        for at in self.bulkers:
            yield Line(f"if is_last and bulk{at}:", at)
            yield from _indented(self._bulk(at))
        yield Line("return locals()", 0)

    def _stage(self, at: int, given: Variables) -> Iterator[Line]:
        kind = self._stages[at].kind
        part = f"part_of({given.item}, key{at})" if self._keyed[at] else given.item
        call = f"work{at}({part})"
        self.takes[at] = given.counter
        if kind is Extractor:
            yield from self._give(at, given)
        elif kind is Transformer:
            yield Line(f"item{at} = {call}", at, given)
            yield from self._give(at, Variables(f"item{at}", given.counter))
        elif kind is Filter:
            is_kept = f"verdict is {given.item} or verdict is True or keeps(verdict)"
            yield Line(f"if (verdict := {call}) is not None and verdict is not False and ({is_kept}):", at, given)
            yield from _indented(self._count_and_give(at, given.item))
        elif kind is DeBulker:
            yield Line(f"for item{at} in members({call}):", at, given)
            yield Line(" if not numbers: raise Cancelled", at)
            yield from _indented(self._count_and_give(at, f"item{at}"))
        elif kind is Bulker:
            yield Line(f"bulk{at}.append({part})", at, given)
            yield Line(f"if len(bulk{at}) == size{at}:", at)
            yield from _indented(self._bulk(at))
        elif kind is Loader:
            yield Line(f"if (result := {call}) is not None: finished(result)", at, given)

    def _bulk(self, at: int) -> Iterator[Line]:
        yield Line(f"item{at}, bulk{at} = bulk{at}, []", at)
        yield from self._count_and_give(at, f"item{at}")

    def _count_and_give(self, at: int, item: str) -> Iterator[Line]:
        yield Line(f"count{at} += 1", at)
        yield from self._give(at, Variables(item, f"count{at}"))

    def _give(self, at: int, given: Variables) -> Iterator[Line]:
        """Every branch but the last gets a copy, made while the item is still as it was given."""
        self.gives[at] = given.counter
        path = self._stages[at].path
        outlets = [number for number, filler in enumerate(self._outlets) if filler == path]
        children = [child for child, stage in enumerate(self._stages) if stage.parent == path]
        if not outlets and not children:
            yield Line("pass", at)
        for branch, number in enumerate([*outlets, *children], 1):
            own = given
            if branch < len(outlets) + len(children):
                own = given._replace(item=f"copy{at}")
                yield Line(f"copy{at} = copied({given.item})", at, given)
            if branch <= len(outlets):
                # It waits there for the rest of its bucket, while the code may fill the same row anew.
                kept = f"{own.item}.copy() if type({own.item}) in (dict, list) else {own.item}"
                yield Line(f"outlets[{number}].append({kept})", at)
            else:
                yield from self._stage(number, own)
