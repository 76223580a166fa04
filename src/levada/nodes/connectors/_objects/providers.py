"""Each provider's settings, which its reader and its writer share, and the `Access` that they make."""

from levada.data.buckets.azure import AzureAccess
from levada.data.buckets.gcs import GcsAccess
from levada.data.buckets.s3 import S3Access
from levada.node import Trusted
from levada.nodes.connectors._objects.bucket_nodes import BucketNode


class S3Node(BucketNode, mixin=True):
    bucket: str
    """The bucket's name."""
    aws_region: str | None = None
    """By default the environment's or the profile's, else `us-east-1`."""
    aws_credential_ref: Trusted | None = None
    """A secret: JSON with `aws_access_key_id` and `aws_secret_access_key`. By default, AWS's usual chain."""
    aws_profile: Trusted | None = None
    """A profile in `~/.aws`."""
    endpoint_url: Trusted | None = None
    """The address of another service that speaks S3, such as MinIO or R2."""

    extra = ("s3", "obstore", "botocore")

    def access(self) -> S3Access:
        return S3Access(
            bucket=self.bucket,
            region=self.aws_region,
            credentials=self.aws_credential_ref,
            profile=self.aws_profile,
            endpoint=self.endpoint_url,
            anonymous=self.anonymous,
            timeout=self.timeout,
        )


class GcsNode(BucketNode, mixin=True):
    bucket: str
    """The bucket's name."""
    credentials_ref: Trusted | None = None
    """A secret: the JSON key of a service account. By default, application default credentials."""
    endpoint_url: Trusted | None = None
    """An address to use in place of `https://storage.googleapis.com`."""

    extra = ("gcs", "obstore", "requests", "google", "google.auth")

    def access(self) -> GcsAccess:
        return GcsAccess(
            bucket=self.bucket,
            credentials=self.credentials_ref,
            endpoint=self.endpoint_url,
            anonymous=self.anonymous,
            timeout=self.timeout,
        )


class AzureNode(BucketNode, mixin=True):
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

    extra = ("azure", "obstore", "azure", "azure.identity")

    def access(self) -> AzureAccess:
        return AzureAccess(
            bucket=self.container,
            connection=self.connection_ref,
            account_url=self.account_url,
            credentials=self.credential_ref,
            endpoint=self.endpoint_url,
            anonymous=self.anonymous,
            timeout=self.timeout,
        )
