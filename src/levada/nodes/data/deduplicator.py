from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, Literal

from msgspec.structs import replace

from levada.data.columns import Column, Relation, Select
from levada.data.table import Builder
from levada.expressions import NoSql
from levada.node import Context, Example, NameList, Node, Outputs, Record, Rows, Table
from levada.nodes.data._fallback import found_term, sql_or, with_computed
from levada.nodes.data._fields import checkpointed, require_fields, unused_name
from levada.nodes.data._identity import digest, digest_sql, spelling
from levada.nodes.data._seen import DIGEST, remember
from levada.nodes.data._sql import column_term, numbered

Fields = Sequence[tuple[Column, str]]
Keyed = Callable[[Relation, Fields, str, str], Select]
"""From the rows, their fields, the SQL of their keys, and SQL that is true if no earlier run had the key."""

_MARK = Column("kept", "BOOLEAN")


class Deduplicator(Node, type="deduplicator", effect="pure"):
    """Keep one row for each key, in the order in which the kept rows came.

    Null keys equal each other, and an absent field is null. `1` and `1.0` are one key; `"1"` is another. Lists and
    objects are compared by what they hold.
    """

    key_columns: NameList = []
    """The fields that make the key. By default all."""
    strategy: Literal["keep_first", "keep_last", "merge"] = "keep_first"
    """Which row stands for a key. `merge` keeps the first, with each field's last value that is not null."""
    across_runs: bool = False
    """Also count as duplicates the rows whose key came in an earlier run that succeeded.

    Give a CSV file's key its `types`, or it may be a number in one run and text in the next.
    """

    ports = {"out": "One row for each key.", "duplicates": "All the other rows, unchanged and in order."}

    def __post_init__(self) -> None:
        self.key_columns = list(dict.fromkeys(self.key_columns))

    @classmethod
    def keeps_state(cls, config: Mapping[str, Any]) -> bool:
        return config.get("across_runs", False) is not False

    def run(self, rows: Rows, context: Context) -> Outputs:
        out, duplicates = self._split(context, rows) if isinstance(rows, list) else self._split_table(context, rows)
        return Outputs(out=out, duplicates=duplicates) if context.wants("duplicates") else Outputs(out=out)

    def _split(self, context: Context, rows: list[Record]) -> tuple[Rows, Rows]:
        require_fields(rows, self.key_columns)
        key_of = digest if self.across_runs else spelling
        keys = [key_of(row, self.key_columns or row) for row in checkpointed(rows)]
        places = range(len(rows))
        last_wins = self.strategy == "keep_last"
        kept = dict(zip(keys, places, strict=True) if last_wins else zip(keys[::-1], places[::-1], strict=True))
        if self.across_runs and kept:
            new = remember(context, Table.from_records([{DIGEST.name: key} for key in kept]))
            kept = {key: kept[key] for key in (row[DIGEST.name] for row in new)}
        unique = {place: rows[place] for place in sorted(kept.values())}
        others = [place for place in places if place not in unique]
        for place in others if self.strategy == "merge" else ():
            if (first := kept.get(keys[place])) is not None:
                unique[first] = unique[first] | {name: v for name, v in rows[place].items() if v is not None}
        return list(unique.values()), [rows[place] for place in others]

    def _key_names(self, columns: Sequence[Column]) -> list[str]:
        return self.key_columns or [column.name for column in columns]

    def _split_table(self, context: Context, rows: Table) -> tuple[Rows, Rows]:
        fixed = cache(partial(self._digested, rows))
        if self.across_runs:
            # What is remembered must be what leaves, so the rows are fixed first.
            fixed().spool()
        new = [remember(context, fixed())] if self.across_runs else []

        def keyed(select: Keyed) -> Table:
            def by_digest() -> Table:
                return Table(partial(_by_digest, select), fixed(), *new)

            return by_digest() if new else sql_or(partial(self._by_columns, select), by_digest, rows)

        # Only the keys are held, in a query of their own. The rows then stream past its marks, and need no sort.
        marks = keyed(self._marks)
        marks.shared = True
        whole = fixed().view(_without_digest) if new else rows
        out = keyed(_merged) if self.strategy == "merge" else Table(partial(_marked, True), whole, marks)
        return out, Table(partial(_marked, False), whole, marks)

    def _digested(self, rows: Table) -> Table:
        """The rows with their keys' digests as the last column."""

        def select(builder: Builder, relation: Relation) -> Select:
            sql = digest_sql(relation, self._key_names(relation.columns))
            return Select(_with_digest(relation, sql), f"FROM {relation.sql}")

        def digests(keys: Table) -> Iterator[Record]:
            require_fields(keys, self.key_columns)
            return ({DIGEST.name: digest(row, row)} for row in keys)

        def fields(given: Relation, computed: Relation) -> Fields:
            return _with_digest(given, f"{found_term(computed, DIGEST.name).sql}::BLOB")

        return sql_or(select, lambda: with_computed(rows, self._key_names(rows.columns), digests, fields), rows)

    def _by_columns(self, select: Keyed, builder: Builder, relation: Relation) -> Select:
        keys = [column_term(relation, name) for name in self._key_names(relation.columns)]
        if not keys or any("JSON" in key.type or "MAP(" in key.type for key in keys):
            raise NoSql("SQL would compare the values as they are written")
        return select(relation, relation.fields(), ", ".join(key.sql for key in keys), "true")

    def _marks(self, relation: Relation, fields: Fields, keys: str, is_new: str) -> Select:
        """For each row, whether it stands for its key."""
        pick = "max" if self.strategy == "keep_last" else "min"
        mark = f"place = {pick}(place) OVER (PARTITION BY {keys}) AND {is_new}"
        return Select([(_MARK, mark)], f"FROM {numbered(relation)} ORDER BY place", heavy=True, reads_all=True)

    examples = [
        Example(
            {"key_columns": "id"},
            given=[{"id": 1, "n": "a"}, {"id": 2, "n": "b"}, {"id": 1, "n": "c"}],
            out=[{"id": 1, "n": "a"}, {"id": 2, "n": "b"}],
            ports={"duplicates": [{"id": 1, "n": "c"}]},
        ),
        Example(
            {"key_columns": "id", "strategy": "merge"},
            given=[{"id": 1, "city": "Faro", "phone": "555"}, {"id": 1, "city": "Braga", "phone": None}],
            out=[{"id": 1, "city": "Braga", "phone": "555"}],
        ),
    ]


