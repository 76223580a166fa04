from collections.abc import Iterator, Mapping, Sequence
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
        if self.across_runs:
            # What is remembered must be what leaves, so the rows are fixed first.
            digested = self._digested(rows)
            digested.spool()
            new = remember(context, digested)
            out, duplicates = (Table(partial(self._by_digest, is_kept), digested, new) for is_kept in (True, False))
            return out, duplicates
        fixed = cache(partial(self._digested, rows))

        def side(is_kept: bool) -> Table:
            by_digest = partial(self._by_digest, is_kept)
            return sql_or(partial(self._by_columns, is_kept), lambda: Table(by_digest, fixed()), rows)

        return side(True), side(False)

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

    def _by_columns(self, is_kept: bool, builder: Builder, relation: Relation) -> Select:
        keys = [column_term(relation, name) for name in self._key_names(relation.columns)]
        if not keys or any("JSON" in key.type or "MAP(" in key.type for key in keys):
            raise NoSql("SQL would compare the values as they are written")
        return self._select(is_kept, relation, relation.fields(), ", ".join(key.sql for key in keys))

    def _by_digest(self, is_kept: bool, builder: Builder, digested: Relation, new: Relation | None = None) -> Select:
        *fields, (_, key) = digested.fields()
        only = f"SEMI JOIN {new.sql} ON {key} = {new.term(DIGEST.name).sql}" if new else ""
        return self._select(is_kept, digested, fields, key, only)

    def _select(self, is_kept: bool, relation: Relation, fields: Fields, keys: str, only: str = "") -> Select:
        """One port's rows. `only` is a join that leaves the rows which may be kept."""
        rows = numbered(relation)
        if is_kept and self.strategy == "merge":
            fields = [(column, f"last_value({sql} IGNORE NULLS) OVER alike") for column, sql in fields]
            whole = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
            window = f"WINDOW alike AS (PARTITION BY {keys} ORDER BY place {whole})"
            choice = f"{only} {window} QUALIFY row_number() OVER alike = 1"
        else:
            # Choosing among the keys alone is cheaper than a window, which would sort whole rows twice.
            pick = "max" if self.strategy == "keep_last" else "min"
            chosen = f"SELECT {pick}(place) AS chosen FROM {rows} {only} GROUP BY {keys}"
            choice = f"{'SEMI' if is_kept else 'ANTI'} JOIN ({chosen}) ON place = chosen"
        return Select(fields, f"FROM {rows} {choice} ORDER BY place", heavy=True, reads_all=True)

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
