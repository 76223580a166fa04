"""A run's input, made the run's own."""

import asyncio
import sys
from typing import Any

from levada.data.table import Table
from levada.problems import Failure, Invalid

_COMMON = frozenset({str, int, float, bool, type(None)})

_Slot = tuple[Any, Any]
"""A container and a key in it."""


async def own_copy(input: Any) -> Any:
    """Lists and objects are copied and tables are spooled, so nothing that the caller does later reaches the run."""
    if type(input) in _COMMON:
        return input
    holder = [input]
    slots: list[_Slot] = []
    try:
        _copy_parts(holder, slots, {})
        if slots:
            await asyncio.to_thread(_spool, slots)
    except RecursionError:
        raise Invalid("the input does not fit: it is nested too deeply, or holds itself") from None
    except Failure as failure:
        raise Invalid(f"the input cannot be read: {failure.message}") from None
    return holder[0]


def _copy_parts(whole: Any, tables: list[_Slot], copies: dict[int, Any]) -> None:
    for key, part in whole.items() if type(whole) is dict else enumerate(whole):
        if (kind := type(part)) in _COMMON:
            continue
        if kind is tuple:
            whole[key] = list(part)
            _copy_parts(whole[key], tables, copies)
        elif kind is dict or kind is list:
            if (made := copies.get(id(part))) is None:
                _copy_parts(made := part.copy(), tables, copies)
                copies[id(part)] = made
            whole[key] = made
        elif hasattr(kind, "__arrow_c_stream__"):
            tables.append((whole, key))
        else:
            whole[key] = _as_value(part, key)


def _as_value(part: Any, key: Any) -> Any:
    from levada.workers.results import as_value

    return as_value(part, f"its {key!r}" if isinstance(key, str) else "its value")


def _spool(slots: list[_Slot]) -> None:
    for whole, key in slots:
        whole[key] = _as_table(whole[key])
        whole[key].spool()


def _as_table(source: Any) -> Table:
    import pyarrow as pa

    try:
        if (pandas := sys.modules.get("pandas")) and isinstance(source, pandas.DataFrame):
            # An unnamed index of integers only says where the rows once were.
            is_data = source.index.names != [None] or not pandas.api.types.is_integer_dtype(source.index)
            source = pa.Table.from_pandas(source.reset_index() if is_data else source, preserve_index=False)
        return Table.from_arrow(source)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise Failure(f"a {type(source).__name__} in it is no table that Arrow can hold: {error}") from None
