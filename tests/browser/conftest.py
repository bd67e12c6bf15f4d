"""The report in real Chromium: the one on the PATH, or else Playwright's. Without either, the tests fail."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from otel_evidence._report import render_page


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. A script error, a breach of the page's policy or any request fails the test."""
    faults, contexts = [], []

    def show(verdicts, fragment="", width=1360, **options):
        path = tmp_path / "报告.html"
        path.write_bytes(render_page(verdicts).encode())
        contexts.append(
            browser.new_context(**{"viewport": {"width": width, "height": 800}, "locale": "en-US", **options})
        )
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or faults.append(request))
        page.goto(path.as_uri() + fragment)
        return page

    yield show
    for context in contexts:
        context.close()
    assert faults == []
