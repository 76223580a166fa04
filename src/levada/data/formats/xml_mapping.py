"""The mapping between elements and values, and the shape that keeps it the same throughout a document."""

from collections.abc import Collection
from itertools import groupby
from typing import Any

ATTRIBUTE = "@"
TEXT = "#text"
MIXED = "#mixed"
MAX_DEPTH = 90
"""An element may take a list and an object, and the value must still fit in JSON."""
_SPACE = " \t\r\n"

Content = list[Any]
"""What an element holds, in order: text, and the name and value of each child."""


class Shape:
    """What is known of all the elements at one path. If one is a list's item or an object, they all are."""

    def __init__(self, lists: Collection[str]) -> None:
        self._lists = lists
        self.repeats = False
        self.is_object = False
        self.children: dict[str, Shape] = {}

    def add_child(self, name: str) -> "Shape":
        child = self.children[name] = Shape(self._lists)
        child.repeats = name in self._lists or name.partition(":")[2] in self._lists
        return child

    def value(self, attributes: dict[str, str], content: Content) -> Any:
        """An element by itself, before it is made to `conform` with the others."""
        found: dict[str, Any] = {ATTRIBUTE + name: text for name, text in attributes.items()} if attributes else {}
        children = [part for part in content if type(part) is tuple]
        if not children:
            if not attributes:
                return "".join(content) or None
            if content:
                found[TEXT] = "".join(content)
        elif "".join([part for part in content if type(part) is str]).strip(_SPACE):
            found[MIXED] = _in_order(content)
        else:
            self._gather(children, found)
        self.is_object = True
        return found

    def _gather(self, children: Content, found: dict[str, Any]) -> None:
        for name, value in children:
            if name not in found:
                found[name] = value
            elif type(found[name]) is list:
                found[name].append(value)
            else:
                found[name] = [found[name], value]
                self.children[name].repeats = True

    def conform(self, value: Any) -> Any:
        """One element's value, changed in place to have this shape."""
        if type(value) is not dict:
            return {TEXT: value} if value and self.is_object else value
        for name, held in value.items():
            if (child := self.children.get(name)) is None:
                continue
            if child.repeats:
                value[name] = list(map(child.conform, held if type(held) is list else [held]))
            elif child.is_object:
                value[name] = child.conform(held)
        return value

    def findings(self) -> int:
        """Grows whenever `conform` starts to give something else."""
        return self.repeats + self.is_object + sum(child.findings() for child in self.children.values())


def _in_order(content: Content) -> list[Any]:
    items: list[Any] = []
    for kind, run in groupby(content, type):
        parts = list(run)
        items.extend(["".join(parts)] if kind is str else ({name: value} for name, value in parts))
    return items
