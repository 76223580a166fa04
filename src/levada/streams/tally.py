"""How many items a stage has handled, and how fast."""

import time

from levada.streams.classes import Extractor, Loader, StreamStep, Transformer


class Tally:
    """Safe to read from any thread."""

    def __init__(self, kind: type[StreamStep]) -> None:
        self.taken = self.given = 0
        self._keeps_count = kind in (Extractor, Transformer, Loader)
        self._started_at = time.perf_counter()
        self._seconds = 0.0

    def add(self, taken: int, given: int) -> None:
        self.taken += taken
        self.given += given
        self._seconds = time.perf_counter() - self._started_at

    def __str__(self) -> str:
        counts = f"{self.taken:,} items" if self._keeps_count else f"{self.taken:,} in, {self.given:,} out"
        rate = self.taken / self._seconds if self._seconds else 0
        return f"{counts}, {rate:,.{0 if rate >= 10 else 2}f}/s"
