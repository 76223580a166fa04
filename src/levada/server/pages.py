"""The server's own pages, which run no script."""

from collections.abc import Iterator
from html import escape
from http import HTTPStatus
from urllib.parse import quote

from levada.flow.model import CheckedFlow
from levada.node import Reply
from levada.server.library import Library
from levada.server.replies import Refusal

HOOKS = "/hooks/"

_HEADERS = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-robots-tag": "noindex",
}
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 40rem; margin: 3rem auto; padding: 0 1rem }
label { display: block; margin: 1rem 0; font-weight: 600 }
label:has([required]) > span::after { content: " *"; color: #d33 }
small { display: block; font-weight: 400; opacity: .75 }
input:not([type=checkbox]), select, textarea { display: block; width: 100%; box-sizing: border-box }
input, select, textarea, button { font: inherit; font-weight: 400; padding: .4rem }
[type=checkbox] { margin: 0 .5rem 0 0 }
[type=file] { padding-left: 0 }
button { padding: .4rem 1.5rem; margin-right: .5rem; cursor: pointer }
h1, p, blockquote { overflow-wrap: anywhere }
h1 { line-height: 1.2 }
blockquote { margin: 1.5rem 0; padding: .75rem 1rem; border-radius: 4px; background: #8882; white-space: pre-wrap }
pre { overflow-x: auto }
[role=alert] { border-left: 4px solid #d33; padding-left: 1rem; white-space: pre-wrap }
"""


def page(title: str, content: str, status: int = 200) -> Reply:
    """`title` is text, and `content` is HTML."""
    html = (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>{content}</html>"
    )
    return Reply(status, _HEADERS, html.encode())


def refusal_page(refusal: Refusal) -> Reply:
    shown = page(HTTPStatus(refusal.status).phrase, f'<p role="alert">{escape(refusal.message)}</p>', refusal.status)
    return shown._replace(headers=shown.headers | refusal.headers)


def flows_page(library: Library) -> Reply:
    flows = "".join("".join(_listed(flow)) for _, flow in sorted(library.flows.items()))
    problems = [problem for problems in library.problems.values() for problem in problems]
    alerts = "".join(f'<pre role="alert">{escape(str(problem))}</pre>' for problem in problems)
    return page("Flows", alerts + (flows or "<p>The folder has no flows yet.</p>"))


def _listed(flow: CheckedFlow) -> Iterator[str]:
    yield f"<h2>{escape(flow.name)}</h2><p>{escape(flow.keys.description or '')}</p>"
    for trigger in flow.keys.triggers:
        if trigger.webhook:
            yield f"<p><code>{trigger.webhook.method} {HOOKS}{escape(trigger.webhook.path)}</code></p>"
        elif trigger.form:
            yield f'<p><a href="{HOOKS}{quote(trigger.form.path)}">Form</a></p>'
    yield f'<p><a href="/runs?flow={quote(flow.name)}">Runs</a></p>'
