"""The OpenAPI 3.1 description of routes."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, TypedDict

import msgspec

from levada.server.api.routes import HEADERS, JSON, Route

_REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    404: "There is no such thing.",
    409: "The state of the run or the file does not allow this.",
    413: "The body is too large.",
    422: "A parameter or the body does not fit.",
    429: "Too many runs are waiting to start.",
    503: "The store cannot be reached, or the server is stopping.",
}


class Reason(TypedDict):
    code: str
    message: str


class Refused(TypedDict):
    error: Reason


def describe(routes: Sequence[Route]) -> dict[str, Any]:
    components: dict[str, Any] = {}
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(route.path.replace(":path}", "}"), {})[route.method.lower()] = _operation(route, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Levada", "version": version("levada")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, components: dict[str, Any]) -> dict[str, Any]:
    def schema(kind: Any) -> dict[str, Any]:
        (own,), named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        components.update(named)
        return own

    def content(kind: Any, media_type: str = JSON) -> dict[str, Any]:
        return {"content": {media_type: {"schema": schema(kind if media_type == JSON else str)}}}

    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    success = {} if route.status == 204 else content(route.types["return"], route.media_type)
    responses = {str(route.status): {"description": summary} | success}
    responses |= {str(status): {"description": _REFUSALS[status]} | content(Refused) for status in _refusals(route)}
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": description,
        "parameters": [_parameter(route, name, schema(route.types[name])) for name in route.places],
        "responses": responses,
    }
    if "body" in route.parameters:
        kind = route.types["body"]
        is_needed = kind is not Any and any(field.required for field in msgspec.structs.fields(kind))
        operation["requestBody"] = {"required": is_needed} | content(kind)
    return operation | ({"security": []} if route.path == "/health" else {})


def _refusals(route: Route) -> list[int]:
    of_body = (400, 413) if "body" in route.parameters else ()
    of_path = (404,) if "path" in route.places.values() else ()
    return sorted({401, 422, 503, *of_body, *of_path, *route.refusals})


def _parameter(route: Route, name: str, schema: dict[str, Any]) -> dict[str, Any]:
    if (default := route.parameters[name].default) not in (None, inspect.Parameter.empty):
        schema = schema | {"default": default}
    place = route.places[name]
    return {"name": HEADERS.get(name, name), "in": place, "required": place == "path", "schema": schema}
