"""Working through many paid questions: several at once, in flat memory, and none paid for twice.

An answer is noted as it arrives, under its place in the current page. A page ends when its answers are enough to be
put in a file, which is noted in turn; the next page then takes over the places, so the notes do not grow.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from hashlib import blake2b
from itertools import count, islice
from typing import Annotated, Any, Generic, TypeVar

from msgspec import Meta, structs

from levada.data import codec
from levada.node import Context, Failure, Settings

Q = TypeVar("Q")

_LEAD = 8
"""How many times `concurrency` the work may run ahead of an answer that is slow to come."""
_NO_PART_OF_A_QUESTION = {
    "api_key_ref",
    "concurrency",
    "max_repairs",
    "max_tokens",
    "output_field",
    "rate_limit",
    "timeout",
}


class Each(Settings, mixin=True):
    concurrency: Annotated[int, Meta(ge=1, le=1000)] = 8
    """Most calls at once, given rows."""

    async def each(
        self,
        context: Context,
        questions: Iterable[Q],
        ask: Callable[[Q], Awaitable[Any]],
        take: Callable[[Q, Any], None],
        total: int,
        rows_in: Callable[[Q], int] = lambda _: 1,
    ) -> None:
        """`take` gets each question and what `ask` gave for it, in order. Both are values.

        `questions` is read in a thread. They stand for `total` rows, of which each has `rows_in`. An answer serves a
        later attempt or resume if its question, its position and the node's settings are the same.
        """
        settings = [str(value) for name, value in structs.asdict(self).items() if name not in _NO_PART_OF_A_QUESTION]
        salt = codec.encode(settings)
        marked = ((_mark(salt, position, question), question) for position, question in enumerate(questions))
        await _Round(context, self.concurrency, marked, ask, take, total, rows_in).run()


def _mark(salt: bytes, position: int, question: Any) -> bytes:
    return blake2b(salt + codec.encode([position, question]), digest_size=16).digest()


class _Round(Generic[Q]):
    def __init__(
        self,
        context: Context,
        concurrency: int,
        marked: Iterable[tuple[bytes, Q]],
        ask: Callable[[Q], Awaitable[Any]],
        take: Callable[[Q, Any], None],
        total: int,
        rows_in: Callable[[Q], int],
    ) -> None:
        self._context, self._concurrency, self._total = context, concurrency, total
        self._ask, self._take, self._rows_in = ask, take, rows_in
        self._unread = iter(marked)
        self._read: deque[tuple[bytes, Q]] = deque()
        self._open: deque[tuple[bytes, Q, asyncio.Task[Any]]] = deque()
        self._turns = asyncio.Semaphore(concurrency)
        self._rows_done = 0
        self._has_failed = False

    async def run(self) -> None:
        try:
            for number in count():
                if not await self._has_more():
                    return
                await self._run_page(f"page {number}")
        except Failure:
            # The calls in flight are paid for, so their answers are waited for and noted.
            self._has_failed = True
            await self._settled()
            raise
        finally:
            for _, _, task in self._open:
                task.cancel()
            await self._settled()

    async def _settled(self) -> None:
        await asyncio.gather(*(task for _, _, task in self._open), return_exceptions=True)

    async def _has_more(self) -> bool:
        if not self._read:
            self._read += await self._context.in_thread(lambda: list(islice(self._unread, self._concurrency * 2)))
        return bool(self._read)

    async def _run_page(self, name: str) -> None:
        context = self._context
        filed = context.notes.get(name)
        known: list[Any] = await context.in_thread(partial(list, filed)) if filed else []
        self._page = context.collector()
        for place in range(len(known)) if known else count():
            if not ((known or self._page.is_short) and await self._has_more()):
                break
            await self._start(f"answer {place}", known[place] if known else None)
            while self._open and (self._open[0][2].done() or len(self._open) >= self._concurrency * _LEAD):
                await self._take_next()
        while self._open:
            await self._take_next()
        if not self._page.is_short:
            context.note(name, await context.in_thread(self._page.finish))

    async def _start(self, place: str, filed: list[Any] | None) -> None:
        mark, question = self._read.popleft()
        earlier = [noted[1] for noted in (filed, self._context.notes.get(place)) if noted and noted[0] == mark]
        work = _given(earlier[0]) if earlier else self._pay(place, mark, question)
        self._open.append((mark, question, asyncio.create_task(work)))

    async def _pay(self, place: str, mark: bytes, question: Q) -> Any:
        async with self._turns:
            if self._has_failed or self._context.halted:
                raise Failure("was not asked, as the run had failed", "cancelled", retryable=False)
            try:
                answer = await self._ask(question)
            except Exception:
                self._has_failed = True
                raise
            self._context.note(place, [mark, answer])
            # The turn is held until the answer is on the disk, so a kill loses at most `concurrency` calls.
            await self._context.commit()
        return answer

    async def _take_next(self) -> None:
        mark, question, task = self._open[0]
        rows = self._rows_in(question)
        try:
            answer = await task
        except Failure as failure:
            raise _placed(failure, self._rows_done + 1, rows, self._total) from None
        self._open.popleft()
        self._take(question, answer)
        self._page.append([mark, answer], len(codec.encode(answer)))
        self._rows_done += rows
        self._context.progress(self._rows_done, self._total)


async def _given(answer: Any) -> Any:
    return answer


def _placed(failure: Failure, first: int, rows: int, total: int) -> Failure:
    if total > 1:
        place = f"row {first:,}" if rows == 1 else f"rows {first:,} to {first + rows - 1:,}"
        failure.message = f"{place} of {total:,}: {failure.message}"
        failure.args = (failure.message,)
    return failure
