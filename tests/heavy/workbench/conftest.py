"""One Chromium, found on PATH, for all the tests that drive a page."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# Without these, Chromium calls home.
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Each window would otherwise start pages of the browser's own, and a renderer to spare.
LEAN = [
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
]
PATIENCE = 60_000  # in milliseconds; only a failing test waits this long


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on PATH; on Debian, `apt-get install chromium`"
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, *LEAN])


@pytest.fixture
def page(browser):
    """A test fails if any tab raises, breaks its security policy, or calls another site."""
    troubles = []

    def watch_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            troubles.append(message.text)

    def watch_request(request):
        if not request.url.removeprefix("blob:").startswith(("http://127.0.0.1:", "file:")):
            troubles.append(request.url)

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: troubles.append(error.error))
        context.on("console", watch_console)
        context.on("request", watch_request)
        yield context.new_page()
    assert not troubles
