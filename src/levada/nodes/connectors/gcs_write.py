from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketWriter
from levada.nodes.connectors._objects.providers import GcsNode


class GcsWrite(GcsNode, BucketWriter, type="gcs_write", effect="write"):
    """Write the input to Google Cloud Storage. An object appears whole or not at all."""

    examples = [
        Example(
            {"bucket": "lake", "key": "orders.jsonl"},
            given=[{"id": 1}],
            out={"rows": 1, "bytes": 9, "files": 1, "key": "orders.jsonl", "url": "gs://lake/orders.jsonl"},
        ),
    ]
