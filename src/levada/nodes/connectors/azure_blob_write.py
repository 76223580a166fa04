from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketWriter
from levada.nodes.connectors._objects.providers import AzureNode


class AzureBlobWrite(AzureNode, BucketWriter, type="azure_blob_write", effect="write"):
    """Write the input to Azure Blob Storage. A blob appears whole or not at all."""

    examples = [
        Example(
            {"container": "reports", "key": "orders.csv", "account_url": "https://acme.blob.core.windows.net"},
            given=[{"id": 1}],
            out={
                "rows": 1,
                "bytes": 5,
                "files": 1,
                "key": "orders.csv",
                "url": "https://acme.blob.core.windows.net/reports/orders.csv",
            },
        ),
    ]
