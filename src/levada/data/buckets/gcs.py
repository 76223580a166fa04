"""Google Cloud Storage."""

from datetime import UTC
from typing import TYPE_CHECKING, Any

from levada.data.buckets.access import Access, json_object, no_credentials
from levada.problems import Failure

if TYPE_CHECKING:
    from obstore.store import ObjectStore

_SCOPES = ["https://www.googleapis.com/auth/devstorage.read_write"]
_EXPECTED = "the JSON key of a service account"
_ADVICE = 'set "credentials_ref" or GOOGLE_APPLICATION_CREDENTIALS; or, for a public bucket, "anonymous: true"'


class GcsAccess(Access, frozen=True, kw_only=True):
    """Tokens come from google-auth, as obstore knows neither federated nor impersonated accounts."""

    @property
    def root(self) -> str:
        return f"gs://{self.bucket}/"

    def secrets(self) -> list[str]:
        return [] if self.credentials is None else [str(self._key(self.credentials).get("private_key", ""))]

    def open(self) -> "ObjectStore":
        from obstore.store import GCSStore

        config: Any = {"skip_signature": self.anonymous}
        if self.endpoint:
            config["base_url"] = self.endpoint.rstrip("/")
        provide: Any = (lambda: {"token": "", "expires_at": None}) if self.anonymous else self._provider()
        return GCSStore(self.bucket, config=config, credential_provider=provide, **self.client_settings(self.endpoint))

    def _provider(self) -> Any:
        from google.auth.exceptions import GoogleAuthError
        from google.auth.transport.requests import Request

        def provide() -> dict[str, Any]:
            account.refresh(Request())
            token = account.token.decode() if isinstance(account.token, bytes) else account.token
            return {"token": token, "expires_at": account.expiry and account.expiry.replace(tzinfo=UTC)}

        try:
            account = self._account()
            provide()
        except GoogleAuthError as error:
            raise no_credentials("Google Cloud", error, _ADVICE) from None
        return provide

    def _account(self) -> Any:
        import google.auth
        from google.oauth2.service_account import Credentials

        if self.credentials is None:
            return google.auth.default(_SCOPES)[0]
        from_key: Any = Credentials.from_service_account_info
        try:
            return from_key(self._key(self.credentials), scopes=_SCOPES)
        except (ValueError, TypeError):
            raise Failure(f'"credentials_ref" must hold {_EXPECTED}, whole', "invalid_config") from None

    @staticmethod
    def _key(text: str) -> dict[str, Any]:
        return json_object(text, "credentials_ref", _EXPECTED)
