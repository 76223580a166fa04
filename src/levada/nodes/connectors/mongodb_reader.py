from collections.abc import Mapping
from typing import Annotated, Any, Literal

from levada.data.values import as_text
from levada.node import Context, Data, Example, PositiveInt, Traced
from levada.nodes.connectors._mongodb.step import MongoStep, Name

Query = Annotated[dict[str, Any], Traced()]
Pipeline = Annotated[list[Any], Traced()]

_REFUSED_STAGES = {"$out": "writes", "$merge": "writes", "$changeStream": "never ends"}


class MongodbReader(MongoStep, type="mongodb_reader", effect="read"):
    """Read the documents of a MongoDB collection that match a filter, or those that a pipeline gives."""

    filter: Query = {}
    """In MongoDB's query language. What a template gives is a value, and never an operator."""
    projection: Query = {}
    """The fields to give, or to leave out: `{name: 1, _id: 0}`."""
    pipeline: Pipeline | None = None
    """Aggregation stages, in place of `filter` and `projection`. None may write."""
    sort: dict[str, Literal[1, -1]] = {}
    """Fields to order by: 1 is ascending, and -1 descending."""
    limit: PositiveInt | None = None
    """Read only the first so many documents. By default all are read."""
    incremental: Name | None = None
    """A field that grows, such as `updated_at`. Only documents that no successful run has read are given."""
    extended_json: bool = False
    """Give an ObjectId, UUID or Int64 as `{$oid: ...}` and the like, which `mongodb_writer` stores as that type."""

    ports = {"out": "The documents, as rows. Each has its own fields."}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        super().check_step(config, inputs, has_body)
        if "{{" in as_text(config.get("incremental")):
            raise ValueError('needs "incremental" to be the name of a field, not a template')
        if config.get("incremental") and config.get("limit"):
            raise ValueError('takes only one of "incremental" and "limit", as documents past the limit would be lost')
        if config.get("pipeline") is not None:
            if config.get("filter") or config.get("projection"):
                raise ValueError('takes "filter" and "projection" only without "pipeline"; use $match or $project')
            _check_stages(config["pipeline"])

    @classmethod
    def keeps_state(cls, config: Mapping[str, Any]) -> bool:
        return config.get("incremental") is not None

    async def run(self, context: Context) -> Data:
        from levada.nodes.connectors._mongodb.reading import Read

        return await Read(self, context).documents()

    examples = [
        Example(
            {
                "connection_ref": "mongodb://db.example.com",
                "database": "shop",
                "collection": "orders",
                "filter": {"total": {"$gte": 100}},
                "projection": {"total": 1},
            },
            out=[{"_id": "677920f3a1b2c3d4e5f60718", "total": 120}],
        ),
        Example(
            {
                "connection_ref": "mongodb://db.example.com/shop",
                "collection": "orders",
                "pipeline": [{"$group": {"_id": "$country", "total": {"$sum": "$total"}}}],
            },
            out=[{"_id": "PT", "total": 120}],
        ),
    ]


def _check_stages(stages: Any) -> None:
    """The server itself refuses these stages within another."""
    if not isinstance(stages, list) or not all(isinstance(stage, dict) and len(stage) == 1 for stage in stages):
        raise ValueError('needs each stage of "pipeline" written out, with one key: {$match: ...}')
    for [name] in stages:
        if name in _REFUSED_STAGES:
            raise ValueError(f'only reads, so its "pipeline" cannot have {name}, which {_REFUSED_STAGES[name]}')
