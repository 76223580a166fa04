"""A route is declared once, by a function's signature, which gives both its checks and its description.

`service` and `request` are handed in. Other parameters are, by name, a part of the path, the JSON `body`, the
`idempotency_key` header, or else a query parameter. A plain `def` may block, and so runs in a thread.
"""

import asyncio
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from levada.data.lazy import holds_lazy
from levada.data.values import from_json, json_pieces, to_json_bytes
from levada.problems import Failure, suggest
from levada.server.replies import Refusal, read_body

JSON = "application/json"
HEADERS = {"idempotency_key": "Idempotency-Key", "last_event_id": "Last-Event-ID"}
LONGEST_QUICK_BODY = 100_000

Limit = Annotated[int, msgspec.Meta(ge=1, le=1000, description="The most entries in the reply.")]
Offset = Annotated[int, msgspec.Meta(ge=0, le=2**53, description="How many entries to pass over.")]

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


class Route:
    def __init__(
        self,
        method: str,
        path: str,
        handler: Callable[..., Any],
        status: int,
        media_type: str,
        refusals: tuple[int, ...],
    ) -> None:
        self.method = method
        self.path = path
        self.handler = handler
        self.status = status
        self.media_type = media_type
        self.refusals = refusals
        """The statuses that it may give beyond those of every route."""
        self.types = get_type_hints(handler, include_extras=True)
        self.parameters = inspect.signature(handler).parameters
        in_path = re.findall(r"\{(\w+)", path)
        self.places = {
            name: "path" if name in in_path else "header" if name in HEADERS else "query"
            for name in self.parameters
            if name not in ("service", "request", "body")
        }
        # A parameter can be left out, but it cannot be null.
        self.types |= {
            name: get_args(self.types[name])[0] for name in self.places if self.parameters[name].default is None
        }

    async def serve(self, request: Request) -> Response:
        arguments = self._read_parameters(request)
        handed = {"service": request.app.state.service, "request": request}
        arguments |= {name: value for name, value in handed.items() if name in self.parameters}
        if "body" in self.parameters:
            arguments["body"] = await read_json(request, self.types["body"])
        if inspect.iscoroutinefunction(self.handler):
            return self._reply(await self.handler(**arguments))
        return await asyncio.to_thread(lambda: self._reply(self.handler(**arguments)))

    def _read_parameters(self, request: Request) -> dict[str, Any]:
        known = [name for name, place in self.places.items() if place == "query"]
        for name in request.query_params:
            if name not in known:
                raise unfit(f'there is no parameter "{name}"; {suggest(name, known, "parameters")}')
            if len(request.query_params.getlist(name)) > 1:
                raise unfit(f'the parameter "{name}" is given more than once')
        sources = {"path": request.path_params, "query": request.query_params, "header": request.headers}
        arguments = {}
        for name, place in self.places.items():
            label = HEADERS.get(name, name)
            if (text := sources[place].get(label)) is None:
                continue
            if "\0" in text:
                raise unfit(f"{label} holds a null character")
            try:
                arguments[name] = msgspec.convert(text, self.types[name], strict=False)
            except msgspec.ValidationError as error:
                raise unfit(f"{label} does not fit: {error}") from None
        return arguments

    def _reply(self, value: Any) -> Response:
        if isinstance(value, Response):
            return value
        if self.status == 204:
            return Response(status_code=204)
        if self.media_type != JSON:
            kind = Response if isinstance(value, str) else StreamingResponse
            return kind(value, self.status, {"cache-control": "no-store"}, self.media_type)
        if holds_lazy(value):
            return StreamingResponse(json_pieces(value), self.status, media_type=JSON)
        return Response(to_json_bytes(value), self.status, media_type=JSON)


class Routes(list[Route]):
    def add(
        self, method: str, path: str, status: int = 200, media_type: str = JSON, refusals: tuple[int, ...] = ()
    ) -> Callable[[_Handler], _Handler]:
        def declare(handler: _Handler) -> _Handler:
            self.append(Route(method, path, handler, status, media_type, refusals))
            return handler

        return declare


async def read_json(request: Request, kind: Any) -> Any:
    """No body is null, or, where an object of ours is wanted, an empty one."""
    data = await read_body(request.receive)
    if not data:
        value: Any = None if kind is Any else {}
    else:
        try:
            value = from_json(data) if len(data) <= LONGEST_QUICK_BODY else await asyncio.to_thread(from_json, data)
        except Failure as failure:
            raise Refusal(400, f"the body cannot be read: {failure.message}", "invalid_request") from None
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise unfit(f"the body does not fit: {error}") from None


def unfit(message: str) -> Refusal:
    return Refusal(422, message, "invalid_request")


def not_found(message: str) -> Refusal:
    return Refusal(404, message, "not_found")
