from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketWriter
from levada.nodes.connectors._objects.providers import S3Node


class S3Write(S3Node, BucketWriter, type="s3_write", effect="write"):
    """Write the input to Amazon S3 or a service like it. An object appears whole or not at all."""

    examples = [
        Example(
            {"bucket": "lake", "key": "orders/latest.csv"},
            given=[{"id": 1}],
            out={"rows": 1, "bytes": 5, "files": 1, "key": "orders/latest.csv", "url": "s3://lake/orders/latest.csv"},
        ),
        Example(
            {"bucket": "lake", "prefix": "orders/", "file_format": "jsonl", "partition_by": "id"},
            given=[{"id": 1}],
            out={"rows": 1, "bytes": 9, "files": 1, "key": "orders/", "url": "s3://lake/orders/"},
        ),
    ]
