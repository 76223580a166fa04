"""The content of the packages that runs began with, so that a resume needs no zip."""

from collections.abc import Iterable

from levada.flow.model import CheckedFlow
from levada.store.database import Connection, Database

_OF_FLOW = """
    SELECT name, content FROM flow_packages JOIN packages ON packages.digest = package WHERE flow = ? ORDER BY name
"""
_DROP_UNUSED = "DELETE FROM flow_packages WHERE NOT EXISTS (SELECT 1 FROM runs WHERE runs.digest = flow_packages.flow)"


def keep_packages(connection: Connection, flows: Iterable[CheckedFlow]) -> None:
    """Done as each run begins, since another process may have pruned them after the last."""
    for digest, package in {(flow.digest, package) for flow in flows for package in flow.packages}:
        used = digest, package.name, package.digest
        if not connection.execute("INSERT INTO flow_packages VALUES (?, ?, ?) ON CONFLICT DO NOTHING", used).rowcount:
            continue
        if not connection.execute("SELECT 1 FROM packages WHERE digest = ?", (package.digest,)).fetchall():
            row = package.digest, package.content
            connection.execute("INSERT INTO packages VALUES (?, ?) ON CONFLICT DO NOTHING", row)


def kept_packages(database: Database, flow_digest: str) -> list[tuple[str, bytes]]:
    """The name and the content of each."""
    return [(name, bytes(content)) for name, content in database.read(_OF_FLOW, flow_digest)]


def drop_unused_packages(connection: Connection) -> None:
    connection.execute(_DROP_UNUSED)
    connection.execute("DELETE FROM packages WHERE digest NOT IN (SELECT package FROM flow_packages)")
