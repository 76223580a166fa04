from collections.abc import Mapping
from typing import Any, Literal

from levada.data.lazy import Lazy
from levada.node import Context, Data, Example, NameList, Record, as_rows
from levada.nodes.connectors._mongodb.step import MongoStep


class MongodbWriter(MongoStep, type="mongodb_writer"):
    """Write rows to a MongoDB collection, which its first document makes. A retry or a resume doubles none."""

    mode: Literal["insert", "upsert", "replace"] = "insert"
    """`upsert` sets the row's fields in the document with its key. `replace` swaps all the documents at once."""
    key_columns: NameList | None = None
    """What `upsert` matches documents by; by default `_id`."""
    field_types: dict[str, Literal["objectId", "uuid", "long", "decimal", "date", "string"]] = {}
    """The BSON type to store a field as, by its name or a path such as `lines.product_id`."""

    ports = {"out": "`{rows, collection, mode}`: how many rows were written, where and how."}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        super().check_step(config, inputs, has_body)
        if config.get("key_columns") and config.get("mode", "insert") in ("insert", "replace"):
            raise ValueError('takes "key_columns" only with "mode: upsert"')

    async def run(self, rows: Data, context: Context) -> Record:
        from levada.nodes.connectors._mongodb.writing import write

        # A long list is not made a table, which would give every document the fields of all the others.
        return await write(self, rows if isinstance(rows, Lazy) else as_rows(rows), context)

    examples = [
        Example(
            {
                "connection_ref": "mongodb://db.example.com/shop",
                "collection": "products",
                "mode": "upsert",
                "key_columns": ["sku"],
            },
            given=[{"sku": "A1", "stock": 12}],
            out={"rows": 1, "collection": "shop.products", "mode": "upsert"},
        ),
    ]
