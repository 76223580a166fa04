"""The keys that earlier runs have seen: a few spooled tables of digests, each over twice as long as the next.

A run adds one table and joins it with those that are not much longer. So a key is written again only when its table
grows by half, and the number of tables is the logarithm of the number of keys.
"""

from levada.data.columns import Column, Relation, Select
from levada.data.table import Builder, Table
from levada.node import Context

DIGEST = Column("digest", "BLOB")


def remember(context: Context, digests: Table) -> Table:
    """Keep the digests, a table's last column, for later runs. Gives those that no earlier run has seen, once each."""
    seen: list[Table] = list(context.kept or ())
    new = Table(_unseen, digests, *seen)
    if length := new.spool().length:
        joined = [new]
        while seen and len(seen[-1]) <= 2 * length:
            length += len(seen[-1])
            joined.append(seen.pop())
        last = Table(_together, *joined) if len(joined) > 1 else new
        last.spool()
        context.keep([*seen, last])
    return new


def _unseen(builder: Builder, rows: Relation, *seen: Relation) -> Select:
    _, digest = rows.fields()[-1]
    known = f" ANTI JOIN {_union(seen)} ON {digest} = digest" if seen else ""
    return Select([(DIGEST, f"{digest}::BLOB")], f"FROM {rows.sql}{known} GROUP BY ALL", heavy=True, reads_all=True)


def _together(builder: Builder, *tables: Relation) -> Select:
    return Select([(DIGEST, "digest")], f"FROM {_union(tables)}")


def _union(tables: tuple[Relation, ...]) -> str:
    parts = (f"SELECT {each.term(DIGEST.name).sql} AS digest FROM {each.sql}" for each in tables)
    return f"({' UNION ALL '.join(parts)})"
