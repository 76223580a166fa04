"""A plan's scans of many files, with the row-wise steps and the aggregate after them, computed on a cluster.

Only SQL travels. It is built here, with the types that hold over all the files, so a wrong guess or a step's failure
comes back as the error that a local query would have met.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data import database
from levada.data.artifacts import fetch
from levada.data.clustered import ClusterWork
from levada.data.columns import Column, Scan, Select, quote_path
from levada.data.definition import Builder, select_sql
from levada.data.feeds import Feed
from levada.data.part import Faulted, Part, Unseen, Version, compute, has_rows
from levada.data.plan import Gathered, Plan, with_sql
from levada.data.source import Source
from levada.data.spool import Spool
from levada.data.work import current_work

if TYPE_CHECKING:
    from levada.data.table import Table

MIN_FILES = 4
MIN_BYTES = 32 * 10**6
"""Fewer or smaller files are read sooner than they are handed out."""
PART_BYTES = 16 * 10**6
"""Files smaller than this share a task."""
MAX_PARTS = 500

_UNSEEN = (
    "reads the files here, not on the cluster: a worker does not see {} as this machine does; "
    "put the files on a disk that all share, at the same path"
)
_UNUSED = "error('a column was left out')"
"""Stands for a column that nothing reads. DuckDB drops it; were it read after all, null would be a wrong result."""


@contextmanager
def spread(plan: Plan) -> Iterator[None]:
    """Within the block the plan's SQL reads the cluster's results, which are removed after it."""
    with ExitStack() as after:
        after.callback(plan.gathered.clear)
        plan.check_files()
        for chain in _chains(plan):
            if (cluster := chain[0].cluster) and (gathered := _gather(cluster, plan, chain, after)):
                plan.gathered[chain[-1]] = gathered
        yield


def _gather(cluster: ClusterWork, plan: Plan, chain: "list[Table]", after: ExitStack) -> Gathered | None:
    """Have the last table of a chain computed, if that is worth it and the workers see the files."""
    source, last = chain[0], chain[-1]
    scan, select = _scan_of(plan, source), plan.definitions[last].select
    if not (scan and (scan.parses or len(chain) > 1) and (stretches := _stretches(scan.paths))):
        return None
    wanted = sorted(plan.wanted()[last])
    parts = [_part(plan, chain, scan, stretch, number, wanted) for number, stretch in enumerate(stretches)]
    columns = _described(parts[0]) if select.mergeable else tuple(select.fields[at][0] for at in wanted)
    arguments = columns, "heavy" if select.heavy else "light", current_work().artifacts
    spools, cut_short = [], False
    with source.blamed(), _submitted(cluster, compute, parts, *arguments) as results:
        for result in results:
            if isinstance(result, Unseen):
                source.cluster = None
                cluster.log(_UNSEEN.format(result.path))
                return None
            if isinstance(result, Faulted):
                plan.check_files()
                raise result.kind(result.text)
            spools.append(fetch(result.exported).spool())
            after.callback(spools[-1].path.unlink, missing_ok=True)
            cut_short |= result.cut_short
    cluster.log(f"read {len(scan.paths):,} files on the cluster, in {len(parts):,} parts")
    builder = Builder(last.name)
    return Gathered(_reading(select, wanted, f"({_union(spools, builder)})"), builder, cut_short)


def with_rows(cluster: ClusterWork, paths: Sequence[Path], query: Callable[[slice], str]) -> list[slice]:
    """The stretches of the files, less those over which the cluster finds that the query gives no row."""
    if not (stretches := _stretches(paths)):
        return [slice(None)]
    parts = [Part(query(stretch), {}, _versions(paths[stretch])) for stretch in stretches]
    with _submitted(cluster, has_rows, parts) as results:
        return [stretch for stretch, result in zip(stretches, results, strict=True) if result is not False]


@contextmanager
def _submitted(
    cluster: ClusterWork, function: Callable[..., Any], parts: list[Part], *arguments: Any
) -> Iterator[Iterator[Any]]:
    """The result of each part, in order. Those that have not ended with the block are cancelled."""
    with ExitStack() as running:
        handles = []
        for part in parts:
            handles.append(cluster.submit(function, part, *arguments))
            running.callback(handles[-1].cancel)
        yield (handle.result() for handle in handles)


def _chains(plan: Plan) -> "list[list[Table]]":
    """The longest runs from a scan through row-wise tables, each ending where the rest of the query reads it."""
    chains: dict[Table, list[Table]] = {}
    read_here = {plan.root}
    for table, definition in plan.definitions.items():
        select, inputs = definition.select, definition.recipe.inputs
        before = chains.get(inputs[0]) if len(inputs) == 1 else None
        is_open = before and not plan.definitions[before[-1]].select.mergeable and not definition.arrows
        if select.scan and table.cluster:
            chains[table] = [table]
        elif before and is_open and (select.row_wise or select.mergeable) and table.cluster:
            chains[table] = [*before, table]
        else:
            read_here.update(inputs)
    return [chain for table, chain in chains.items() if table in read_here]


def _scan_of(plan: Plan, table: "Table") -> Scan | None:
    source = plan.definitions[table].recipe.build
    if isinstance(source, Source):
        return source.select(plan.checked().get(table, frozenset())).scan
    return plan.definitions[table].select.scan


def _stretches(paths: Sequence[Path]) -> list[slice]:
    """Neighbouring files that make a task each; none if the files are better read here."""
    sizes = [file.size for file in _versions(paths)] if len(paths) >= MIN_FILES else []
    if len(sizes) < len(paths) or sum(sizes) < MIN_BYTES:
        return []
    enough = max(PART_BYTES, sum(sizes) // MAX_PARTS)
    stretches, start, held = [], 0, 0
    for stop, size in enumerate(sizes, 1):
        held += size
        if held >= enough or stop == len(sizes):
            stretches.append(slice(start, stop))
            start, held = stop, 0
    return stretches if len(stretches) > 1 else []


def _versions(paths: Sequence[Path]) -> list[Version]:
    return [version for path in paths if (version := Version.of(path))]


def _part(plan: Plan, chain: "list[Table]", scan: Scan, stretch: slice, number: int, wanted: list[int]) -> Part:
    builder, last = Builder(chain[0].name), chain[-1]
    queries = {chain[0].name: select_sql(scan.select(builder, stretch))}
    queries |= {table.name: plan.definitions[table].sql for table in chain[1:]}
    if mergeable := plan.definitions[last].select.mergeable:
        del queries[last.name]
        rows = mergeable.partial(number)
    else:
        fields = ", ".join(f"c{position} AS c{at}" for at, position in enumerate(wanted))
        rows = f"SELECT {fields or 'true'} FROM {last.name}"
    return Part(f"{with_sql(queries)} {rows}", builder.arrows, _versions(scan.paths[stretch]))


def _described(part: Part) -> tuple[Column, ...]:
    with database.connect() as cursor:
        for name, rows in part.arrows.items():
            cursor.register(name, Feed(rows))
        found = cursor.execute(f"DESCRIBE {part.sql}").fetchall()
    return tuple(Column(name, "NULL" if kind == '"NULL"' else kind) for name, kind, *_ in found)


def _union(spools: list[Spool], builder: Builder) -> str:
    """The rows of all the spools, in order."""
    selects = [spool.select(builder) for spool in spools]
    if spools[0].key:
        return " UNION ALL ".join(map(select_sql, selects))
    files = ", ".join(quote_path(spool.path) for spool in spools)
    clauses = f"FROM read_parquet([{files}], hive_partitioning = false)"
    return select_sql(selects[0]._replace(clauses=clauses))


def _reading(select: Select, wanted: list[int], parts: str) -> str:
    """The SQL of a table, over the rows of its parts."""
    if select.mergeable:
        return select_sql(select._replace(clauses=select.mergeable.merged(parts)))
    places = {position: f"c{at}" for at, position in enumerate(wanted)}
    fields = [
        (column, places.get(position) or ("NULL" if column.type == "NULL" else f"{_UNUSED}::{column.type}"))
        for position, (column, _) in enumerate(select.fields)
    ]
    return select_sql(Select(fields, f"FROM {parts}"))
