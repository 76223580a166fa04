"""Rows `{path, content}`. They are no table, which is read thousands of rows at a time however large each is."""

from collections.abc import Iterable, Iterator
from itertools import chain

from levada.data import codec
from levada.data.disk import sync
from levada.data.items import Chunk, Items
from levada.data.values import Record
from levada.data.work import current_work

_CHUNK_BYTES = 2**20


def content_rows(contents: Iterable[tuple[str, str | bytes]]) -> list[Record] | Items:
    """A row for each name and content, of which only a few are in memory at a time."""
    groups, work = _by_size(contents), current_work()
    first = next(groups)
    if (second := next(groups, None)) is None:
        return first
    path, chunks, count = work.new_file(".items"), [], 0
    with path.open("wb") as file:
        for group in chain([first, second], groups):
            count += len(group)
            chunks.append(Chunk(count, [file.tell(), file.write(codec.encode(group))]))
    sync(path)
    sync(path.parent)
    return Items(path, chunks, work.step)


def _by_size(contents: Iterable[tuple[str, str | bytes]]) -> Iterator[list[Record]]:
    group: list[Record] = []
    size = 0
    for name, content in contents:
        current_work().checkpoint()
        if size >= _CHUNK_BYTES:
            yield group
            group, size = [], 0
        group.append({"path": name, "content": content})
        size += len(name) + len(content)
    yield group
