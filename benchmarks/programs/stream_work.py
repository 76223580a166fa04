"""The work of the stream races, the same for all: the methods, and what must come of them."""

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ITEMS = 1_000_000
HEAVY_ITEMS = 20_000
Item = dict[str, Any]
_TOTAL = Path("total")


class Extracting:
    count = ITEMS

    def extract(self) -> Iterator[Item]:
        for number in range(self.count):
            yield {"id": number, "name": "item", "price": number % 100}


class Transforming:
    def transform(self, item: Item) -> Item:
        return {"id": item["id"], "name": item["name"].upper(), "total": item["price"] * 3}


class Filtering:
    def filter(self, item: Item) -> Item | None:
        return item if item["id"] % 2 == 0 else None


class Loading:
    total = 0

    def load(self, item: Item) -> None:
        self.total += item["total"]

    def finalize(self) -> None:
        """In a file, as the loader may be in another process."""
        _TOTAL.write_text(str(self.total))


class Grinding:
    def transform(self, item: Item) -> Item:
        """The result of `Transforming`, after a fifth of a millisecond or so of arithmetic."""
        sum(number * number for number in range(5000))
        return Transforming().transform(item)


def expected(count: int) -> int:
    return sum(number % 100 * 3 for number in range(0, count, 2))


def timed(work: Callable[[], object]) -> None:
    _TOTAL.unlink(missing_ok=True)
    started = time.perf_counter()
    work()
    print(json.dumps({"seconds": time.perf_counter() - started, "output": int(_TOTAL.read_text())}))
