"""Python in Monty, an interpreter with no files, network or environment. Each call has a session of its own."""

import ast
import sys
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import pydantic_monty as monty

from levada.data.values import MAX_NESTING
from levada.expressions.limits import size_of
from levada.nodes.code._sandbox.host import Host
from levada.nodes.code._sandbox.program import MEGABYTE, Program
from levada.problems import Failure

# The result is checked inside, since Monty would hand over a function or a cycle as the text that shows it.
_CALL = """
def _levada_refuse(path, reason):
    steps = [f"[{{key!r}}]" for key in path[:8]]
    raise TypeError(f"result{{''.join(steps)}} {{reason}}")

def _levada_data(value, path, holders):
    kind = type(value).__name__
    if kind in ("str", "int", "float", "bool", "NoneType", "bytes", "Decimal", "datetime", "date", "time"):
        return value
    if not isinstance(value, (dict, list, tuple, set, frozenset)):
        _levada_refuse(path, f"is of the type {{kind}}, which is not data")
    if id(value) in holders:
        _levada_refuse(path, "holds itself")
    if len(holders) == {nesting}:
        _levada_refuse(path, "is nested more than {nesting} deep")
    holders = [*holders, id(value)]
    if not isinstance(value, dict):
        return [_levada_data(part, [*path, at], holders) for at, part in enumerate(value)]
    for key in value:
        if not isinstance(key, str):
            _levada_refuse(path, f"has the key {{key!r}}, which is not text")
    return {{key: _levada_data(part, [*path, key], holders) for key, part in value.items()}}

_levada_data({call}, [], [])
"""
_ARGUMENTS = ("_levada_inputs", "_levada_utils")
_ZONE = "zone "
"""Monty has only fixed offsets, so a zone's name travels as the name of one, after this."""


class Python:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._source = program.code + _CALL.format(call=_call_of_run(program), nesting=MAX_NESTING)
        self._pool = _pool()

    def call(self, inputs: Any, host: Host) -> Any:
        limits = monty.ResourceLimits(max_memory=self._program.memory_limit_mb * MEGABYTE, max_suspensions=sys.maxsize)
        arguments = dict(zip(_ARGUMENTS, (_with_times(inputs, _fixed), _Utils(host)), strict=True))
        try:
            with self._pool.checkout(limits=limits, os_policy={"sleep_system_max": float("inf")}) as session:
                result = session.feed_run(self._source, inputs=arguments, print_callback=lambda _, text: host.log(text))
        except monty.MontyError as error:
            raise self._failure(error) from None
        self._program.check_output(size_of(result))
        return _with_times(result, _zoned)

    def _failure(self, error: monty.MontyError) -> Failure:
        frames = error.traceback() if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError) else []
        last = self._program.code.count("\n") + 1
        line = next((frame.line for frame in reversed(frames) if 0 < frame.line <= last), None)
        if isinstance(error.exception(), MemoryError):
            return self._program.out_of_memory(line)
        return self._program.failure(str(error), line)


class _Utils(monty.ClassInstance):
    """An object of which sandboxed code sees no attribute, and whose every method is a function of `utils`."""

    def call_method(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return _with_times(self.value.call(name, _with_times(args, _zoned), _with_times(kwargs, _zoned)), _fixed)


@cache
def _pool() -> monty.Monty:
    """Its one process is in the worker's process group, and ends with it."""
    return monty.Monty(max_processes=1).__enter__()


def _call_of_run(program: Program) -> str:
    """With as many arguments as `run` takes."""
    try:
        statements = ast.parse(program.code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", error)
        raise program.failure(f"SyntaxError: {reason}", getattr(error, "lineno", None)) from None
    for statement in reversed(statements):
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) and statement.name == "run":
            takes = statement.args
            arguments = ", ".join(_ARGUMENTS if takes.vararg else _ARGUMENTS[: len(takes.posonlyargs + takes.args)])
            return f"await run({arguments})" if isinstance(statement, ast.AsyncFunctionDef) else f"run({arguments})"
    raise program.failure("it must define run(inputs, utils)")


def _with_times(value: Any, change: Callable[[datetime], datetime]) -> Any:
    if isinstance(value, dict):
        return {key: _with_times(part, change) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_with_times(part, change) for part in value]
    return change(value) if isinstance(value, datetime) else value


def _fixed(moment: datetime) -> datetime:
    if not isinstance(moment.tzinfo, ZoneInfo):
        return moment
    return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta(), f"{_ZONE}{moment.tzinfo.key}"))


def _zoned(moment: datetime) -> datetime:
    name = moment.tzname() or ""
    return moment.astimezone(ZoneInfo(name.removeprefix(_ZONE))) if name.startswith(_ZONE) else moment
