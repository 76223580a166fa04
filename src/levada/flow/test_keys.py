"""The keys of a flow's `tests`. What they hold is data: a template in it is only text."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta

from levada.node import NonNegativeInt, Settings


class MockFailure(Settings):
    code: str = "upstream_error"
    message: str = "the test makes this step fail"
    output: Any = None
    """What the attempt had produced, such as a response."""
    retryable: bool | None = None
    """By default it is retried, unless the code is one that no step retries."""


class Turn(Settings):
    """What a mocked step does on one call."""

    one_of = ("out", "ports", "fail")

    out: Any = None
    ports: dict[str, Any] | None = None
    fail: MockFailure | None = None


class Answer(Settings):
    decision: Literal["approved", "rejected"]
    by: str | None = None
    comment: str | None = None


class ExpectedError(Settings):
    step: str | None = None
    code: str | None = None
    message: str | None = None
    """Text that the message contains."""


class ExpectedCalls(Settings):
    times: NonNegativeInt | None = None
    """How often it is called, over all attempts and items. By default, at least once."""
    input: Any = UNSET
    """The input of the last call."""
    config: dict[str, Any] = {}
    """Some of the last call's settings, with their templates filled."""


class Expectation(Settings):
    status: Literal["succeeded", "failed", "waiting", "invalid"] | None = None
    """By default `succeeded`, or `failed` if there is an `error`. `invalid` means that the input is refused."""
    output: Any = UNSET
    """The whole output, exactly."""
    error: ExpectedError | None = None
    steps: dict[str, Literal["succeeded", "failed", "skipped", "cancelled", "waiting", "pending"]] = {}
    """The status of some steps."""
    state: dict[str, Any] = {}
    """Some of the state after the run."""
    calls: dict[str, ExpectedCalls] = {}
    """What some steps are called with."""


class FlowTest(Settings):
    name: str | None = None
    input: Any = None
    mock: dict[str, Any] = {}
    """The output of each step that is not to run. A step within another is `outer.inner`."""
    ports: dict[str, dict[str, Any]] = {}
    """As `mock`, but what each port carries. The others are dead."""
    fail: dict[str, MockFailure] = {}
    """Steps that fail in place of running."""
    turns: dict[str, Annotated[list[Turn], Meta(min_length=1)]] = {}
    """As `mock`, with something else for each call. The last repeats."""
    answers: dict[str, Literal["approved", "rejected"] | Answer] = {}
    """What a person says at each approval. One without an answer times out, or leaves the run waiting."""
    state: dict[str, Any] = {}
    """The state before the run."""
    now: datetime | None = None
    """When the run starts; in UTC unless it has a zone."""
    secrets: dict[str, str] = {}
    """Any other secret gets a made-up value."""
    expect: Expectation | None = None
