from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from levada.node import Context, Example, Trusted, require
from levada.nodes.ai._vectors.store import Store
from levada.nodes.ai._vectors.writer import Name, VectorWriter
from levada.nodes.connectors._sql.settings import TableName


class PgvectorWrite(VectorWriter, type="pgvector_write", effect="write"):
    """Store vectors in a PostgreSQL table, all or none. A missing table is made, with an index for cosine searches."""

    connection_ref: Trusted
    """A connection string, `postgresql://user:password@host/database`, usually as `secret:NAME`."""
    table: TableName
    """`table` or `schema.table`."""
    id_column: Name = "id"
    """The column of ids, which is unique: text, an integer or a UUID."""
    vector_column: Name = "embedding"
    """The column of vectors: `vector` or `halfvec`."""
    text_column: Name = "text"
    """The column of texts. A table may lack it if no row has a text."""
    metadata_column: Name = "metadata"
    """The column of metadata: `jsonb` or `json`. A table may lack it if no row has any."""
    upsert: bool = True
    """If false, the step fails rather than change a stored record."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("postgres", "psycopg")

    def target(self) -> str:
        return str(self.table)

    def open(self, context: Context) -> AbstractContextManager[Store]:
        from levada.nodes.ai._vectors.pgvector import written

        return written(self, context)

    examples = [
        Example(
            {"connection_ref": "secret:library", "table": "passages", "replace_by": "path"},
            given=[{"path": "tides.md", "text": "High water is at noon.", "embedding": [0.6, 0.8]}],
            out={"rows": 1, "deleted": 0, "collection": "passages"},
        )
    ]
