import threading

import pytest

from tests.judges.samples import chat_server


@pytest.fixture
def server(monkeypatch):
    with chat_server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield server


@pytest.fixture
def gate():
    """What a slow judge waits for."""
    opened = threading.Event()
    yield opened
    opened.set()
