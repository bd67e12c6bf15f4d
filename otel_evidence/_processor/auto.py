"""The entry point that `opentelemetry-instrument` loads."""

from typing import Any

from opentelemetry import trace

from otel_evidence._health import log
from otel_evidence._health.sdk_compat import when_provider_is_set
from otel_evidence._processor.install import setup
from otel_evidence._processor.shared import running


class EvidenceInstrumentor:
    """Joins the global provider, now or when the application sets one. Configured by OTEL_EVIDENCE_* variables."""

    def instrument(self, **_: Any) -> None:
        if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            when_provider_is_set(self.instrument)  # making one would block the application's own
        elif not any(processor._is_applications for processor in running):
            try:
                setup()._automatic = True
            except Exception as error:  # it would stop the instrumentors after us, or the application
                log.error("otel_evidence is off: %s", error)
