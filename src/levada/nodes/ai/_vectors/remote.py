"""Calls to a store whose client is asynchronous, from the thread of a step."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

from levada.data.work import current_work
from levada.node import Context, Failure

T = TypeVar("T")

_CODES = {401: "auth", 403: "auth", 404: "not_found", 408: "timeout", 413: "limit_exceeded", 429: "rate_limited"}
_LONGEST_SHOWN = 500
_GLANCE = 0.05


class Remote(NamedTuple):
    context: Context
    name: str
    timeout: float
    explain: Callable[[Exception, str], Failure | None]
    """Gives the failure for an error of the client and the store's name."""

    def call(self, work: Awaitable[T]) -> T:
        """The timeout and cancellation end the request, and also the retries that the client makes unasked."""
        try:
            return self.context.block_on(self._watched(work, current_work().checkpoint))
        except TimeoutError:
            advice = 'check its address, or raise "timeout"'
            raise Failure(f"{self.name} did not answer in {self.timeout:g} s; {advice}", "timeout") from None
        except Exception as error:
            raise self.explain(error, self.name) or error from None

    async def _watched(self, work: Awaitable[T], checkpoint: Callable[[], None]) -> T:
        task = asyncio.ensure_future(asyncio.wait_for(work, self.timeout))
        try:
            while not task.done():
                checkpoint()
                await asyncio.wait([task], timeout=_GLANCE)
            return task.result()
        finally:
            task.cancel()


def refusal(name: str, status: int, reason: str, retry_after: float | None = None) -> Failure:
    """For an HTTP status."""
    code = _CODES.get(status, "upstream_error")
    message = f"{name} answered {status}: {reason[:_LONGEST_SHOWN]}"
    advice = '; check the key in "api_key_ref", and what it may do' if code == "auth" else ""
    return Failure(message + advice, code, retryable=status >= 500 or status in (408, 429), retry_after=retry_after)
