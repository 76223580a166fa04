"""Fitting values to columns, chiefly where the client binds Python values a row at a time: MySQL and SQLite."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from levada.data.cells import to_values
from levada.data.values import describe
from levada.node import Failure

CODE = r"^\s*(\+\d|-?0\d)\d*(\.\d*)?\s*$"
"""Text such as 007 or +351912345678, which a column of numbers would take, less its first characters."""
CODE_ADVICE = 'it would lose its leading zero or plus; use a column of text, or "to_number" of data_normalizer'


class Target(NamedTuple):
    """How one column of a table takes values."""

    type: str
    """As it was declared."""
    fit: Callable[[Any], Any]
    """Gives what to bind for a value. Raises `ValueError` if the column would change it."""
    is_safe: Callable[[Any], bool]
    """Whether all of an Arrow array can do without `fit`."""
    holds_json: bool = False
    fit_all: Callable[[Any], Any] = lambda array: None
    """A quicker `fit`, from an Arrow array to another. None for a type that it cannot do."""


def columns_of(batch: pa.RecordBatch, targets: Mapping[str, Target], before: int) -> list[list[Any]]:
    """The values of each column. `before` counts the rows of earlier batches."""
    return [_column(batch[name], name, targets[name], before) for name in batch.schema.names]


def _column(array: Any, name: str, target: Target, before: int) -> list[Any]:
    if target.holds_json and isinstance(array.type, pa.JsonType):
        array = array.storage
    if (fitted := target.fit_all(array)) is not None:
        return to_values(fitted)
    values = to_values(array)
    if target.is_safe(array):
        return values
    for position, value in enumerate(values):
        try:
            values[position] = None if value is None else target.fit(value)
        except (ValueError, OverflowError) as error:
            where = f'row {before + position + 1:,} has {describe(value)} in "{name}"'
            column = f"a column of type {target.type}" if target.type else "the column"
            raise Failure(f"{where}, which {column} cannot keep: {error}") from None
    return values


def unless_code(value: Any) -> Any:
    if isinstance(value, str) and re.match(CODE, value):
        raise ValueError(CODE_ADVICE)
    return value


def is_text(array: Any) -> bool:
    return bool(array.type in (pa.string(), pa.large_string(), pa.string_view()))


def is_finite(array: Any) -> bool:
    """Of floats, none is NaN or infinite."""
    return pa.types.is_floating(array.type) and pc.all(pc.is_finite(array)).as_py() is not False


def cascade_refusal(table: str, child: str) -> Failure:
    reason = f'its foreign key would delete or change rows of "{child}" as well; use the mode "upsert"'
    return Failure(f'cannot replace the rows of "{table}": {reason}', "invalid_config")


def quote(*parts: str) -> str:
    """A name in backquotes. In double quotes MySQL would take it for text, as would SQLite if no column had it."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)
