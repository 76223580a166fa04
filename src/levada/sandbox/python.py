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
from levada.problems import Failure
from levada.sandbox.host import Host
from levada.sandbox.program import MEGABYTE, Program

# The result is checked inside, since Monty would hand over a function or a cycle as the text that shows it.
# This goes before the user's code, and its defaults keep the built-in names that the code may take for its own.
_CHECK = """
def _levada_data(value, holders, type=type, id=id, isinstance=isinstance, dict=dict, list=list, set=set):
    def refuse(reason):
        steps = [f"[{key!r}]" for key in [*holders.values()][:8]]
        raise TypeError(f"result{''.join(steps)} {reason}")

    if type(value).__name__ in _levada_kinds:
        return value
    is_object = isinstance(value, dict)
    if not is_object and not isinstance(value, (list, tuple, set, frozenset)):
        refuse(f"is of the type {type(value).__name__}, which is not data")
    if id(value) in holders:
        refuse("holds itself")
    if len(holders) == _levada_nesting:
        refuse(f"is nested more than {_levada_nesting} deep")
    copy = dict(value) if is_object else list(value)
    for key, part in value.items() if is_object else enumerate(value):
        if is_object and type(key).__name__ != "str":
            holders.pop(id(value), None)
            refuse(f"has the key {key!r}, which is not text")
        if type(part).__name__ not in _levada_kinds:
            holders[id(value)] = key
            copy[key] = _levada_data(part, holders)
    holders.pop(id(value), None)
    return copy

_levada_kinds = {"str", "int", "float", "bool", "NoneType", "bytes", "Decimal", "datetime", "date", "time"}
"""
_PRELUDE = f"{_CHECK}_levada_nesting = {MAX_NESTING}\n"
_ARGUMENTS = ("_levada_inputs", "_levada_utils")
_ZONE = "zone "
"""Monty has only fixed offsets, so a zone's name travels as the name of one, after this."""


class Python:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._source = _source(program)

    def call(self, inputs: Any, host: Host) -> Any:
        limits = monty.ResourceLimits(max_memory=self._program.memory_limit_mb * MEGABYTE, max_suspensions=sys.maxsize)
        arguments = dict(zip(_ARGUMENTS, (_with_times(inputs, _fixed), _Utils(host)), strict=True))
        try:
            with _pool().checkout(limits=limits, os_policy={"sleep_system_max": float("inf")}) as session:
                result = session.feed_run(self._source, inputs=arguments, print_callback=lambda _, text: host.log(text))
        except monty.MontyError as error:
            raise self._failure(error) from None
        self._program.check_output(size_of(result))
        return _with_times(result, _zoned)

    def _failure(self, error: monty.MontyError) -> Failure:
        frames = error.traceback() if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError) else []
        last = self._program.code.count("\n") + 1
        lines = (frame.line - _PRELUDE.count("\n") for frame in reversed(frames))
        line = next((line for line in lines if 0 < line <= last), None)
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


def _source(program: Program) -> str:
    try:
        statements = ast.parse(program.code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", error)
        raise program.failure(f"SyntaxError: {reason}", getattr(error, "lineno", None)) from None
    lines = program.code.split("\n")
    for statement in statements:
        # Such an import must come first, and changes nothing: Monty never evaluates an annotation.
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            lines[statement.lineno - 1] = lines[statement.lineno - 1].replace(ast.unparse(statement), "pass")
    return _PRELUDE + "\n".join([*lines, "", f"_levada_data({_call_of_run(program, statements)}, {{}})"])


def _call_of_run(program: Program, statements: list[ast.stmt]) -> str:
    """With as many arguments as `run` takes."""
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
