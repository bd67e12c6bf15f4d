"""`setup`: one call that installs the processor, and if need be the provider that the OTEL_* variables describe."""

import inspect
import os
import threading
from typing import Any, Unpack

from opentelemetry import metrics, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter

from otel_evidence._health import warn_once
from otel_evidence._processor.export import redact_resource
from otel_evidence._processor.processor import EvidenceProcessor, Options
from otel_evidence._processor.sampler import EvidenceSampler, from_ratio
from otel_evidence._processor.shared import running
from otel_evidence._redaction import Privacy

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
                processor._checks.wait()  # runs that have ended keep the settings and exporter that they ended under
                processor._configure(exporter, options)
            return processor

        is_new = isinstance(provider, trace.ProxyTracerProvider)
        exporters = _exporters("traces", default="otlp") if is_new and exporter is None else exporter
        processor = EvidenceProcessor(exporters, **options)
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
            _export_metrics(provider.resource, processor._checks.settings.privacy)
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


def _export_metrics(resource: Resource, privacy: Privacy) -> None:
    """Only when asked: Jaeger takes no metrics, so by default they would fail once a minute."""
    if not (exporters := _exporters("metrics", default="none")):
        return
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

    if not isinstance(metrics.get_meter_provider(), MeterProvider):
        readers = [e if isinstance(e, MetricReader) else PeriodicExportingMetricReader(e) for e in exporters]
        metrics.set_meter_provider(MeterProvider(readers, redact_resource(resource, privacy)))


def _exporters(signal: str, *, default: str) -> list[Any]:
    names = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER", "").lower().replace(",", " ").split() or [default]
    return [_load(signal, name) for name in dict.fromkeys(names) if name != "none"]


def _load(signal: str, name: str) -> Any:
    from importlib.metadata import entry_points

    if name == "otlp":
        protocol = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_PROTOCOL")
        is_grpc = (protocol or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL", "")).strip() == "grpc"
        name = "otlp_proto_grpc" if is_grpc else "otlp_proto_http"
    for entry in entry_points(group=f"opentelemetry_{signal}_exporter", name=name):
        return entry.load()()
    if name == "otlp_proto_grpc":
        raise ValueError("OTLP over gRPC needs opentelemetry-exporter-otlp-proto-grpc; install it or use http/protobuf")
    raise ValueError(f"OTEL_{signal.upper()}_EXPORTER must name installed exporters, not {name!r}")
