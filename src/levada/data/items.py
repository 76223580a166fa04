"""Long lists of values, kept on disk in chunks."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from levada.data import codec
from levada.data.disk import sync
from levada.data.lazy import MAX_LOADED_ITEMS, Lazy
from levada.data.mirror import fetched
from levada.data.work import Work, current_work
from levada.problems import Failure

CHUNK_ITEMS = 1000
CHUNK_BYTES = 4 << 20
MOST_ITEMS_IN_MEMORY = 10_000
MOST_BYTES_IN_MEMORY = 16 << 20


class Chunk(NamedTuple):
    end: int
    """How many items it and those before it hold."""
    data: bytes | list[int]
    """The offset and size in the file; or, for what must not lie on the disk unencrypted, the bytes."""


class Items(Lazy):
    def __init__(self, path: Path, chunks: list[Chunk], step: str | None = None) -> None:
        self.path = path
        self.chunks = chunks
        self.step = step
        self._last: tuple[int, list[Any]] = -1, []

    def _read(self, position: int) -> list[Any]:
        current_work().checkpoint()
        known, items = self._last
        if known != position:
            data = self.chunks[position].data
            if not isinstance(data, bytes):
                with fetched(self.path), open(self.path, "rb") as file:
                    data = os.pread(file.fileno(), data[1], data[0])
            self._last = _, items = position, codec.decode(data)
        return items

    def load(self) -> list[Any]:
        if len(self) > MAX_LOADED_ITEMS:
            message = f'step "{self.step}" gave {len(self):,} items, and one value holds at most {MAX_LOADED_ITEMS:,}'
            raise Failure(f"{message}; pass them on as rows, with from", "limit_exceeded")
        return list(self)

    def __len__(self) -> int:
        return self.chunks[-1].end

    def __getitem__(self, index: Any) -> Any:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[each] for each in at]
        position = bisect_right(self.chunks, at, key=lambda chunk: chunk.end)
        return self._read(position)[at - self.chunks[position].end]

    def __iter__(self) -> Iterator[Any]:
        for position in range(len(self.chunks)):
            yield from self._read(position)

    def __repr__(self) -> str:
        return f"<{len(self):,} items>"


class Collector:
    """Gathers a list of any length in flat memory."""

    def __init__(self, work: Work, is_private: Callable[[bytes], object]) -> None:
        self._work = work
        self._is_private = is_private
        self._items: list[Any] = []
        self._size = 0
        self._chunks: list[Chunk] = []
        self._path: Path | None = None

    def append(self, item: Any, size: int = 0) -> None:
        """Where items may be large, `size` is about how many bytes this one has."""
        self._items.append(item)
        self._size += size
        if self._path:
            is_full = len(self._items) >= CHUNK_ITEMS or self._size >= CHUNK_BYTES
        else:
            is_full = len(self._items) >= MOST_ITEMS_IN_MEMORY or self._size >= MOST_BYTES_IN_MEMORY
        if is_full:
            self._spill()

    def _spill(self) -> Path:
        self._path = self._path or self._work.new_file(".items")
        data = codec.encode(self._items)
        end = len(self._items) + (self._chunks[-1].end if self._chunks else 0)
        with open(self._path, "ab") as file:
            self._chunks.append(Chunk(end, data if self._is_private(data) else [file.tell(), file.write(data)]))
        self._items, self._size = [], 0
        return self._path

    @property
    def is_short(self) -> bool:
        return self._path is None

    def finish(self) -> list[Any] | Items:
        """Blocks unless `is_short`."""
        if self.is_short:
            return self._items
        path = self._spill()
        sync(path)
        sync(path.parent)
        return Items(path, self._chunks, self._work.step)
