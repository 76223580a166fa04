"""Where a model is served, and which key may be sent there."""

import os
import re
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from levada.node import Failure, Trusted, require

Provider = Literal["openai", "anthropic", "ollama"]
Api = Literal["openai", "anthropic"]

_USUAL_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "ollama": "http://127.0.0.1:11434/v1",
}
_VISIBLE = re.compile(r"[!-~]+")


class BaseUrl(Trusted):
    __slots__ = ()

    @classmethod
    def checked(cls, text: str) -> str:
        url = text.strip().rstrip("/")
        parts = urlsplit(url)
        names_a_server = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if not (names_a_server and _VISIBLE.fullmatch(url)):
            raise ValueError("must be a URL such as http://localhost:8080/v1")
        if "@" in parts.netloc or "?" in url or "#" in url:
            raise ValueError('must have no login, query or fragment; a key goes in "api_key_ref"')
        return url.removesuffix("/chat/completions")


class ApiKey(Trusted):
    __slots__ = ()

    @classmethod
    def checked(cls, text: str) -> str:
        if not _VISIBLE.fullmatch(text.strip()):
            raise ValueError("must be a key alone, in ASCII and with no space")
        return text.strip()


class Endpoint(NamedTuple):
    api: Api
    url: str
    key: str | None
    is_usual: bool
    """It is the one that the vendor's variables in the environment are meant for."""


def api_of(provider: object) -> Api:
    return "anthropic" if provider == "anthropic" else "openai"


def require_client(provider: object) -> None:
    """For `check_step`. A provider that a template gives is checked by the first call."""
    if isinstance(provider, str) and provider in _USUAL_URLS:
        require(api_of(provider), api_of(provider))


def endpoint_of(provider: Provider, base_url: str | None, key: str | None) -> Endpoint:
    if provider == "ollama":
        url = base_url or _USUAL_URLS[provider]
        return Endpoint("openai", url if urlsplit(url).path else f"{url}/v1", key, is_usual=False)
    url_variable, key_variable = f"{provider.upper()}_BASE_URL", f"{provider.upper()}_API_KEY"
    usual_url = _variable(url_variable, BaseUrl) or _USUAL_URLS[provider]
    url = base_url or usual_url
    if provider == "anthropic":
        url, usual_url = url.removesuffix("/v1"), usual_url.removesuffix("/v1")
    if url == usual_url:
        key = key or _variable(key_variable, ApiKey)
    if url == _USUAL_URLS[provider] and not key:
        raise Failure(f'{provider} needs a key; set "api_key_ref: secret:NAME", or {key_variable}', "missing_secret")
    return Endpoint(provider, url, key, is_usual=url == usual_url)


def _variable(name: str, kind: type[Trusted]) -> str | None:
    try:
        return kind.checked(text) if (text := os.environ.get(name)) else None
    except ValueError as error:
        raise Failure(f"the variable {name} {error}", "invalid_config") from None
