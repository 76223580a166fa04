"""`Context`: what the engine offers to a running node."""

from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from levada.data.items import Collector
from levada.data.work import current_work
from levada.expressions import Environment
from levada.node.notices import Notify
from levada.node.setting_types import Rate
from levada.node.tools import FlowTool

if TYPE_CHECKING:
    from levada.cluster import Cluster

T = TypeVar("T")
Level = Literal["debug", "info", "warning", "error"]


class Iteration(NamedTuple):
    output: Any
    error: dict[str, Any] | None
    ended_at: float


class Body(Protocol):
    """The steps under a step, each pass through which is journaled: one that has finished never runs again."""

    async def run(self, index: int, item: Any) -> Iteration: ...

    async def for_each(
        self, items: Sequence[Any], concurrency: int, take: Callable[[int, Any, Iteration], None]
    ) -> None:
        """`take` gets each index, item and iteration, in the order of the items. A table is streamed."""


class Child(NamedTuple):
    """A run for a step to start."""

    path: Path
    input: Any
    version: str | None = None
    is_awaited: bool = True
    timeout: float | None = None
    has_secrets: bool = True
    name: str = "child"
    """Tells apart the runs of a step that starts several. Each name has one run, over all attempts and resumes."""


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class Context(Environment):
    """A step's view of its run. It is also the environment in which the step's expressions are evaluated."""

    __slots__ = ()

    halted: bool
    """Another step has failed the run. A write may finish what is in flight, but should start no more."""

    @property
    def folder(self) -> Path:
        """The flow's folder."""
        raise NotImplementedError

    @property
    def cluster(self) -> "Cluster | None":
        """Where heavy work goes, if the run has a cluster."""
        raise NotImplementedError

    async def send(self, function: Callable[..., Any], data: Any, *arguments: Any) -> Any:
        """With a `cluster`: `function(data, *arguments)` there, for which `on_crash` holds.

        `data` and the result may hold tables. Nothing else of the run travels.
        """
        raise NotImplementedError

    @property
    def key(self) -> str:
        """An idempotency key: the same over retries and resumes, and no other step's or iteration's."""
        raise NotImplementedError

    def log(self, message: str, level: Level = "info") -> None:
        """Add a line to the run's log."""
        raise NotImplementedError

    def wants(self, port: str) -> bool:
        """Whether anything reads this port. One that nothing reads need not be filled."""
        raise NotImplementedError

    @property
    def has_deadline(self) -> bool:
        """Whether a timeout may cut the step short: its own, a loop's or a run's. Python code then needs a worker."""
        raise NotImplementedError

    def checkpoint(self) -> None:
        """In a plain `def`: stop here if the step was cancelled or has timed out."""
        current_work().checkpoint()

    @property
    def notes(self) -> Mapping[str, Any]:
        """What this step has noted, in this attempt or an earlier one, before a crash too."""
        raise NotImplementedError

    def note(self, name: str, value: Any) -> None:
        """Journal a value, such as how far the work has come. It reaches the disk soon; `commit` waits for that."""
        raise NotImplementedError

    def spend(self, model: str, input_tokens: int, output_tokens: int) -> None:
        """Count one call of a model towards the run's `usage`."""
        raise NotImplementedError

    def progress(self, done: int, total: int) -> None:
        """Show how many of its rows the step has been through."""
        raise NotImplementedError

    async def commit(self) -> None:
        """Wait until the journal is on the disk."""
        raise NotImplementedError

    @property
    def kept(self) -> Any:
        """What this step kept in an earlier run, such as a cursor; None at first. See `Node.keeps_state`."""
        raise NotImplementedError

    def keep(self, value: Any) -> None:
        """Keep a value for the next run, if this one succeeds and no step that takes this one's rows fails.

        A table in it must have been spooled.
        """
        raise NotImplementedError

    def pass_over_failure(self) -> None:
        """Say that some of the input failed though the step goes on, so that no state moves past it."""
        raise NotImplementedError

    async def throttle(self, rate: Rate) -> None:
        """Wait for a turn, under a rate that all iterations and runs of this step share."""
        raise NotImplementedError

    async def resource(self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """Something that runs share, such as a pool of connections: opened once for `key`, closed with the engine."""
        raise NotImplementedError

    def conceal(self, text: str) -> None:
        """Treat text as a secret from here on, such as a token that a secret was traded for."""
        raise NotImplementedError

    def moment(self, name: str) -> datetime:
        """The time at which the step first called this with `name`, for a wait that begins later than `now()`."""
        raise NotImplementedError

    async def wait_until(self, moment: datetime) -> None:
        """Wait durably. Work the moment out from `now()`, which a resumed step sees unchanged."""
        raise NotImplementedError

    async def ask(
        self, question: str, until: datetime | None, notify: Notify | None = None, name: str = ""
    ) -> dict[str, Any] | None:
        """Wait durably for a person. Gives `{decision, by, at, comment}`, or None if the time ran out.

        `notify` is called when the question is on the disk, and not again once it has returned. A flow test omits it.
        A step that asks several things, one after another, gives each a `name`. It is answered as `STEP:NAME`.
        """
        raise NotImplementedError

    async def write(self, name: str, work: Callable[[], Awaitable[T]]) -> T | None:
        """Make one write, in a step that is otherwise none, and note its result. One that has finished never repeats.

        `on_crash` holds for it. The result is None if a person has resumed the run with `--assume-done`.
        """
        raise NotImplementedError

    def mocked(self, part: str, input: Any, writes: bool = False) -> dict[str, Any] | None:
        """`{"out": …}` if a flow test stands in for `STEP.PART`, something that this step is about to call."""
        raise NotImplementedError

    def flow_tool(self, path: Path) -> FlowTool:
        """A flow, described for a language model."""
        raise NotImplementedError

    async def body(self, keep_going: bool) -> Body:
        """The step's body. Unless `keep_going`, an iteration that fails raises."""
        raise NotImplementedError

    async def run_flow(self, child: Child) -> Any:
        """Give a child run's output; or `{run_id}`, if it is not awaited."""
        raise NotImplementedError

    async def respond(self, reply: Reply) -> bool:
        """Answer the request that started the run. False if nobody is waiting."""
        raise NotImplementedError

    def collector(self) -> Collector:
        """For a list of results that may outgrow memory."""
        raise NotImplementedError

    def block_on(self, work: Coroutine[Any, Any, T]) -> T:
        """In a plain `def`: wait for one of the async methods here."""
        raise NotImplementedError

    async def in_thread(self, function: Callable[[], T]) -> T:
        """In an `async def`: do blocking work, such as reading a table, off the event loop."""
        raise NotImplementedError

    def release_file(self, path: Path) -> None:
        """Call before changing a local file, off the event loop. The run's tables that scan it are spooled."""
        raise NotImplementedError
