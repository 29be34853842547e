"""The system's Chromium, signed in to the real server."""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.dependencies import require_dependency

expect.set_options(timeout=15_000)
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def find_chromium():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="session")
def chromium(django_db_setup):
    path = require_dependency(
        find_chromium(), "Chromium is not installed (or set CHROMIUM to its path)"
    )
    # Playwright keeps an event loop in this thread, which Django would take for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def browse(chromium, server):
    """`browse(actor, path)` opens a page. A script error or a CSP violation fails the test."""
    contexts, problems = [], []

    def record_csp_violation(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def open_page(actor, path, **options):
        options.setdefault("viewport", {"width": 1440, "height": 900})
        context = chromium.new_context(base_url=server, **options)
        contexts.append(context)
        context.set_default_timeout(15_000)
        # A loaded page learns of its first route late, and a request can slip past meanwhile.
        context.route("/never-asked-for", lambda route: route.abort())
        if actor:
            cookie = actor.web.cookies["kindgi_session"]
            context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": server}])
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", record_csp_violation)
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


def assert_accessible(page):
    """axe finds nothing, and nothing is wider than the window."""
    results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
