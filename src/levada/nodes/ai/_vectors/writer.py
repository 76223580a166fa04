"""`VectorWriter`: the base of the nodes that write to a vector store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from msgspec import Meta

from levada.data.lazy import Lazy
from levada.node import Context, Data, Duration, Failure, NameList, Node, PositiveInt, Record, Table, as_rows
from levada.nodes.ai._vectors.filters import among
from levada.nodes.ai._vectors.records import Reading, VectorRecord, shown, size_of
from levada.nodes.ai._vectors.store import Store

if TYPE_CHECKING:
    from levada.nodes.ai._vectors.ledger import Ledger

Name = Annotated[str, Meta(min_length=1)]

_DOCUMENTS_AT_A_TIME = 100


class VectorWriter(Node):
    """Checks every row, upserts them, and only then deletes what is stale.

    So a bad row changes nothing, a document is never missing, and doing it all again mends a write that was cut short.
    """

    replace_by: Name | None = None
    """The field that names a row's document, such as `path`. Stored records of these documents that are not among the
    rows are deleted. Rows then need no `id`: they are numbered within their document."""
    id_from: NameList = []
    """Fields from which to make each id, in place of `id`, such as `path, page, index`."""
    batch_size: PositiveInt | None = None
    """The most records in one request. The store's own limits hold in any case."""
    timeout: Duration = 60
    """The longest wait for any one answer from a server."""

    takes_plain_objects: ClassVar[bool] = False
    """Whether a row may have no vector, and then no id."""

    ports = {"out": "`{rows, deleted, collection}`: how many records were written, how many were stale, and where."}

    def target(self) -> str:
        """The name of the collection."""
        raise NotImplementedError

    def open(self, context: Context) -> AbstractContextManager[Store]:
        """Called in a thread. The block ends with the write, so it may be a transaction."""
        raise NotImplementedError

    def run(self, given: Data, context: Context) -> Record:
        from levada.nodes.ai._vectors.ledger import Ledger

        rows = given if isinstance(given, Lazy) else as_rows(given)
        if isinstance(rows, Table):
            # It is read twice, and must give the same rows.
            rows.spool()
        deleted = 0
        if total := len(rows):
            with self.open(context) as store, closing(Ledger()) as ledger:
                dimensions = self._check(self._records(rows, context), store, ledger)
                store.check_size(dimensions, "each row's vector")
                store.prepare(dimensions)
                done = 0
                for batch in _batches(self._records(rows, context), self._most_records(store), store.most_bytes):
                    store.upsert(batch)
                    done += len(batch)
                    context.progress(done, total)
                if self.replace_by:
                    deleted = self._delete_stale(self.replace_by, store, ledger, context)
        return {"rows": total, "deleted": deleted, "collection": self.target()}

    def _records(self, rows: Sequence[Any], context: Context) -> Iterator[VectorRecord]:
        return Reading(self.id_from, self.replace_by, context.key if self.takes_plain_objects else None).records(rows)

    def _most_records(self, store: Store) -> int:
        return min(self.batch_size or store.most_records, store.most_records)

    def _check(self, records: Iterable[VectorRecord], store: Store, ledger: "Ledger") -> int:
        """Gives the size of the vectors."""
        dimensions = 0
        for number, record in enumerate(records, 1):
            try:
                if earlier := ledger.add(record.id, number):
                    advice = 'for chunks of one document use "replace_by: id", or name fields that differ in "id_from"'
                    raise Failure(f"it has the id {shown(record.id)}, as row {earlier} does; {advice}")
                if size_of(record) > store.most_bytes:
                    limit = f"the {store.most_bytes:,} bytes of one request to {store.name}"
                    raise Failure(f"it may take more than {limit}; split its text first", "limit_exceeded")
                store.check(record)
            except Failure as failure:
                raise Failure(f"cannot store row {number}: {failure.message}", failure.code) from None
            if self.replace_by:
                ledger.add_document(record.metadata[self.replace_by])
            dimensions = dimensions or len(record.vector)
        return dimensions

    def _delete_stale(self, field: str, store: Store, ledger: "Ledger", context: Context) -> int:
        for documents in ledger.documents(_DOCUMENTS_AT_A_TIME):
            context.checkpoint()
            where = among(field, documents)
            assert not isinstance(where, bool)
            ledger.add_stored(store.ids(where))
        deleted = 0
        for ids in ledger.stale(self._most_records(store)):
            context.checkpoint()
            store.delete(ids)
            deleted += len(ids)
        return deleted


def _batches(records: Iterable[VectorRecord], most_records: int, most_bytes: int) -> Iterator[list[VectorRecord]]:
    batch: list[VectorRecord] = []
    weight = 0
    for record in records:
        size = size_of(record)
        if len(batch) == most_records or weight + size > most_bytes:
            yield batch
            batch, weight = [], 0
        batch.append(record)
        weight += size
    yield batch
