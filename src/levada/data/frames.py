"""Rows as a pandas DataFrame and back, with no value changed."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from levada.data.arrow import check_names
from levada.data.cells import as_records, to_values
from levada.data.records import to_arrow
from levada.data.table import Table
from levada.data.values import Record
from levada.problems import Failure

Rows = list[Record] | Table

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype(), pa.date32(): pd.ArrowDtype(pa.date32())}
_UNNAMED = "value"


def to_frame(rows: Rows) -> Any:
    if isinstance(rows, list):
        columns, arrow = to_arrow(rows)
        names = [column.name for column in columns]
    else:
        arrow = rows.batches().read_all()
        names = arrow.column_names
    series = dict(zip(names, map(_series, arrow.columns), strict=True))
    return pd.DataFrame(series, index=pd.RangeIndex(len(rows) if not names else arrow.num_rows), copy=False)


def _series(array: Any) -> Any:
    kind = array.type
    if kind in _NULLABLE or kind in (pa.float64(), pa.string()) or pa.types.is_temporal(kind):
        return array.to_pandas(types_mapper=_NULLABLE.get).copy()
    return pd.Series([value for chunk in array.chunks for value in to_values(chunk)], dtype=object)


def from_result(result: Any, given: object) -> Rows:
    """What users' code gave, as rows: a list if it was given one, else a table."""
    frame = _as_frame(result)
    names = [_name(label) for label in frame.columns]
    series = [frame.iloc[:, at] for at in range(len(names))]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        if index.name is not None or not (index.empty or pd.api.types.is_integer_dtype(index)):
            name = "index" if index.name is None else _name(index.name)
            while name in names:
                name += "_index"
            names, series = [name, *names], [index, *series]
    check_names(names)
    arrays = list(map(_array, names, series))
    if isinstance(given, list):
        return as_records(names, [each if isinstance(each, list) else to_values(each) for each in arrays])
    return _table(names, arrays, given)


def _table(names: list[str], arrays: list[Any], given: object) -> Table:
    metadata = {column.name: column.metadata for column in given.columns} if isinstance(given, Table) else {}
    arrays = [_typed(name, each) if isinstance(each, list) else each for name, each in zip(names, arrays, strict=True)]
    fields = [pa.field(name, each.type, metadata=metadata.get(name)) for name, each in zip(names, arrays, strict=True)]
    return Table.from_arrow(pa.table(arrays, schema=pa.schema(fields)))


def _typed(name: str, values: list[Any]) -> Any:
    return to_arrow([{name: value} for value in values])[1].column(0) if values else pa.nulls(0)


def _as_frame(result: Any) -> Any:
    if isinstance(result, pd.DataFrame):
        return result
    if isinstance(result, pd.Series | pd.Index):
        series = result if isinstance(result, pd.Series) else pd.Series(result)
        return series.to_frame(_UNNAMED if series.name is None else series.name)
    if result is None:
        raise Failure("the expression gave None, as a method does with inplace=True; end it with a line with df alone")
    value = cell_value(result, "the result")
    items = value if isinstance(value, list) else [value]
    return pd.DataFrame([item if isinstance(item, dict) else {_UNNAMED: item} for item in items], dtype=object)


def _name(label: Any) -> str:
    return "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _array(name: str, series: Any) -> Any:
    """A column as Arrow or, where pandas holds Python's objects, as a list of values."""
    held_as_objects = pd.CategoricalDtype | pd.PeriodDtype | pd.IntervalDtype | pd.SparseDtype
    if series.dtype == object or series.dtype.kind == "c" or isinstance(series.dtype, held_as_objects):
        place = f'the column "{name}"'
        return [cell_value(cell, place) for cell in series.astype(object)]
    array = pa.array(series, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def cell_value(cell: Any, place: str) -> Any:
    if isinstance(cell, dict):
        return {_name(key): cell_value(part, place) for key, part in cell.items()}
    if isinstance(cell, list | tuple | np.ndarray | pd.api.extensions.ExtensionArray):
        return [cell_value(part, place) for part in cell]
    if not pd.api.types.is_scalar(cell) or isinstance(cell, complex):
        raise Failure(f"{place} holds a Python {type(cell).__name__}, which is not a value; total or convert it")
    if pd.isna(cell):
        return None
    if isinstance(cell, pd.Period | pd.Interval | pd.DateOffset):
        return str(cell)
    if isinstance(cell, pd.Timestamp | np.datetime64) or pd.api.types.infer_dtype([cell]).startswith("timedelta"):
        return to_values(pa.array(pd.Series([cell])))[0]
    return cell.item() if isinstance(cell, np.generic) else cell
