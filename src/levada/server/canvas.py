"""The canvas's files. They are built from `web/` with the package."""

import os
from mimetypes import guess_type
from pathlib import Path

from levada.node import Reply
from levada.server.pages import page
from levada.server.replies import Refusal

BUNDLE = Path(__file__).with_name("bundle")
ASSETS = "/assets/"
HOW_TO_GET = "install Levada from a wheel, or from source with Node.js 20 or later on PATH; in a clone, `make canvas`"

# The editors style themselves from script. Nothing may be loaded from, or sent to, another origin.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def is_built() -> bool:
    return (BUNDLE / "index.html").is_file()


def canvas_file(path: str) -> Reply:
    if not is_built():
        return page("The canvas is not built", f"<p>All else works. To get it, {HOW_TO_GET}.</p>")
    if path == "/":
        return _reply(BUNDLE / "index.html", "no-store")
    name = path.removeprefix(ASSETS)
    if name not in os.listdir(BUNDLE / "assets"):
        raise Refusal(404, "there is no such file; reload the page", "not_found")
    # An asset's name holds a hash of its content.
    return _reply(BUNDLE / "assets" / name, "private, max-age=31536000, immutable")


def _reply(file: Path, caching: str) -> Reply:
    headers = {
        "content-type": f"{guess_type(file)[0]}; charset=utf-8",
        "content-security-policy": _POLICY,
        "cache-control": caching,
        "referrer-policy": "same-origin",
    }
    return Reply(200, headers, file.read_bytes())
