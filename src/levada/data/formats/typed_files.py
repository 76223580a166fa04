"""Files that carry their own schema, read through pyarrow: one table, joined by column name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from levada.data.arrow import by_position, check_names, conformed, inbound, scannable
from levada.data.columns import Scan, Select
from levada.data.disk import Stamp
from levada.data.table import Builder, Table
from levada.problems import Failure

_GATHERED_BYTES = 2**20
_BATCH_OVERHEAD = 1024


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise Failure(f"{path} is not {what} file, or is damaged: {error}") from None


def scan_files(
    stamps: Sequence[Stamp], schemas: dict[Path, pa.Schema], batches: Callable[[Path], Iterable[pa.RecordBatch]]
) -> Table:
    schema = pa.schema(field.with_type(scannable(field.type)) for field in _joined(schemas))
    fields = inbound(schema)
    if not fields:
        return Table.from_records([])

    paths = list(schemas)

    def select(builder: Builder, part: slice = slice(None)) -> Select:
        rows = builder.arrow(partial(_scan, [path.absolute() for path in paths[part]], schema, batches))
        return Select(fields, f"FROM {rows}", scan=Scan(paths, select))

    return Table(select, files=stamps)


def _scan(
    paths: Sequence[Path], schema: pa.Schema, batches: Callable[[Path], Iterable[pa.RecordBatch]]
) -> pa.RecordBatchReader:
    def all_batches() -> Iterator[pa.RecordBatch]:
        for path in paths:
            for batch in batches(path):
                try:
                    yield conformed(batch, schema)
                except Failure as failure:
                    raise Failure(f"{path}: {failure.message}") from None

    return by_position(schema, _gathered(all_batches()))


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Small batches joined, as DuckDB sets memory aside for each."""
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.get_total_buffer_size() + _BATCH_OVERHEAD
        if size >= _GATHERED_BYTES:
            yield from pa.Table.from_batches(held).combine_chunks().to_batches()
            held, size = [], 0
    if held:
        yield from pa.Table.from_batches(held).combine_chunks().to_batches()


def _joined(schemas: dict[Path, pa.Schema]) -> list["pa.Field[Any]"]:
    joined: dict[str, pa.Field[Any]] = {}
    for path, schema in schemas.items():
        check_names(schema.names)
        for field in schema:
            known = joined.setdefault(field.name, field)
            common = known.type if known.type == field.type else _common(known.type, field.type)
            if common is None:
                types = f"{field.type} in {path}, but {known.type} in the files before it"
                raise Failure(f'the column "{field.name}" is {types}; read them in separate steps')
            joined[field.name] = known.with_type(common).with_nullable(True)
    return list(joined.values())


def _common(*kinds: Any) -> pa.DataType | None:
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    try:
        common = pa.unify_schemas([pa.schema({"": kind}) for kind in plain], promote_options="permissive").types[0]
    except pa.ArrowException:
        return None
    # Arrow would round decimals to floats, and make bytes of text.
    lost = any(str(common).count(word) < str(kind).count(word) for kind in plain for word in ("decimal", "string"))
    return None if lost else common
