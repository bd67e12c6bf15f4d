import os
from contextlib import suppress

import pytest
from opentelemetry import trace
from opentelemetry.util._once import Once

from otel_evidence._health import reporting
from tests.tracing import Traced

with suppress(ImportError):  # the frameworks' environment has no Hypothesis
    from hypothesis import settings

    settings.load_profile("ci")  # the same examples every time, and no deadline for a slow machine to miss


@pytest.fixture(autouse=True)
def _strict(monkeypatch):
    """Bugs that are only reported in production fail the test, and the developer's own settings stay out."""
    monkeypatch.setattr(reporting, "raise_bugs", True)
    monkeypatch.setattr(reporting, "_warned", set())
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def guarded(monkeypatch):
    """Our bugs are reported and not raised, as in production."""
    monkeypatch.setattr(reporting, "raise_bugs", False)


@pytest.fixture
def no_provider(monkeypatch):
    """The process as it is before anyone has set a tracer provider."""
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", None)
    monkeypatch.setattr(trace, "_TRACER_PROVIDER_SET_ONCE", Once())
    yield
    if provider := trace._TRACER_PROVIDER:
        getattr(provider, "shutdown", lambda: None)()


@pytest.fixture
def tracing(no_provider):
    """`Traced`, whose provider is the global one until the test ends."""
    return Traced


@pytest.fixture
def traced(tracing):
    return tracing()
