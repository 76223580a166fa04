"""The ASGI app: every request is checked here. Webhooks then pass through no framework."""

from starlette.types import ASGIApp, Receive, Scope, Send

from levada.engine.links import LINKS
from levada.node import Reply
from levada.server.access import SIGN_IN_PATH, Access, headers_of, refuse_other_origins
from levada.server.api import make_api
from levada.server.canvas import ASSETS, canvas_file
from levada.server.deciding import answer_link
from levada.server.hooks import Hooks
from levada.server.pages import HOOKS, refusal_page
from levada.server.replies import LARGEST_BODY, Refusal, send_reply, too_large
from levada.server.service import Service

LARGEST_HEAD = 64_000


def make_app(service: Service, token: str, is_loopback: bool = True) -> ASGIApp:
    access = Access(token, is_loopback)
    hooks, api = Hooks(service, access), make_api(service)

    async def answer(scope: Scope, receive: Receive) -> Reply | None:
        """None for a request that may go on to the API."""
        path, headers = scope["path"], headers_of(scope)
        if sum(map(len, headers.values())) > LARGEST_HEAD:
            raise Refusal(431, f"the headers are larger than {LARGEST_HEAD:,} bytes", "limit_exceeded")
        if float(headers.get("content-length", 0)) > LARGEST_BODY:
            raise too_large(LARGEST_BODY)
        # A link is its own credential, so neither the server's name nor a token matters.
        if path.startswith(LINKS):
            return await answer_link(service.store, scope, headers, receive)
        access.refuse_rebinding(headers, scope)
        if path.startswith(HOOKS):
            return await hooks.answer(scope, headers, receive)
        refuse_other_origins(headers)
        if path == "/health":
            return None
        access.refuse_other_hosts(headers)
        if path == SIGN_IN_PATH:
            return access.sign_in(scope)
        access.require_token_or_cookie(headers)
        return canvas_file(path) if scope["method"] == "GET" and (path == "/" or path.startswith(ASSETS)) else None

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            reply = await answer(scope, receive)
        except Refusal as refusal:
            is_a_browser = headers_of(scope).get("accept", "").startswith("text/html,application/xhtml+xml")
            reply = refusal_page(refusal) if is_a_browser else refusal.reply()
        await (send_reply(send, reply) if reply else api(scope, receive, send))

    return app
