import asyncio
import threading

import pytest
from aiohttp import web
from playwright.sync_api import expect, sync_playwright

from streamrec.config import Config
from streamrec.config.console import ConsoleSettings
from streamrec.console.server import create_app
from tests.console.client import ConsoleClient
from tests.support.chromium import launch_chromium
from tests.support.downloads import require_program
from tests.support.waiting import find_free_port

BROWSER_TIMEOUT_MS = 90_000


@pytest.fixture
def console(state_directory):
    """A client of an in-process console server, with no daemon."""
    client = ConsoleClient(find_free_port())
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def run_coroutine(coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    app = create_app(Config(), ConsoleSettings(), client.token)
    runner = web.AppRunner(app, shutdown_timeout=1, lingering_time=0.1)
    run_coroutine(runner.setup())
    run_coroutine(web.TCPSite(runner, "127.0.0.1", client.port).start())
    yield client
    run_coroutine(runner.cleanup())
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(scope="module")
def browser():
    require_program("chromium")
    expect.set_options(timeout=BROWSER_TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """Fails the test on a page error, a CSP violation, or a request to another host."""
    violations = []
    page = browser.new_page(timezone_id="UTC", locale="en-GB")
    page.set_default_timeout(BROWSER_TIMEOUT_MS)
    page.on("pageerror", violations.append)
    page.on(
        "console",
        lambda message: "Security Policy" in message.text and violations.append(message.text),
    )
    page.on(
        "request", lambda request: "//127.0.0.1:" in request.url or violations.append(request.url)
    )
    yield page
    page.close()
    assert not violations
