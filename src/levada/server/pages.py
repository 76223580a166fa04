"""The server's own pages, which run no script."""

from html import escape
from http import HTTPStatus

from levada.node import Reply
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
