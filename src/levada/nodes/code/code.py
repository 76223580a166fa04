import asyncio
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from msgspec import Meta

from levada.data.lazy import holds_lazy, loaded
from levada.node import Code, Context, Data, Duration, Example, Failure, Node
from levada.sandbox.program import FAILED, Language, Program, execute, prepare
from levada.workers import Worker, lease, lease_blocking

Megabytes = Annotated[int, Meta(ge=1, le=1_000_000)]

_prepared: WeakKeyDictionary[Worker, set[Language]] = WeakKeyDictionary()


class SandboxedCode(Node, type="code", effect="pure"):
    """Run JavaScript, TypeScript or Python in a sandbox: a fresh state, and no files, network or environment.

    `utils` has functions for dates, ids, hashes, base64 and grouping. What the code prints goes to the run's log.
    """

    code: Annotated[Code, Meta(extra_json_schema={"x-language-from": "language"})]
    """Defines `run(inputs, utils)` or exports a default function, which may be async."""
    language: Language = "javascript"
    """What the code is written in."""
    field_mappings: dict[str, Any] | None = None
    """What `inputs` is, in place of the step's input."""
    time_limit: Duration = 30
    """The longest that a call may take."""
    memory_limit_mb: Megabytes = 128
    """The most memory that a call may use, its inputs included."""
    output_limit_mb: Megabytes = 32
    """The largest result."""

    ports = {"out": "What the function returns."}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if not isinstance(config["code"], str):
            raise ValueError('needs "code" as text, since a function cannot enter the sandbox; use python_function')

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        return "it runs sandboxed code"

    async def run(self, context: Context, data: Data = None) -> Any:
        inputs = data if self.field_mappings is None else self.field_mappings
        program = Program(self.language, self.code, self.memory_limit_mb, self.output_limit_mb)
        if context.cluster:
            return await context.send(_on_cluster, inputs, program, context.now(), self.time_limit)
        if holds_lazy(inputs):
            inputs = await context.in_thread(partial(loaded, inputs))
        try:
            async with lease(context.log) as worker:
                if self.language not in (languages := _prepared.setdefault(worker, set())):
                    await worker.call(prepare, self.language)
                    languages.add(self.language)
                async with asyncio.timeout(self.time_limit):
                    return await worker.call(execute, program, inputs, context.now())
        except TimeoutError:
            raise _too_slow(self.time_limit) from None

    examples = [
        Example(
            {"code": "function run(order) { return order.lines.map((line) => line.sku).join('+') }"},
            given={"lines": [{"sku": "A1"}, {"sku": "B2"}]},
            out="A1+B2",
        ),
        Example(
            {
                "language": "python",
                "field_mappings": {"name": "{{ data.name }}"},
                "code": "def run(inputs, utils):\n    return utils.base64_encode(inputs['name'])",
            },
            given={"name": "Porto"},
            out="UG9ydG8=",
        ),
        Example({"code": "function run() { throw new Error('no stock') }"}, fails=FAILED),
    ]


def _on_cluster(inputs: Any, program: Program, now: datetime, time_limit: float) -> Any:
    """The sandbox gets a process of its own there too, so that the limit counts neither the trip nor the queue."""
    with lease_blocking(print) as worker:
        if program.language not in (languages := _prepared.setdefault(worker, set())):
            worker.submit(prepare, program.language)
            worker.result()
            languages.add(program.language)
        worker.submit(execute, program, loaded(inputs), now)
        try:
            return worker.result(time_limit)
        except TimeoutError:
            raise _too_slow(time_limit) from None


def _too_slow(time_limit: float) -> Failure:
    return Failure(f'the code ran for more than {time_limit:g} s; raise "time_limit"', "timeout")
