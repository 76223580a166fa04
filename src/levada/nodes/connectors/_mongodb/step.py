"""The settings that say where a collection is."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta

from levada.node import Duration, Node, Trusted, require

Name = Annotated[str, Meta(min_length=1)]


class MongoStep(Node):
    connection_ref: Trusted
    """A connection string, as `secret:NAME`. TLS is on for any host but this machine, unless it says `tls=false`."""
    database: Name | None = None
    """By default the one in the connection string."""
    collection: Name
    """Spelt as the database has it."""
    timeout: Duration = 300
    """The longest wait for any one answer from the server."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("mongodb", "pymongo")