def _with_digest(relation: Relation, sql: str) -> Fields:
    name = unused_name(DIGEST.name, [column.name for column in relation.columns])
    return [*relation.fields(), (replace(DIGEST, name=name), sql)]


def _without_digest(builder: Builder, digested: Relation) -> Select:
    return Select(digested.fields()[:-1], f"FROM {digested.sql}")


def _by_digest(select: Keyed, builder: Builder, digested: Relation, new: Relation | None = None) -> Select:
    *fields, (_, key) = digested.fields()
    is_new = f"{key} IN (SELECT {new.term(DIGEST.name).sql} FROM {new.sql})" if new else "true"
    return select(digested, fields, key, is_new)


def _marked(is_kept: bool, builder: Builder, rows: Relation, marks: Relation) -> Select:
    choice = f"WHERE {marks.term(_MARK.name).sql} = {is_kept}"
    return Select(rows.fields(), f"FROM {rows.sql} POSITIONAL JOIN {marks.sql} {choice}")


def _merged(relation: Relation, fields: Fields, keys: str, is_new: str) -> Select:
    merged = [(column, f"last_value({sql} IGNORE NULLS) OVER alike") for column, sql in fields]
    whole = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
    window = f"WINDOW alike AS (PARTITION BY {keys} ORDER BY place {whole})"
    clauses = f"FROM {numbered(relation)} WHERE {is_new} {window} QUALIFY row_number() OVER alike = 1 ORDER BY place"
    return Select(merged, clauses, heavy=True, reads_all=True)
