"""JavaScript in QuickJS, which has no files, network or environment. Calls share state only within a `Realm`."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import quickjs

from levada.data.values import MAX_NESTING
from levada.problems import Failure
from levada.sandbox import wire
from levada.sandbox.host import Host
from levada.sandbox.program import MEGABYTE, Program

STACK_SIZE = 4 * MEGABYTE
_RUNTIME = Path(__file__).with_name("runtime.js")
_RUNTIME_LINE = 1_000_000
"""QuickJS gives every source one name, so our frames are told from the user's by starting on this line."""
_FRAME = re.compile(r"^    at (?:.*<input>:(\d+):(\d+))?.*\n?", re.MULTILINE)
_FIND_ENTRY = """
;import * as $module from "<input>";
globalThis.$entry = $module.default ?? $module.run ?? (typeof run === "undefined" ? undefined : run);
"""
_OUT_OF_MEMORY = ("InternalError: out of memory", "null")
"""QuickJS throws null when it has no room left for an error."""


class Realm:
    """One runtime with a module in it, whose state lasts from call to call."""

    def __init__(self, source: str, host: Host, memory_limit_mb: int, preludes: Sequence[Path]) -> None:
        self._source = source
        self._limit = memory_limit_mb * MEGABYTE
        self._context = context = quickjs.Context()
        context.set_max_stack_size(STACK_SIZE)
        context.add_callable("$log", lambda text: host.log(json.loads(text)))
        context.add_callable("$call", partial(_call_utils, host))
        context.set("$nesting", MAX_NESTING)
        self._start = context.eval_bytecode(_compiled(_RUNTIME))
        for prelude in preludes:
            context.eval_bytecode(_compiled(prelude))

    @cached_property
    def _module(self) -> Any:
        return self._context.module(self._source)

    def settle(self, inputs: str) -> tuple[str, str]:
        """Call the module's entry, and tell how that ended and with what."""
        with _in_utc():
            self._context.set_memory_limit(self._limit)
            ask = self._start(self._module, inputs)
            self._run_jobs()
            ask("dropped")
            self._run_jobs()
            # Room to describe an error, though the code holds all of its own memory.
            self._context.set_memory_limit(self._limit + MEGABYTE)
            return ask("state"), ask("outcome")

    def _run_jobs(self) -> None:
        while self._context.execute_pending_job():
            pass


class JavaScript:
    def __init__(self, program: Program, source: str) -> None:
        if "\0" in source:
            raise program.failure("it holds a null character; write \\0")
        self._program = program
        self._source = source

    def call(self, inputs: Any, host: Host) -> Any:
        return self.call_in(self.realm(host), inputs)

    def realm(self, host: Host, find_entry: str = _FIND_ENTRY, preludes: Sequence[Path] = ()) -> Realm:
        """`find_entry` follows the source and sets `$entry`. The preludes are scripts of ours that run before it."""
        return Realm(self._source + find_entry, host, self._program.memory_limit_mb, preludes)

    def call_in(self, realm: Realm, inputs: Any) -> Any:
        try:
            state, outcome = realm.settle(wire.encode(inputs))
        except quickjs.JSException as error:
            raise self._failure(str(error)) from None
        if state == "pending":
            raise self._program.failure("it waits for a promise that nothing can settle")
        try:
            if state == "threw":
                raise self._failure(json.loads(outcome))
            self._program.check_output(len(outcome))
            return wire.decode(outcome)
        except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
            raise self._program.failure("its result cannot be read, as it has changed a built-in object") from None

    def _failure(self, trace: str) -> Failure:
        places = [(int(line), int(column)) for line, column in _FRAME.findall(trace) if line]
        line = next((self._written_line(*place) for place in places if 0 < place[0] < _RUNTIME_LINE), None)
        message = _FRAME.sub("", trace).strip()
        if message in _OUT_OF_MEMORY:
            return self._program.out_of_memory(line)
        return self._program.failure(message, line)

    def _written_line(self, line: int, column: int) -> int | None:
        """The line of the step's code from which this place in the source came."""
        return line


@cache
def _compiled(script: Path) -> bytes:
    return bytes(quickjs.Context().compile("\n" * _RUNTIME_LINE + script.read_text()))


def _call_utils(host: Host, name: str, arguments: str) -> str:
    try:
        return wire.encode([None, host.call(name, wire.decode(arguments), {})])
    except ValueError as error:
        return wire.encode([str(error)])


@contextmanager
def _in_utc() -> Iterator[None]:
    """`Date` takes its local time from the process, which other steps share."""
    zone = os.environ.get("TZ")
    os.environ["TZ"] = "UTC0"
    time.tzset()
    try:
        yield
    finally:
        if zone is None:
            del os.environ["TZ"]
        else:
            os.environ["TZ"] = zone
        time.tzset()
