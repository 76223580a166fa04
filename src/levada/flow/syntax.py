"""The keys of a flow file. They are read as settings are, so one declaration gives the check and the schema."""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import UNSET, Meta, field

from levada.flow.test_keys import FlowTest
from levada.flow.triggers import Trigger
from levada.node import Duration, Expression, PositiveInt, Settings
from levada.node.groups import group_of
from levada.node.reading import BAD, Reading

S = TypeVar("S", bound=Settings)


class Retry(Settings):
    attempts: PositiveInt = 3
    """How many in all, the first included."""
    delay: Duration = 1
    """The pause after the first attempt. Each pause has up to a fifth added at random."""
    backoff: Annotated[float, Meta(ge=1)] = 2
    """Each pause is this many times the one before."""
    max_delay: Duration | None = None
    """The longest pause: 30 s, or `delay` if that is longer."""
    timeout: Duration | None = None
    """A deadline for each attempt."""


class StepKeys(Settings):
    type: str = ""
    """The node."""
    config: dict[str, Any] | None = None
    """The node's settings."""
    source: str | list[str] | dict[str, str] | None = field(default=None, name="from")
    """What feeds the input: `step`, `step.port`, `trigger` or a template; a mapping or a list for several inputs."""
    after: str | list[str] = []
    """Edges that carry no data."""
    when: Expression | None = None
    """The step is skipped unless this holds."""
    label: str | None = None
    """A caption. It means nothing to the run."""
    retry: Retry | None = None
    timeout: Duration | None = None
    """One deadline over all attempts and pauses."""
    on_error: Literal["fail", "continue"] = "fail"
    """With `continue`, a failure makes `out` null and the run goes on."""
    on_crash: Literal["repeat", "fail"] = "repeat"
    """What becomes of a write that was in flight when the process died."""
    local: bool = False
    """Keep the step, and a loop's body, off the cluster."""
    steps: dict[str, Any] | None = None
    """The body of a loop."""
    output: Any = UNSET
    """The body's result for each item."""


class StateKeys(Settings):
    initial: Any = None
    """The value until a run has succeeded."""
    next: Any
    """The value after this run, usually a template. Null keeps the old one."""


class OnFailure(Settings):
    steps: dict[str, Any]


class FlowKeys(Settings):
    name: str | None = None
    """By default, the file's name."""
    description: str | None = None
    packages: list[str] = []
    """Node packages, each a zip or a folder. Installed ones need no naming."""
    input: dict[str, Any] | None = None
    """The JSON Schema of `trigger`. Its defaults are filled in."""
    triggers: list[Trigger] = []
    """What makes `levada serve` start a run."""
    concurrency: PositiveInt | None = None
    """The most runs at once. The rest queue."""
    timeout: Duration | None = None
    """A deadline for each run."""
    state: dict[str, StateKeys] = {}
    """Values kept between runs."""
    steps: dict[str, Any] | None = None
    output: Any = None
    """The run's result: any value, with templates."""
    on_failure: OnFailure | None = None
    """Steps that run when the run fails, with the error as `trigger`."""
    tests: list[FlowTest] = []
    """What `levada test` runs."""


def read_keys(kind: type[S], given: dict[str, Any], reading: Reading) -> S:
    """Read the keys that are right and note the faults of the rest, so that checking can go on."""
    values = group_of(kind).read_fields(given, (), reading)
    return kind(**{name: value for name, value in values.items() if value is not BAD})
