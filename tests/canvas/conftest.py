"""The canvas in real Chromium. `make canvas` builds it."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from services.running import needs
from serving import Server, serve

from levada.server.canvas import BUNDLE

__all__ = ["serve"]

expect.set_options(timeout=20_000)


# Playwright keeps an event loop running in its thread, so it must not outlast a module.
@pytest.fixture(scope="module")
def browser():
    needs((BUNDLE / "index.html").exists(), "the canvas")
    chromium = needs(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Serves a folder that starts empty, for all the tests of a module."""
    server = Server(tmp_path_factory.mktemp("flows"), {"LEVADA_HOME": str(tmp_path_factory.mktemp("home"))})
    server.start()
    yield server
    server.kill()


@pytest.fixture
def visit(browser, serve):
    """`visit(server, "/runs")` gives a signed-in page. A script error, or a request to another origin, fails."""
    contexts, faults = [], []

    def open_page(server, address="/", **options):
        contexts.append(context := browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options))
        context.set_default_timeout(20_000)
        context.request.get(re.search(r"Sign in: (\S+)", server.output)[1], max_redirects=0)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(f"{server.url}/") or faults.append(request.url))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(f"{server.url}/#{address}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
