"""The REST API."""

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from levada.problems import Failure, Invalid
from levada.server import tracing
from levada.server.api import (
    about,
    events,
    expressions,
    files,
    flows,
    nodes,
    output,
    places,
    recent,
    runs,
    secrets,
    steps,
    timeline,
    trials,
)
from levada.server.api.mcp import serve_mcp
from levada.server.api.routes import Route, not_found
from levada.server.metrics import Metrics
from levada.server.replies import Refusal
from levada.server.service import Overloaded, Service, Unavailable

_MODULES = (
    about,
    nodes,
    files,
    flows,
    runs,
    recent,
    steps,
    places,
    trials,
    timeline,
    output,
    events,
    secrets,
    expressions,
)
ROUTES = [route for module in _MODULES for route in module.routes]


def make_api(service: Service) -> ASGIApp:
    """It checks no token: that is for the app around it."""
    paths = [_path(path) for path in dict.fromkeys(route.path for route in ROUTES)]
    paths.append(routing.Route("/mcp", serve_mcp, methods=["POST"]))
    refused = (Refusal, HTTPException, Invalid, Overloaded, Unavailable, Failure, OSError, Exception)
    api = Starlette(routes=paths, exception_handlers=dict.fromkeys(refused, _refuse))
    api.router.redirect_slashes = False
    api.state.service, api.state.routes, api.state.metrics = service, ROUTES, Metrics(service)
    tracing.set_up(service)
    return api


def _path(path: str) -> routing.Route:
    by_method: dict[str, Route] = {route.method: route for route in ROUTES if route.path == path}

    async def serve(request: Request) -> Response:
        return await by_method["GET" if request.method == "HEAD" else request.method].serve(request)

    return routing.Route(path, serve, methods=list(by_method))


async def _refuse(request: Request, error: Exception) -> Response:
    status, headers, body = _as_refusal(error).reply()
    return Response(body, status, headers)


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException(status_code=405):
            allowed = (error.headers or {})["Allow"]
            return Refusal(405, f"this path takes {allowed}", "method_not_allowed", {"allow": allowed})
        case HTTPException():
            return not_found("there is no such route; /openapi.json lists them")
        case Invalid():
            return Refusal(422, str(error), "invalid_input")
        case Overloaded():
            return Refusal(429, str(error), "rate_limited", {"retry-after": "1"})
        case Unavailable() | Failure() | OSError():
            return Refusal(503, str(error), "unavailable", {"retry-after": "1"})
    return Refusal(500, "this is a fault in Levada; the server's log has its details", "internal")
