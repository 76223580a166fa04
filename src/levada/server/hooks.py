"""Webhooks and forms: from a request under /hooks/ to a run."""

import asyncio
import logging
import re
import time
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from starlette.types import Receive, Scope

from levada.data.values import as_text
from levada.expressions import Names
from levada.flow.model import CheckedFlow
from levada.flow.triggers import Form, Signed, Webhook
from levada.node import Reply
from levada.problems import Failure, Invalid
from levada.server import forms, signatures
from levada.server.access import Access, Headers, refuse_other_origins
from levada.server.bodies import FORM_TYPES, parse_body, parse_fields
from levada.server.callers import accepted_reply, replies, submit_and_wait
from levada.server.pages import HOOKS
from levada.server.replies import Refusal, read_body
from levada.server.service import Overloaded, Service, Unavailable

_CREDENTIAL = re.compile(r"authorization|cookie|api-?key|secret|password|token|jwt")
FORM_REPLY_SECONDS = 30
_SOON = {"retry-after": "1"}

_log = logging.getLogger(__name__)


class Hook(NamedTuple):
    flow: CheckedFlow
    trigger: Webhook | Form
    replies: bool


class Hooks:
    def __init__(self, service: Service, access: Access) -> None:
        self._service = service
        self._access = access
        self._flows: dict[str, CheckedFlow] = {}
        self._routes: dict[str, dict[str, Hook]] = {}

    async def answer(self, scope: Scope, headers: Headers, receive: Receive) -> Reply:
        hook = self._find(scope["path"], scope["method"])
        try:
            if isinstance(hook.trigger, Webhook):
                return await self._webhook(hook, hook.trigger, scope, headers, receive)
            return await self._form(hook, scope["method"], headers, receive)
        except Invalid as invalid:
            raise Refusal(422, str(invalid), "invalid_input") from None
        except Overloaded:
            raise Refusal(429, "too many runs are under way; send it again soon", "rate_limited", _SOON) from None
        except (Unavailable, Failure) as trouble:
            # The caller may be anyone, so the reason goes to the log.
            _log_once(hook.flow.name, str(trouble), minute=time.monotonic() // 60)
            message = "the server cannot take this now, and its log says why; send it again soon"
            raise Refusal(503, message, "unavailable", _SOON) from None

    def _find(self, path: str, method: str) -> Hook:
        if (flows := self._service.library.flows) is not self._flows:
            self._flows, self._routes = flows, _routes(flows)
        methods = self._routes.get(path.rstrip("/"))
        if methods is None:
            raise Refusal(404, "no flow has a webhook or a form at this path", "not_found")
        if method not in methods:
            allowed = ", ".join(sorted(methods))
            raise Refusal(405, f"this path takes {allowed}", "method_not_allowed", {"allow": allowed})
        return methods[method]

    async def _webhook(self, hook: Hook, webhook: Webhook, scope: Scope, headers: Headers, receive: Receive) -> Reply:
        refuse_other_origins(headers)
        if webhook.auth == "token":
            self._access.require_token(headers)
        body = await read_body(receive)
        if isinstance(signed := webhook.auth, Signed):
            secret = await asyncio.to_thread(self._service.engine.secret, signed.hmac)
            signatures.verify(signed, secret, headers, body, self._service.engine.clock.now())
        trigger = {
            "method": scope["method"],
            "headers": {name: value for name, value in headers.items() if not _is_credential(name)},
            "query": parse_fields(scope["query_string"]) if scope["query_string"] else {},
            "body": await parse_body(body, headers),
        }
        del body  # It may be large, and the reply slow.
        key = _dedupe_value(webhook, trigger) or headers.get("idempotency-key")
        once = _once(f"{webhook.method} {webhook.path}", key) if key else None
        if hook.replies:
            return await submit_and_wait(self._service, hook.flow, trigger, once, webhook.reply_timeout, receive)
        return accepted_reply((await self._service.submit(hook.flow, trigger, once=once)).run_id)

    async def _form(self, hook: Hook, method: str, headers: Headers, receive: Receive) -> Reply:
        # Any site may link to a form, as showing it does nothing.
        if method == "POST":
            refuse_other_origins(headers)
        if hook.trigger.auth != "none":
            self._access.require_token_or_cookie(headers)
        if method == "GET":
            return forms.form_page(hook.flow)
        if not headers.get("content-type", "").lower().startswith(FORM_TYPES):
            raise Refusal(415, f"a form is sent as {' or '.join(FORM_TYPES)}", "invalid_request")
        sent = await parse_body(await read_body(receive), headers) or {}
        input = forms.input_from(hook.flow, sent)
        once = _once(f"form {hook.trigger.path}", as_text(sent.get(forms.ONCE_FIELD)))
        try:
            if hook.replies:
                return await submit_and_wait(self._service, hook.flow, input, once, FORM_REPLY_SECONDS, receive)
            return forms.receipt_page(hook.flow, (await self._service.submit(hook.flow, input, once=once)).run_id)
        except Invalid as invalid:
            return forms.form_page(hook.flow, sent, str(invalid))


@lru_cache
def _log_once(flow: str, trouble: str, minute: float) -> None:
    _log.error('requests for the flow "%s" are turned away: %s', flow, trouble)


def _routes(flows: dict[str, CheckedFlow]) -> dict[str, dict[str, Hook]]:
    routes: dict[str, dict[str, Hook]] = {}
    for flow in flows.values():
        has_reply = replies(flow.graph) or bool(flow.on_failure and replies(flow.on_failure))
        for trigger in flow.keys.triggers:
            if way := trigger.webhook or trigger.form:
                for method, path in trigger.requests:
                    routes.setdefault(HOOKS + path, {})[method] = Hook(flow, way, has_reply)
    return routes


def _dedupe_value(webhook: Webhook, trigger: dict[str, Any]) -> str | None:
    if webhook.dedupe_expression is None:
        return None
    try:
        return as_text(webhook.dedupe_expression.evaluate(Names({"trigger": trigger})))
    except Failure as failure:
        raise Invalid(f'the request does not fit "dedupe_expression": {failure.message}') from None


def _once(way_in: str, key: str | None) -> str | None:
    """A key belongs to one way into a flow, so that callers of an open one cannot use up another's."""
    return f"hook:{way_in}:{sha256(key.encode()).hexdigest()}" if key else None


@lru_cache(maxsize=1024)
def _is_credential(header: str) -> bool:
    return _CREDENTIAL.search(header) is not None
