from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketWriter, Trusted
from levada.nodes.connectors._objects.providers import AzureNode


class AzureBlobWrite(AzureNode, BucketWriter, type="azure_blob_write", effect="write"):
    """Write the input to Azure Blob Storage. A blob appears whole or not at all."""

    container: str
    """The container's name."""
    connection_ref: Trusted | None = None
    """A secret: the account's connection string. By default `AZURE_STORAGE_CONNECTION_STRING`."""
    account_url: Trusted | None = None
    """In place of a connection string: such as `https://acme.blob.core.windows.net`."""
    credential_ref: Trusted | None = None
    """A secret, for `account_url`: a key or a shared access signature. By default, Azure's usual chain."""
    endpoint_url: Trusted | None = None
    """An address at which to reach the account, in place of its own."""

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
