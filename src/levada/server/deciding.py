"""The page that a notice links to. Showing it decides nothing, since mail scanners and previews follow links."""

import asyncio
import logging
import time
from html import escape
from typing import Any, NamedTuple

import msgspec
from starlette.types import Receive, Scope

from levada.engine import control
from levada.engine.links import LINKS, Link
from levada.node import Reply
from levada.node.notices import shown_time
from levada.problems import Failure
from levada.server.access import Headers, refuse_other_origins
from levada.server.api.runs import LONGEST_COMMENT, LONGEST_NAME, Decision
from levada.server.bodies import parse_fields
from levada.server.pages import page
from levada.server.replies import Refusal, read_body
from levada.store.history import named
from levada.store.store import Store

LARGEST_FORM = 200_000

# Enter in a field presses a form's first button, unless that is disabled.
_FORM = f"""<form method="post"><button disabled hidden></button>
<label>Your name <input name="by" maxlength="{LONGEST_NAME}" autocomplete="name"></label>
<label>Comment <textarea name="comment" rows="3" maxlength="{LONGEST_COMMENT}"></textarea></label>
<button name="approved" value="true">Approve</button> <button name="approved" value="false">Reject</button></form>"""

_log = logging.getLogger(__name__)


class Closed(NamedTuple):
    """Why a link can decide nothing."""

    title: str
    reason: str
    status: int = 410


_UNKNOWN = Closed("This link is not valid", "Check that the whole of it was copied.", 404)
_OVER = Closed("No longer open", "The run is not waiting for this decision any more.")
_TIMED_OUT = Closed("Timed out", "Nobody decided in time.")
_EXPIRED = Closed("This link has expired", "The question is still open: tell whoever runs the flow what you decide.")
_UNAVAILABLE = Closed("Not available now", "The server cannot reach its store. Try the link again in a minute.", 503)


class Standing(NamedTuple):
    flow: str = ""
    question: str | None = None
    closed: Closed | None = None


async def answer_link(store: Store, scope: Scope, headers: Headers, receive: Receive) -> Reply:
    decision = None
    if scope["method"] == "POST":
        refuse_other_origins(headers)
        decision = _decision_in(await read_body(receive, LARGEST_FORM))
    elif scope["method"] not in ("GET", "HEAD"):
        raise Refusal(405, "this path takes GET, POST", "method_not_allowed", {"allow": "GET, POST"})
    try:
        return await asyncio.to_thread(_visit, store, scope["path"].removeprefix(LINKS), decision)
    except Failure as failure:
        _log.error("the link to an approval cannot be served: %s", failure.message)
        return _closed_page(_UNAVAILABLE)


def _decision_in(body: bytes) -> Decision:
    # A browser counts a line break as one character, and sends it as two.
    fields = parse_fields(body.replace(b"%0D%0A", b"%0A"))
    try:
        return msgspec.convert({name: value for name, value in fields.items() if value}, Decision, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(422, f"the form does not fit: {error}", "invalid_request") from None


def _visit(store: Store, token: str, decision: Decision | None) -> Reply:
    link = Link.from_token(token, store.cipher)
    if link is None:
        return _closed_page(_UNKNOWN)
    flow, question, closed = _standing(store, link)
    asked = f'<blockquote dir="auto">{escape(question)}</blockquote>' if question else ""
    if decision is None:
        footing = f"<p><small>This link works until {shown_time(link.expires_at)}.</small></p>"
        return _closed_page(closed, asked) if closed else page(f"{flow} waits for a decision", asked + _FORM + footing)
    if not closed and (
        answer := control.decide(store, link.run_id, link.step, decision.approved, decision.by, decision.comment)
    ):
        return _closed_page(_decided(answer), asked)
    closed = closed or _standing(store, link).closed or _OVER
    return _closed_page(
        closed._replace(status=409), f'<p role="alert">What you sent came too late, and changed nothing.</p>{asked}'
    )


def _standing(store: Store, link: Link) -> Standing:
    # The signal is read first: by the time that the end of its run has dropped it, the journal has the answer.
    signal = store.signals.get(link.run_id, link.step)
    if (row := store.runs.find(link.run_id)) is None:
        return Standing(closed=_OVER)
    path, _, name = link.step.partition(":")
    record = dict(store.history(row.id).steps()).get(path)
    if record is None or record.started_at != link.asked_at:
        # The journal drops the steps of a finished iteration.
        return Standing(closed=_decided(signal) if signal and record is None else _OVER)
    is_expired = link.expires_at < time.time()
    closed: Closed | None
    if answer := record.notes.get(named("answer", name), signal):
        closed = _decided(answer)
    elif named("answer", name) in record.notes:
        closed = _TIMED_OUT
    elif row.ended_at or record.ended_at or record.question is None:
        closed = _OVER
    elif record.until and record.until < time.time():
        closed = _TIMED_OUT
    else:
        closed = _EXPIRED if is_expired else None
    flow = store.runs.flow(row.digest)
    return Standing(flow.name if flow else "", None if is_expired else record.question, closed)


def _decided(answer: dict[str, Any]) -> Closed:
    by = f" by {answer['by']}" if answer["by"] else ""
    return Closed(answer["decision"].title(), f"Decided{by} on {shown_time(answer['at'].timestamp())}.", 200)


def _closed_page(closed: Closed, above: str = "") -> Reply:
    return page(closed.title, f"{above}<p>{escape(closed.reason)}</p>", closed.status)
