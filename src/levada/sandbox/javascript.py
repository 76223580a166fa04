"""JavaScript in QuickJS, which has no files, network or environment. Each call has a runtime of its own."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import quickjs

from levada.data.values import MAX_NESTING
from levada.problems import Failure
from levada.sandbox import wire
from levada.sandbox.host import Host
from levada.sandbox.program import MEGABYTE, Program

STACK_SIZE = 4 * MEGABYTE
_RUNTIME_LINE = 1_000_000
"""QuickJS gives every source one name, so our frames are told from the user's by starting on this line."""
_FRAME = re.compile(r"^    at (?:.*<input>:(\d+):(\d+))?.*\n?", re.MULTILINE)
_FIND_ENTRY = """
;import * as $module from "<input>";
globalThis.$entry = $module.default ?? $module.run ?? (typeof run === "undefined" ? undefined : run);
"""
_OUT_OF_MEMORY = ("InternalError: out of memory", "null")
"""QuickJS throws null when it has no room left for an error."""


class JavaScript:
    def __init__(self, program: Program, source: str) -> None:
        if "\0" in source:
            raise program.failure("it holds a null character; write \\0")
        self._program = program
        self._source = source

    def call(self, inputs: Any, host: Host) -> Any:
        context = quickjs.Context()
        context.set_max_stack_size(STACK_SIZE)
        context.add_callable("$log", lambda text: host.log(json.loads(text)))
        context.add_callable("$call", partial(_call_utils, host))
        context.set("$nesting", MAX_NESTING)
        try:
            with _in_utc():
                state, outcome = self._settle(context, wire.encode(inputs))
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

    def _settle(self, context: Any, inputs: str) -> tuple[str, str]:
        start = context.eval_bytecode(_runtime())
        limit = self._program.memory_limit_mb * MEGABYTE
        context.set_memory_limit(limit)
        ask = start(context.module(self._source + _FIND_ENTRY), inputs)
        while context.execute_pending_job():
            pass
        # Room to describe an error, though the code holds all of its own memory.
        context.set_memory_limit(limit + MEGABYTE)
        return ask("state"), ask("outcome")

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
def _runtime() -> bytes:
    source = Path(__file__).with_name("runtime.js").read_text()
    return bytes(quickjs.Context().compile("\n" * _RUNTIME_LINE + source))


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
