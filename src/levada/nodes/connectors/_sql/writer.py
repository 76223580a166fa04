"""The base of every SQL writer.

Before it commits, a writer puts the transaction's receipt in the journal. An attempt that finds a receipt there asks
the database what became of it, and writes only if it did not land.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from levada.node import Context, Failure, NameList, Node, Record, Rows, require
from levada.nodes.connectors._sql.dialect import Database, Destination, Layout
from levada.nodes.connectors._sql.pool import connected
from levada.nodes.connectors._sql.settings import TableName
from levada.problems import suggest

if TYPE_CHECKING:
    import pyarrow as pa

_NOTE = "commit"


class SqlWriter(Node):
    """A member adds the settings that say where its database is, and `locate`."""

    table: TableName
    """`orders` or `sales.orders`, spelt as the database has it. It is made if it is absent."""
    mode: Literal["insert", "upsert", "replace"] = "insert"
    """`upsert` updates the rows whose key is there already. `replace` removes all rows first, and keeps the table."""
    key_columns: NameList | None = None
    """What `upsert` matches rows by; by default the table's primary key. A table that is made gets it as its key."""

    client: ClassVar[tuple[str, ...]] = ()
    """The extra that it needs, then the modules that come with it."""

    ports = {"out": "`{rows, table, mode}`: how many rows were written, where and how."}

    def locate(self, context: Context) -> Database:
        """The place to import the dialect, and with it the client."""
        raise NotImplementedError

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if cls.client:
            require(*cls.client)

    def run(self, rows: Rows, context: Context) -> Record:
        database = self.locate(context)
        if landed := _landed(database, context):
            return landed
        try:
            with connected(database, context) as destination:
                return self._transact(destination, rows, context)
        except Failure:
            # It may be only the answer to the commit that was lost.
            if landed := _landed(database, context):
                return landed
            raise

    def _transact(self, destination: Destination, rows: Rows, context: Context) -> Record:
        from levada.nodes.connectors._sql.batches import batches_of

        with batches_of(rows) as batches:
            try:
                destination.begin()
                out = {"rows": self._write(destination, batches), "table": str(self.table), "mode": self.mode}
                _note(context, [destination.receipt(context.key), out])
                context.checkpoint()
            except BaseException:
                with suppress(Exception):
                    destination.rollback()
                raise
        destination.commit()
        return out

    def _write(self, destination: Destination, batches: "pa.RecordBatchReader") -> int:
        from levada.nodes.connectors._sql.batches import Load

        table, given = self.table.parts, batches.schema.names
        found = destination.layout(table)
        if found and self.mode == "replace":
            destination.clear(table)
        if not given:
            if any(batch.num_rows for batch in batches):
                raise Failure("the rows have no columns, so there is nothing to write of them")
            return 0
        layout = found or Layout(given, [])
        names = _spelt(given, layout.columns, f'the table "{self.table}" has', destination.ignores_case)
        key = self._key(layout, names, destination.ignores_case)
        load = Load(batches, names, key)
        if not found:
            destination.create(table, load.reader.schema, key)
        if self.mode == "upsert":
            destination.upsert(table, load.reader, key)
        else:
            destination.insert(table, load.reader)
        return load.length

    def _key(self, layout: Layout, names: list[str], ignores_case: bool) -> list[str]:
        key = self.key_columns or (layout.key if self.mode == "upsert" else [])
        if self.mode == "upsert" and not key:
            raise Failure(f'needs "key_columns" to upsert, as "{self.table}" has no primary key', "invalid_config")
        return _spelt(key, names, "for the key, the rows have", ignores_case)


def _spelt(names: list[str], known: list[str], whose: str, ignores_case: bool) -> list[str]:
    """Each name as `known` has it."""
    fold = str.lower if ignores_case else str
    spellings = {fold(name): name for name in known}
    found: dict[str, str] = {}
    for name in names:
        if fold(name) not in spellings:
            raise Failure(f'{whose} no column "{name}"; {suggest(name, known, "columns")}')
        if (other := found.setdefault(spellings[fold(name)], name)) != name:
            raise Failure(f'"{other}" and "{name}" are one column to this database; rename one of them')
    return list(found)


def _landed(database: Database, context: Context) -> Record | None:
    """The output of an earlier commit, if there was one and it landed."""
    if not (noted := context.notes.get(_NOTE)):
        return None
    receipt, out = noted
    doubt = f'cannot tell whether the rows were committed to "{out["table"]}"'
    destination: Destination
    try:
        with connected(database, context) as destination:
            has_landed = destination.has_landed(receipt)
    except Failure as failure:
        advice = "a retry, or a resume with --repeat, asks the database again before it writes"
        raise Failure(f"{doubt}: {failure.message}; {advice}", "outcome_unknown", retryable=True) from None
    if has_landed:
        return dict(out)
    # Also when it is unknown: a person who then says to repeat the step must not meet that failure again.
    _note(context, None)
    if has_landed is None:
        raise Failure(f"{doubt}; look there, then resume with --repeat or --assume-done", "outcome_unknown")
    return None


def _note(context: Context, value: object) -> None:
    context.note(_NOTE, value)
    context.block_on(context.commit())
