from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketReader, Trusted
from levada.nodes.connectors._objects.providers import AzureNode


class AzureBlobIngest(AzureNode, BucketReader, type="azure_blob_ingest", effect="read"):
    """Read a blob, or a set of them, from Azure Blob Storage. Tabular files give one table."""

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
            {"container": "incoming", "key": "orders/*.xlsx", "account_url": "https://acme.blob.core.windows.net"},
            out=[{"id": 1, "total": 40}],
        ),
    ]
