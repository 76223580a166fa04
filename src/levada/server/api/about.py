"""What a server says of itself."""

from typing import Any, Literal, TypedDict

from starlette.requests import Request

from levada.server.api.openapi import describe
from levada.server.api.routes import Routes
from levada.server.replies import Refusal
from levada.server.service import Service

routes = Routes()


class Health(TypedDict):
    status: Literal["ok"]


@routes.add("GET", "/health")
async def check_health(service: Service) -> Health:
    """Whether the server can take runs."""
    if not service.is_healthy:
        raise Refusal(503, "the store cannot be reached", "unavailable")
    return {"status": "ok"}


@routes.add("GET", "/metrics", media_type="text/plain; version=0.0.4")
async def show_metrics(request: Request) -> str:
    """This process's metrics, for Prometheus."""
    return str(request.app.state.metrics.page())


@routes.add("GET", "/openapi.json")
def describe_api(request: Request) -> dict[str, Any]:
    """This description."""
    return describe(request.app.state.routes)
