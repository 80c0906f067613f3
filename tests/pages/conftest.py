"""The browser is Chromium, or Firefox where PMER_BROWSER names its program."""

import os
import shutil
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from pmer.pages.server import create_app

_NAMES = os.environ.get("PMER_BROWSER", "chromium chromium-browser google-chrome").split()
_PROGRAM = next(filter(None, map(shutil.which, _NAMES)), None)


@pytest.fixture(scope="module")
def browser():
    if not _PROGRAM:
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=60_000)  # against a hang, on however busy a machine
    with sync_playwright() as playwright:
        if "firefox" in _PROGRAM:
            no_sound_card = {"media.cubeb.force_mock_context": True}
            launched = playwright.firefox.launch(
                channel="moz-firefox", executable_path=_PROGRAM, firefox_user_prefs=no_sound_card
            )
        else:
            launched = playwright.chromium.launch(executable_path=_PROGRAM)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens an address, or serves a session and opens that. A script's error fails the test."""
    errors = []

    def open_page(target, script="", **options):
        if options.get("has_touch") and "firefox" in _PROGRAM:
            pytest.skip("Playwright cannot tap in a stock Firefox")
        if not isinstance(target, str):
            target.open()
            server = make_server("127.0.0.1", 0, create_app(target, "secret"), threaded=True)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(server.shutdown)
            target = f"http://127.0.0.1:{server.port}/secret/"
        page = browser.new_page(**{"viewport": {"width": 1100, "height": 900}} | options)
        stack.callback(page.close)
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        if script:
            page.add_init_script(script)
        page.goto(target)
        return page

    with ExitStack() as stack:
        yield open_page
    assert not errors
