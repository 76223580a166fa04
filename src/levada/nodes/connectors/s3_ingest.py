from levada.node import Example
from levada.nodes.connectors._objects.bucket_nodes import BucketReader, Trusted
from levada.nodes.connectors._objects.providers import S3Node


class S3Ingest(S3Node, BucketReader, type="s3_ingest", effect="read"):
    """Read an object, or a set of them, from Amazon S3 or a service like it. Tabular files give one table."""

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

    examples = [
        Example({"bucket": "shop", "key": "orders/**/*.csv.gz", "incremental": True}, out=[{"id": 1, "total": 40}]),
        Example(
            {"bucket": "shop", "prefix": "events/", "file_format": "json", "aws_region": "eu-west-1", "max_files": 100},
            out=[{"kind": "visit"}],
        ),
    ]
