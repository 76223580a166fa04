"""How each provider's settings, which its reader and its writer both declare, become an `Access`."""

from typing import TYPE_CHECKING

from levada.data.buckets.azure import AzureAccess
from levada.data.buckets.gcs import GcsAccess
from levada.data.buckets.s3 import S3Access
from levada.nodes.connectors._objects.bucket_nodes import BucketNode, Trusted


class S3Node(BucketNode):
    if TYPE_CHECKING:
        bucket: str
        aws_region: str | None
        aws_credential_ref: Trusted | None
        aws_profile: Trusted | None
        endpoint_url: Trusted | None

    extra = ("s3", "obstore", "botocore")

    def access(self) -> S3Access:
        return S3Access(
            bucket=self.bucket,
            region=self.aws_region,
            credentials=_text(self.aws_credential_ref),
            profile=_text(self.aws_profile),
            endpoint=_text(self.endpoint_url),
            anonymous=self.anonymous,
            timeout=self.timeout,
        )


class GcsNode(BucketNode):
    if TYPE_CHECKING:
        bucket: str
        credentials_ref: Trusted | None
        endpoint_url: Trusted | None

    extra = ("gcs", "obstore", "requests", "google", "google.auth")

    def access(self) -> GcsAccess:
        return GcsAccess(
            bucket=self.bucket,
            credentials=_text(self.credentials_ref),
            endpoint=_text(self.endpoint_url),
            anonymous=self.anonymous,
            timeout=self.timeout,
        )


class AzureNode(BucketNode):
    if TYPE_CHECKING:
        container: str
        connection_ref: Trusted | None
        account_url: Trusted | None
        credential_ref: Trusted | None
        endpoint_url: Trusted | None

    extra = ("azure", "obstore", "azure", "azure.identity")

    def access(self) -> AzureAccess:
        return AzureAccess(
            bucket=self.container,
            connection=_text(self.connection_ref),
            account_url=_text(self.account_url),
            credentials=_text(self.credential_ref),
            endpoint=_text(self.endpoint_url),
            anonymous=self.anonymous,
            timeout=self.timeout,
        )


def _text(setting: Trusted | None) -> str | None:
    return None if setting is None else setting.text
