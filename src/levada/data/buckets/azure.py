"""Azure Blob Storage."""

import logging
import os
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple
from urllib.parse import parse_qs, urlsplit

from levada.data.buckets.access import Access, check_endpoint, no_credentials
from levada.problems import Failure

if TYPE_CHECKING:
    from obstore.store import ObjectStore

_SCOPE = "https://storage.azure.com/.default"
_ADVICE = 'set "connection_ref" or "credential_ref", or run `az login`; or, for a public container, "anonymous: true"'


class _Account(NamedTuple):
    name: str
    endpoint: str
    credential: str | None
    """A key or a shared access signature."""


class AzureAccess(Access, frozen=True, kw_only=True):
    """Without a key or a signature, tokens come from azure-identity."""

    connection: str | None = None
    """A connection string, in place of `account_url` and `credentials`."""
    account_url: str | None = None

    noun: ClassVar[str] = "container"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.account_url is not None:
            check_endpoint(self.account_url)
        if self.connection is not None and (self.account_url or self.credentials or self.anonymous):
            raise ValueError('needs no "account_url", "credential_ref" or "anonymous" beside "connection_ref"')

    @property
    def root(self) -> str:
        return f"{self._account().endpoint}/{self.bucket}/"

    def secrets(self) -> list[str]:
        credential = self._account().credential
        return [credential, *parse_qs(credential).get("sig", ())] if credential else []

    def open(self) -> "ObjectStore":
        from obstore.store import AzureStore

        name, endpoint, credential = self._account()
        config: Any = {"account_name": name, "endpoint": endpoint, "skip_signature": self.anonymous}
        if credential or self.anonymous:
            fixed = {"sas_token" if "sig=" in (credential or "") else "access_key": (credential or "").lstrip("?")}
            provide: Any = (fixed | {"expires_at": None}).copy
        else:
            provide = _token_provider()
        return AzureStore(self.bucket, config=config, credential_provider=provide, **self.client_settings(endpoint))

    def _account(self) -> _Account:
        account = self._named_account()
        return account._replace(endpoint=self.endpoint.rstrip("/")) if self.endpoint else account

    def _named_account(self) -> _Account:
        if self.connection is None and (url := self.account_url or self.endpoint):
            return _at(url, self.credentials)
        connection = os.environ.get("AZURE_STORAGE_CONNECTION_STRING") if self.connection is None else self.connection
        if connection is None or self.credentials or self.anonymous:
            raise Failure('needs "connection_ref" or "account_url", to tell which account is meant', "invalid_config")
        return _from_connection_string(connection)


def _at(endpoint: str, credential: str | None) -> _Account:
    """The account's name starts the host; an emulator has it in the path."""
    url = urlsplit(endpoint)
    name = url.path.strip("/") or (url.hostname or "").partition(".")[0].removesuffix("-secondary")
    return _Account(name, endpoint.rstrip("/"), credential and credential.strip())


def _from_connection_string(text: str) -> _Account:
    fields = {name.strip().lower(): value.strip() for name, _, value in (f.partition("=") for f in text.split(";"))}
    name, credential = fields.get("accountname"), fields.get("accountkey") or fields.get("sharedaccesssignature")
    scheme, suffix = fields.get("defaultendpointsprotocol", "https"), fields.get("endpointsuffix", "core.windows.net")
    endpoint = fields.get("blobendpoint") or (name and f"{scheme}://{name}.blob.{suffix}")
    if not (endpoint and credential):
        parts = "AccountName or BlobEndpoint, and AccountKey or SharedAccessSignature"
        raise Failure(f"the connection string must have {parts}", "invalid_config")
    try:
        check_endpoint(endpoint)
    except ValueError as error:
        raise Failure(f"the connection string {error}", "invalid_config") from None
    account = _at(endpoint, credential)
    return account._replace(name=name or account.name)


def _token_provider() -> Callable[[], dict[str, Any]]:
    from azure.core.exceptions import AzureError
    from azure.identity import DefaultAzureCredential

    def provide() -> dict[str, Any]:
        token = chain.get_token(_SCOPE)
        return {"token": token.token, "expires_at": datetime.fromtimestamp(token.expires_on, UTC)}

    # With no handler, Python would print the library's account of each failure beside ours.
    if not (logger := logging.getLogger("azure.identity")).handlers:
        logger.addHandler(logging.NullHandler())
    try:
        chain = DefaultAzureCredential()
        provide()
    except (AzureError, ValueError) as error:
        raise no_credentials("Azure", error, _ADVICE) from None
    return provide
