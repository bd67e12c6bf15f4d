"""The entry point that `opentelemetry-instrument` loads."""

import functools
from typing import Any

from opentelemetry import trace

from otel_evidence._health import log
from otel_evidence._processor.install import setup_automatically


class EvidenceInstrumentor:
    """Joins the global provider, now or when the application sets one. Configured by OTEL_EVIDENCE_* variables."""

    def instrument(self, **_: Any) -> None:
        if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            _join()
            return
        # Making a provider would block the application's own, and the API has no hook for "a provider was set".
        # The private function is the one that every way of importing `set_tracer_provider` calls.
        set_provider = trace._set_tracer_provider

        @functools.wraps(set_provider)
        def set_and_join(*args: Any, **kwargs: Any) -> None:
            trace._set_tracer_provider = set_provider
            set_provider(*args, **kwargs)
            _join()

        trace._set_tracer_provider = set_and_join


def _join() -> None:
    try:
        if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            setup_automatically()
    except Exception as error:  # it would stop the instrumentors after us, or the application
        log.error("otel_evidence is off: %s", error)
