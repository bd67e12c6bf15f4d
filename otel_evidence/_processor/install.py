"""`setup`: one call that installs the processor."""

import inspect
import os
import threading
from typing import Any, Unpack

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter

from otel_evidence._health import warn_once
from otel_evidence._processor.configuration import Options
from otel_evidence._processor.exporters import export_metrics, span_exporters
from otel_evidence._processor.processor import EvidenceProcessor
from otel_evidence._processor.sampler import EvidenceSampler, from_ratio
from otel_evidence._processor.shared import running

# Some conventions take several attributes for each message, and the SDK's 128 then lose the newest.
_MAX_SPAN_ATTRIBUTES = 2048

_lock = threading.RLock()


def setup(
    *, service_name: str | None = None, exporter: SpanExporter | None = None, **options: Unpack[Options]
) -> EvidenceProcessor:
    """Adds an `EvidenceProcessor` to the global tracer provider, or to a new one that exports OTLP, and returns it.

    It takes the processor's options and honours the standard OTEL_* variables. A later call changes the options
    that it names, and adds no second processor.
    """
    with _lock:
        provider: Any = options.get("tracer_provider") or trace.get_tracer_provider()
        if processor := next((each for each in running if each._joined is provider), None):
            processor._automatic = False
            if exporter is not None or options:
                processor._reconfigure(exporter, options)
            return processor

        is_new = isinstance(provider, trace.ProxyTracerProvider)
        processor = EvidenceProcessor(span_exporters() if is_new and exporter is None else exporter, **options)
        if is_new:
            provider = _new_provider(service_name)
        if hasattr(provider, "add_span_processor"):
            # Phoenix's provider drops its own exporter when a processor is added, unless it is told not to.
            option = "replace_default_processor"
            takes_it = option in inspect.signature(provider.add_span_processor).parameters
            provider.add_span_processor(processor, **{option: False} if takes_it else {})
        else:
            warn_once(
                f"no answer will be checked: the tracer provider, a {type(provider).__name__}, takes no processors"
            )
        processor._joined = provider
        if is_new:
            trace.set_tracer_provider(provider)
            export_metrics(provider.resource)
        return processor


def _new_provider(service_name: str | None) -> TracerProvider:
    ours = os.environ.get("OTEL_TRACES_SAMPLER", "").strip() == "otel_evidence"
    limited = "OTEL_ATTRIBUTE_COUNT_LIMIT" in os.environ or "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in os.environ
    provider = TracerProvider(
        from_ratio(os.environ.get("OTEL_TRACES_SAMPLER_ARG")) if ours else None,
        Resource.create({"service.name": service_name} if service_name else {}),
        span_limits=SpanLimits(max_span_attributes=None if limited else _MAX_SPAN_ATTRIBUTES),
    )
    if not ours:
        provider.sampler = EvidenceSampler(provider.sampler)
    return provider
