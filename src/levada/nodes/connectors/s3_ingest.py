from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketReader
from levada.nodes.connectors._objects.providers import S3Node


class S3Ingest(S3Node, BucketReader, type="s3_ingest", effect="read"):
    """Read an object, or a set of them, from Amazon S3 or a service like it. Tabular files give one table."""

    examples = [
        Example({"bucket": "shop", "key": "orders/**/*.csv.gz", "incremental": True}, out=[{"id": 1, "total": 40}]),
        Example(
            {"bucket": "shop", "prefix": "events/", "file_format": "json", "aws_region": "eu-west-1", "max_files": 100},
            out=[{"kind": "visit"}],
        ),
    ]
