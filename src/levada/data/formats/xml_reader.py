"""Read an XML document as a value, or the elements of one name as a table of any size."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from levada.data.formats.options import Counts, ReadOptions
from levada.data.formats.origins import counted
from levada.data.formats.xml_mapping import MAX_DEPTH, Content, Shape
from levada.data.formats.xml_parser import Parser
from levada.data.table import Table
from levada.data.values import Record
from levada.problems import Failure, suggest

MAX_VALUE_BYTES = 128 << 20
_REMEMBERED_NAMES = 1000


def read_xml(paths: Sequence[Path], options: ReadOptions, counts: Counts | None = None) -> Any:
    if options.as_table or options.record_element:
        return _table(paths, options, counts)
    if len(paths) > 1:
        message = f'{len(paths)} files match, but an XML value is one file; set "record_element" to join their rows'
        raise Failure(message, "invalid_config")
    shape = Shape(options.lists or ())
    ((name, value),) = (element for part in _Elements(paths[0], shape).parts() for element in part)
    return {name: shape.conform(value)}


def _table(paths: Sequence[Path], options: ReadOptions, counts: Counts | None) -> Table:
    shape = Shape(options.lists or ())
    shape.is_object = True
    first_findings = 0

    def records() -> Iterator[Record]:
        nonlocal first_findings
        for part in counted(paths, lambda path: _Records(path, shape, options.record_element).parts(), counts, len):
            first_findings = first_findings or shape.findings()
            yield from (shape.conform(value) or {} for _, value in part)

    table = Table.from_records(records())
    # A late element may show that the early ones are lists or objects too.
    return table if first_findings in (0, shape.findings()) else Table.from_records(records())


class _Elements:
    """The values of a file's wanted elements: here, the outermost."""

    _too_large = f'a document may be at most {MAX_VALUE_BYTES >> 20} MB; set "record_element" to read it as a table'

    def __init__(self, path: Path, shape: Shape) -> None:
        self._parser = Parser(path, self._start, self._text, self._end)
        self._shape = shape
        self._depth = 0
        self._open: list[tuple[Shape, dict[str, str], Content]] = []
        self._done: list[tuple[str, Any]] = []

    def parts(self) -> Iterator[list[tuple[str, Any]]]:
        start = 0
        for size in self._parser.feed():
            if self._done or not self._open:
                start = size
            if size - start > MAX_VALUE_BYTES:
                raise self._parser.failure(self._too_large, "limit_exceeded")
            if self._done:
                yield self._done
                self._done = []

    def _wants(self, name: str) -> bool:
        return True

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._parser.failure(f"elements may be nested at most {MAX_DEPTH} deep", "limit_exceeded")
        if self._open:
            parent = self._open[-1][0]
            self._open.append((parent.children.get(name) or parent.add_child(name), attributes, []))
        elif self._wants(name):
            self._open.append((self._shape, attributes, []))

    def _text(self, text: str) -> None:
        if self._open:
            self._open[-1][2].append(text)

    def _end(self, name: str) -> None:
        self._depth -= 1
        if self._open:
            shape, attributes, content = self._open.pop()
            is_plain = len(content) == 1 and not attributes and type(content[0]) is str
            value = content[0] if is_plain else shape.value(attributes, content)
            (self._open[-1][2] if self._open else self._done).append((name, value))


class _Records(_Elements):
    """Those of one name, at any depth; by default the children of the outermost, which must share their name."""

    _too_large = f'a row may be at most {MAX_VALUE_BYTES >> 20} MB; name a smaller element as "record_element"'

    def __init__(self, path: Path, shape: Shape, name: str | None) -> None:
        super().__init__(path, shape)
        self._path, self._name = path, name
        self._first_child: str | None = None
        self._passed: dict[str, None] = {}

    def parts(self) -> Iterator[list[tuple[str, Any]]]:
        found = False
        for part in super().parts():
            found = True
            yield part
        if self._name and self._passed and not found:
            raise Failure(f"{self._path} has no <{self._name}>; {suggest(self._name, self._passed, 'elements')}")

    def _wants(self, name: str) -> bool:
        if self._name:
            if self._name in (name, name.partition(":")[2]):
                return True
            if self._depth > 1 and len(self._passed) < _REMEMBERED_NAMES:
                self._passed[name] = None
            return False
        if self._depth == 1:
            return False
        self._first_child = self._first_child or name
        if name != self._first_child:
            message = f'both <{self._first_child}> and <{name}> could be the rows; set "record_element"'
            raise self._parser.failure(message, "invalid_config")
        return True
