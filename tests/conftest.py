import os

import pytest

from otel_evidence._health import guard


@pytest.fixture(autouse=True)
def _strict(monkeypatch):
    """Errors that the guard hides in production fail the test, and the developer's own settings stay out."""
    monkeypatch.setattr(guard, "raise_bugs", True)
    monkeypatch.setattr(guard, "_warned", set())
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def guarded(monkeypatch):
    """The guard as it is in production."""
    monkeypatch.setattr(guard, "raise_bugs", False)
