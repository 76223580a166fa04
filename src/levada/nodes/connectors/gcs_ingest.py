from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketReader, Trusted
from levada.nodes.connectors._objects.providers import GcsNode


class GcsIngest(GcsNode, BucketReader, type="gcs_ingest", effect="read"):
    """Read an object, or a set of them, from Google Cloud Storage. Tabular files give one table."""

    bucket: str
    """The bucket's name."""
    credentials_ref: Trusted | None = None
    """A secret: the JSON key of a service account. By default, application default credentials."""
    endpoint_url: Trusted | None = None
    """An address to use in place of `https://storage.googleapis.com`."""

    examples = [
        Example({"bucket": "shop", "prefix": "orders/", "file_format": "parquet"}, out=[{"id": 1, "total": 40}]),
    ]
