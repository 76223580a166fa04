from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketReader
from levada.nodes.connectors._objects.providers import GcsNode


class GcsIngest(GcsNode, BucketReader, type="gcs_ingest", effect="read"):
    """Read an object, or a set of them, from Google Cloud Storage. Tabular files give one table."""

    examples = [
        Example({"bucket": "shop", "prefix": "orders/", "file_format": "parquet"}, out=[{"id": 1, "total": 40}]),
    ]
