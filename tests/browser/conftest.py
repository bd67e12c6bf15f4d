"""The report in real Chromium: the one on the PATH, or else Playwright's. Without either, the tests fail."""

import shutil
import socket
import threading
from unittest.mock import Mock

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from otel_evidence._report import render_page
from otel_evidence._service.app import make_app
from otel_evidence._service.pages import page_routes
from otel_evidence._store import Store

expect.set_options(timeout=20_000)  # a busy machine


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def faults():
    found = []
    yield found
    assert found == []


@pytest.fixture
def visit(browser, faults):
    """Opens an address. A script error, a breach of the page's policy or a request elsewhere fails the test."""
    contexts = []

    def visit(home, fragment="", width=1360, **options):
        options = {"viewport": {"width": width, "height": 800}, "locale": "en-US", **options}
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line))
        page.on("request", lambda request: request.url.startswith(home) or faults.append(request))
        page.goto(home + fragment)
        page.wait_for_selector("main > *", state="attached")
        return page

    yield visit
    for context in contexts:
        context.close()


@pytest.fixture
def show(visit, tmp_path):
    """Opens a report, by default on its worst run."""

    def show(verdicts, fragment="#view=runs", **options):
        path = tmp_path / "报告.html"
        path.write_bytes(render_page(verdicts).encode())
        return visit(path.as_uri(), fragment, **options)

    return show


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "evidence.db") as opened:
        yield opened


@pytest.fixture
def serve():
    """Serves an application on a free port of loopback, and returns its address."""
    running = []

    def serve(app):
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", timeout_graceful_shutdown=1))
        running.append((server, threading.Thread(target=server.run, args=([listener],))))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        running[-1][1].start()
        return address

    yield serve
    for server, thread in running:
        server.should_exit = True
        thread.join()


@pytest.fixture
def live(serve, visit, store):
    """Opens the service's page on a store."""

    def live(verdicts, fragment="#view=runs", token=None, store=store, **options):
        if verdicts:
            store.add(verdicts)
        if token:
            options["http_credentials"] = {"username": "", "password": token}
        return visit(serve(make_app(Mock(), page_routes(store), token=token)), fragment, **options)

    return live


@pytest.fixture(params=["show", "live"])
def either(request):
    """A report, and then the service's page: they must behave alike."""
    return request.getfixturevalue(request.param)
