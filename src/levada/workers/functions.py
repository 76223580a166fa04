"""Calling a user's function: each parameter gets what it asks for, in the form that its annotation names."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn, get_args

from levada.data.lazy import Lazy
from levada.data.values import kind_of
from levada.problems import Failure, require
from levada.workers.results import as_result, as_value
from levada.workers.user_code import UserCode

_ALIASES = {"pd": "pandas", "pl": "polars", "pa": "pyarrow"}
_FORMS = {
    "levada.Table",
    "pandas.DataFrame",
    "polars.DataFrame",
    "polars.LazyFrame",
    "pyarrow.RecordBatchReader",
    "pyarrow.Table",
}
_CONTEXT = "levada.Context"


def call(data: Any, code: UserCode, extras: Mapping[str, Any], context: object = None) -> Any:
    """The function's result; for an async function, an awaitable of what is then to go through `as_result`.

    `extras` are further arguments, each for a parameter that has its name or has no default.
    """
    function = code.load()
    if not callable(function):
        raise Failure(f"the code must be a function, not {kind_of(function)}", "invalid_config")
    result = function(*_arguments(function, data, extras, context))
    return result if inspect.isawaitable(result) else as_result(result, data)


def call_and_wait(data: Any, code: UserCode, extras: Mapping[str, Any]) -> Any:
    """In a worker, where no event loop is running."""
    result = call(data, code, extras)
    return as_result(waiter()(result), data) if inspect.isawaitable(result) else result


def takes_context(function: Any) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    return any(_CONTEXT in _named(parameter.annotation, function) for parameter in parameters)


@cache
def waiter() -> Callable[[Awaitable[Any]], Any]:
    """One loop for all calls, as a client that the code keeps between them is bound to it."""
    import asyncio

    return asyncio.new_event_loop().run_until_complete


def _arguments(function: Any, data: Any, extras: Mapping[str, Any], context: object) -> list[Any]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions do not say.
        return [as_value(data)]
    arguments: list[Any] = []
    waiting, has_data = list(extras.items()), False
    for parameter in parameters:
        if parameter.kind > parameter.VAR_POSITIONAL:
            break
        named = _named(parameter.annotation, function)
        if _CONTEXT in named:
            arguments.append(context or _refuse_context())
        elif not has_data:
            has_data = True
            form = next((name for name in named if name in _FORMS), None)
            is_absent = data is None and "builtins.NoneType" in named
            arguments.append(_in_form(data, form) if form and not is_absent else _as_own_value(data))
        elif waiting and (parameter.default is parameter.empty or parameter.name == waiting[0][0]):
            arguments.append(waiting.pop(0)[1])
        else:
            break
    return arguments


def _refuse_context() -> NoReturn:
    raise Failure(
        "the function asks for a Context, which only the main process has; a timeout or run_in_main_process: false"
        " sends it to a worker, so remove that or the parameter",
        "invalid_config",
    )


def _named(annotation: Any, function: Any) -> list[str]:
    """The classes that an annotation allows, each as `library.Name`."""
    if isinstance(annotation, str):
        with suppress(Exception):
            annotation = eval(annotation, getattr(inspect.unwrap(function), "__globals__", {}))
    if isinstance(annotation, str):
        # The library is imported for type checkers only.
        return [f"{_ALIASES.get(owner, owner)}.{name}" for owner, name in re.findall(r"^(\w+)\.(\w+)", annotation)]
    members = get_args(annotation) if "Union" in type(annotation).__name__ else [annotation]
    return [f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in members if isinstance(each, type)]


def _as_own_value(data: Any) -> Any:
    from levada.data.table import Table

    return data.load() if isinstance(data, Table) else as_value(data)


def _in_form(data: Any, form: str) -> Any:
    from levada.data.table import Table

    rows = [data] if isinstance(data, dict) else data
    if not isinstance(rows, Table) and not (isinstance(rows, list | Lazy) and all(type(row) is dict for row in rows)):
        raise Failure(f"the function takes a {form}, so its input must be a list of objects, one object or a table")
    if form == "pandas.DataFrame":
        require("pandas", "pandas")
        from levada.data.frames import to_frame

        return to_frame(rows if isinstance(rows, list | Table) else Table.from_records(rows))
    table = rows if isinstance(rows, Table) else Table.from_records(rows)
    if form == "levada.Table":
        return table
    if form == "pyarrow.RecordBatchReader":
        return table.batches()
    arrow = table.batches().read_all()
    if form == "pyarrow.Table":
        return arrow
    require("polars", "polars")
    import polars

    frame = polars.DataFrame(arrow)
    return frame.lazy() if form == "polars.LazyFrame" else frame
