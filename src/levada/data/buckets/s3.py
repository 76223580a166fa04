"""Amazon S3, and the services that speak its API."""

import os
import re
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from levada.data.buckets.access import Access, json_object, no_credentials
from levada.problems import Failure

if TYPE_CHECKING:
    from obstore.store import ObjectStore

_EXPECTED = 'JSON with "aws_access_key_id", "aws_secret_access_key" and perhaps "aws_session_token"'
_ADVICE = 'set "aws_credential_ref", AWS_ACCESS_KEY_ID or AWS_PROFILE; or, for a public bucket, "anonymous: true"'
_LEASE = timedelta(minutes=9)
"""botocore renews what has under ten minutes left, so what it gives is good for this long."""


class _Keys(NamedTuple):
    access_key: str
    secret_key: str
    token: str | None


class _Route(NamedTuple):
    region: str
    endpoint: str | None
    keys: Callable[[], _Keys] | None


class S3Access(Access, frozen=True, kw_only=True):
    """botocore is asked for what the settings and the environment leave open, as obstore reads no profiles."""

    region: str | None = None
    profile: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.region is not None and not re.fullmatch(r"[A-Za-z0-9-]+", self.region):
            raise ValueError(f'needs an "aws_region" such as "eu-west-1", not "{self.region}"')

    @property
    def root(self) -> str:
        return f"s3://{self.bucket}/"

    def secrets(self) -> list[str]:
        keys = self._given_keys()
        return [part for part in (keys.secret_key, keys.token) if part] if keys else []

    def open(self) -> "ObjectStore":
        from obstore.store import S3Store

        region, endpoint, keys = self._route()
        config: Any = {"region": region, "skip_signature": self.anonymous}
        if endpoint:
            # Both, or the second would be taken from the environment, and win.
            config |= {"endpoint": endpoint, "aws_endpoint_url_s3": endpoint}

        def provide() -> Any:
            found = keys() if keys else _Keys("", "", None)
            names = ("access_key_id", "secret_access_key", "token", "expires_at")
            return dict(zip(names, (*found, datetime.now(UTC) + _LEASE), strict=True))

        return S3Store(self.bucket, config=config, credential_provider=provide, **self.client_settings(endpoint))

    def drop_uploads(self, key: str) -> None:
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session

        region, endpoint, keys = self._route()
        if keys is None:
            return
        login = dict(zip(("aws_access_key_id", "aws_secret_access_key", "aws_session_token"), keys(), strict=True))
        brief = Config(connect_timeout=3, read_timeout=3, retries={"total_max_attempts": 1})
        client = Session().create_client("s3", region, endpoint_url=endpoint, config=brief, **login)
        with closing(client), suppress(BotoCoreError, ClientError):
            for upload in client.list_multipart_uploads(Bucket=self.bucket, Prefix=key).get("Uploads", ()):
                if upload["Key"] == key:
                    client.abort_multipart_upload(Bucket=self.bucket, Key=key, UploadId=upload["UploadId"])

    def _route(self) -> _Route:
        region = self.region or _variable("AWS_REGION", "AWS_DEFAULT_REGION")
        endpoint = self.endpoint or _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
        given = self._given_keys()
        keys = (lambda: given) if given else None
        if not (region and (keys or self.anonymous)) or self.profile or _variable("AWS_PROFILE"):
            profile, keys = self._ask_botocore(keys)
            region, endpoint = region or profile.get("region"), endpoint or profile.get("endpoint_url")
        return _Route(region or "us-east-1", endpoint and endpoint.rstrip("/"), keys)

    def _given_keys(self) -> _Keys | None:
        if self.credentials is not None:
            given = json_object(self.credentials, "aws_credential_ref", _EXPECTED)
            # Also takes the spelling in which the `aws` command prints keys.
            fields = {name.lower().replace("_", "").removeprefix("aws"): value for name, value in given.items()}
            parts: list[Any] = [fields.get(name) for name in ("accesskeyid", "secretaccesskey", "sessiontoken")]
            if not all(part and isinstance(part, str) for part in parts[: 3 if parts[2] else 2]):
                raise Failure(f'"aws_credential_ref" must hold {_EXPECTED}', "invalid_config")
            return _Keys(*parts)
        key_id, secret = _variable("AWS_ACCESS_KEY_ID"), _variable("AWS_SECRET_ACCESS_KEY")
        if key_id and secret and not (self.profile or self.anonymous):
            return _Keys(key_id, secret, _variable("AWS_SESSION_TOKEN"))
        return None

    def _ask_botocore(self, keys: Callable[[], _Keys] | None) -> tuple[dict[str, str], Callable[[], _Keys] | None]:
        """The profile's settings; and keys, from the chain if none are known."""
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session

        try:
            session = Session(profile=self.profile)
            if not (keys or self.anonymous):
                if (found := session.get_credentials()) is None:
                    raise no_credentials("AWS", "no key, profile or role", _ADVICE)
                keys = lambda: _Keys(*found.get_frozen_credentials()[:3])  # noqa: E731
                keys()
            return session.get_scoped_config(), keys
        except (BotoCoreError, ClientError, OSError) as error:
            raise no_credentials("AWS", error, _ADVICE) from None


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)
