"""A real Chromium for end-to-end tests. Import the `browser` and `open_page` fixtures.

Without Chromium or Playwright these tests skip, unless NEARWOOD_REQUIRE_BROWSER is set.
"""

import os
import shutil
from importlib.util import find_spec

import pytest

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 180_000  # The first answers wait for the compiler.


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None or find_spec("playwright") is None:
        reason = "playwright is not installed" if executable else "there is no chromium on PATH"
        (pytest.fail if os.environ.get("NEARWOOD_REQUIRE_BROWSER") else pytest.skip)(reason)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=_QUIET)


@pytest.fixture
def open_page(browser):
    """open_page(url, **context_options) gives a Playwright page.

    The test fails if the page logs an error, or asks for anything that is not under `url`.
    """
    contexts, faults = [], []

    def open_at(url, **options):
        def check_request(request):
            if not request.url.startswith((url.partition("#")[0], "data:")):
                faults.append(f"fetched {request.url}")

        options.setdefault("viewport", {"width": 1366, "height": 768})
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", check_request)
        page.goto(url)
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert faults == []
