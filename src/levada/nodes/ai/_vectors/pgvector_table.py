"""A PostgreSQL table of vectors: what one is found to be, and how a missing one is made."""

import re
from typing import Any, NamedTuple, TypeAlias

import psycopg

from levada.data.columns import identifier
from levada.node import Failure
from levada.nodes.ai._vectors.records import VectorRecord, shown
from levada.nodes.connectors._sql.settings import TableName
from levada.problems import listing, suggest

Client: TypeAlias = psycopg.Connection[Any]

MOST_DIMENSIONS = 16_000
_MOST_INDEXED_DIMENSIONS = 2000
_NAME_BYTES = 63
_INTEGER = r"0|-?[1-9][0-9]*", "a whole number in its plain form"
_ID_FORMS = {
    **dict.fromkeys(("text", "varchar"), (r"(?s).*", "text")),
    **dict.fromkeys(("int4", "int8"), _INTEGER),
    "uuid": (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "a UUID in lower case, with hyphens"),
}
"""By a column's type, the ids that it gives back as they were written."""
_OPERATORS = {"cosine": "<=>", "ip": "<#>", "l2": "<->", "l1": "<+>"}
"""By the metric in an operator class's name. Of a column's indexes, the first in this order is searched."""
_COLUMNS = """
    SELECT a.attname, t.typname, t.typnamespace::regnamespace::text, a.atttypmod,
        ARRAY(SELECT split_part(c.opcname, '_', 2)
              FROM pg_catalog.pg_index i JOIN pg_catalog.pg_opclass c ON c.oid = i.indclass[0]
              WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND i.indisvalid)
    FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    WHERE a.attrelid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""
_EXTENSION = "SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension WHERE extname = 'vector'"


class Names(NamedTuple):
    """Of the columns."""

    id: str
    vector: str
    text: str
    metadata: str


_TYPES = {
    "id": tuple(_ID_FORMS),
    "vector": ("vector", "halfvec"),
    "text": ("text", "varchar"),
    "metadata": ("jsonb", "json"),
}
_OPTIONAL = ("text", "metadata")
"""A table may lack these, unless the step gives them another name."""


class Column(NamedTuple):
    name: str
    kind: str
    schema: str
    """Of its type, quoted. The extension's need not be on the search path."""
    modifier: int
    metrics: list[str]

    def __str__(self) -> str:
        return identifier(self.name)

    @property
    def type(self) -> str:
        """With no length, as a cast to one would cut text short."""
        return f"{self.schema}.{self.kind}"

    @property
    def operator(self) -> str:
        """The distance that its index knows, and else the cosine's."""
        return next((sign for metric, sign in _OPERATORS.items() if metric in self.metrics), "<=>")


class VectorTable:
    def __init__(self, client: Client, table: TableName, names: Names) -> None:
        for name in (*table.parts, *names):
            if len(name.encode()) > _NAME_BYTES:
                raise Failure(f"the name {shown(name)} is over PostgreSQL's {_NAME_BYTES} bytes", "invalid_config")
        if len(set(names)) < len(names):
            raise Failure(f"the four columns need different names, not {listing(names)}", "invalid_config")
        self._client, self._names = client, names._asdict()
        self.name = f'the table "{table}"'
        self.quoted = ".".join(map(identifier, table.parts))
        self.columns = self._described()
        """By the field of a record that each holds. Empty if there is no such table."""

    def check(self, record: VectorRecord) -> None:
        if len(record.vector) > MOST_DIMENSIONS:
            raise Failure(f"its vector has over {MOST_DIMENSIONS:,} numbers, pgvector's limit", "limit_exceeded")
        for field in ("id", *_OPTIONAL):
            value = getattr(record, field)
            if _has_nul(value):
                raise Failure(f"its {field} has a NUL character, which PostgreSQL cannot keep; remove it first")
            if self.columns and field not in self.columns and value not in (None, {}):
                advice = f'add one, or name another in "{field}_column"'
                raise Failure(f'{self.name} has no column "{field}" for its {field}; {advice}', "invalid_config")
        if self.columns:
            form, told = _ID_FORMS[self.columns["id"].kind]
            if not re.fullmatch(form, record.id):
                raise Failure(f"its id is {shown(record.id)}, but the column {self.columns['id']} needs {told}")

    def create(self, dimensions: int) -> bool:
        """False if another step made it meanwhile."""
        self._lock(self.quoted)
        if is_new := not self._described():
            key, vector, text, metadata = map(identifier, self._names.values())
            self._client.execute(
                f"CREATE TABLE {self.quoted} ({key} text PRIMARY KEY, {text} text, {metadata} jsonb NOT NULL"
                f" DEFAULT '{{}}', {vector} {self._extension()}.vector({dimensions}) NOT NULL)"
            )
        self.columns = self._described()
        return is_new

    def index(self) -> None:
        """Much quicker once the rows are in. It takes as long as they need, so it has no time limit."""
        vector = self.columns["vector"]
        self._client.execute("SET LOCAL statement_timeout = 0")
        self._client.execute(f"CREATE INDEX ON {self.quoted} USING gin ({self.columns['metadata']} jsonb_path_ops)")
        if vector.modifier <= _MOST_INDEXED_DIMENSIONS:
            method = f"hnsw ({vector} {vector.schema}.vector_cosine_ops)"
            self._client.execute(f"CREATE INDEX ON {self.quoted} USING {method}")

    def _extension(self) -> str:
        """Its schema."""
        if not self._client.execute(_EXTENSION).fetchall():
            self._lock("vector")
            try:
                self._client.execute("CREATE EXTENSION IF NOT EXISTS vector")
            except psycopg.errors.InsufficientPrivilege:
                message = 'the database has no pgvector; have its administrator run "CREATE EXTENSION vector"'
                raise Failure(message, "auth", retryable=False) from None
        return str(self._client.execute(_EXTENSION).fetchall()[0][0])

    def _lock(self, name: str) -> None:
        """Until the transaction ends."""
        self._client.execute("SELECT pg_advisory_xact_lock(hashtext('levada'), hashtext($1))", [name])
        # A session learns what others have made only as it locks a table, which that lock is not.
        self._client.execute("SELECT FROM pg_catalog.pg_extension")

    def _described(self) -> dict[str, Column]:
        found = {row[0]: Column(*row) for row in self._client.execute(_COLUMNS, [self.quoted])}
        columns = {}
        for field, name in self._names.items():
            if column := found.get(name):
                if column.kind not in _TYPES[field]:
                    wanted = f'"{field}_column" needs one of {listing(_TYPES[field])}'
                    raise Failure(f"the column {column} of {self.name} is {column.kind}; {wanted}", "invalid_config")
                columns[field] = column
            elif found and not (name == field and field in _OPTIONAL):
                advice = suggest(name, found, "columns")
                raise Failure(f'{self.name} has no column "{name}", the "{field}_column"; {advice}', "invalid_config")
        return columns


def _has_nul(value: Any) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return any(map(_has_nul, value)) if isinstance(value, list) else isinstance(value, str) and "\0" in value
