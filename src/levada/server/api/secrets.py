"""Secrets can be written and named, but never read."""

from typing import Annotated, TypedDict

import msgspec

from levada.server.api.routes import Routes, not_found
from levada.server.service import Service

routes = Routes()

Name = Annotated[str, msgspec.Meta(max_length=200, description="Letters, digits, _ and -, from a letter or _.")]


class Secret(msgspec.Struct, forbid_unknown_fields=True):
    value: Annotated[str, msgspec.Meta(min_length=1, max_length=100_000)]


class SecretNames(TypedDict):
    names: list[str]


@routes.add("GET", "/secrets")
def list_secrets(service: Service) -> SecretNames:
    """The names of the secrets in the store."""
    return {"names": service.store.secrets.names()}


@routes.add("PUT", "/secrets/{name}", 204)
def set_secret(service: Service, name: Name, body: Secret) -> None:
    """Store a secret, encrypted."""
    service.store.secrets.set(name, body.value)


@routes.add("DELETE", "/secrets/{name}", 204)
def delete_secret(service: Service, name: str) -> None:
    """Remove a secret from the store."""
    if not service.store.secrets.delete(name):
        raise not_found(f'there is no secret "{name}" in the store')
