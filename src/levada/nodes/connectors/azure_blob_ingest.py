from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketReader
from levada.nodes.connectors._objects.providers import AzureNode


class AzureBlobIngest(AzureNode, BucketReader, type="azure_blob_ingest", effect="read"):
    """Read a blob, or a set of them, from Azure Blob Storage. Tabular files give one table."""

    examples = [
        Example(
            {"container": "incoming", "key": "orders/*.xlsx", "account_url": "https://acme.blob.core.windows.net"},
            out=[{"id": 1, "total": 40}],
        ),
    ]
