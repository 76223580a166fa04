from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta

from levada.node import Context, Data, Duration, Example, Failure, Node


class Wait(Node, type="wait", effect="pure", waits=True):
    """Pause for a while, or until some time, then pass the input on.

    The wait is durable and may be of any length: after a restart it still ends when it was to end.
    """

    one_of = ("delay_seconds", "amount", "until")

    delay_seconds: Duration = 0
    """Seconds, or a duration such as `90s` or `3d`."""
    amount: Annotated[float, Meta(ge=0)] = 0
    """So many of `unit`."""
    unit: Literal["milliseconds", "seconds", "minutes", "hours", "days", "weeks"] | None = None
    until: datetime = datetime.min
    """In UTC unless it has a zone. A time that has passed means no wait."""

    def __post_init__(self) -> None:
        if (self.amount and not self.unit) or (self.unit and (self.delay_seconds or self.until != datetime.min)):
            raise ValueError('takes "amount" and "unit" only together')

    async def run(self, context: Context, data: Data = None) -> Data:
        await context.wait_until(self._end(context.now()))
        return data

    def _end(self, start: datetime) -> datetime:
        if self.until != datetime.min:
            return self.until if self.until.tzinfo else self.until.replace(tzinfo=UTC)
        try:
            return start + timedelta(**{self.unit or "seconds": self.amount or self.delay_seconds})
        except OverflowError:
            raise Failure("the wait would end after the year 9999", "invalid_config") from None

    examples = [
        Example({"delay_seconds": 0.01}, given={"id": 7}, out={"id": 7}),
        Example(
            {"until": "{{ data.due }}"}, given={"due": "2020-01-01T09:00:00Z"}, out={"due": "2020-01-01T09:00:00Z"}
        ),
    ]
