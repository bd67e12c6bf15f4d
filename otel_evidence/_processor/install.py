"""`setup`: one call that installs the processor."""

import os
import threading
from typing import Any, Unpack

from opentelemetry import metrics, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter

from otel_evidence._health import warn_once
from otel_evidence._processor.processor import EvidenceProcessor, Options
from otel_evidence._processor.sampler import EvidenceSampler, from_ratio

# Some conventions take several attributes for each message, and the SDK's 128 then lose the newest.
_MAX_SPAN_ATTRIBUTES = 2048

_lock = threading.RLock()
#: The provider that we last joined, our processor on it, and the options so far.
_installed: tuple[object, EvidenceProcessor, dict[str, Any]] | None = None


def setup(
    *, service_name: str | None = None, exporter: SpanExporter | None = None, **options: Unpack[Options]
) -> EvidenceProcessor:
    """Adds an `EvidenceProcessor` to the global tracer provider, or to a new one that exports OTLP, and returns it.

    It takes the processor's options and honours the standard OTEL_* variables. A later call changes the options
    that it names, and adds no second processor.
    """
    global _installed
    with _lock:
        provider: Any = options.get("tracer_provider") or trace.get_tracer_provider()
        if _installed is not None and _installed[0] is provider and not _installed[1]._stopped:
            _, processor, earlier = _installed
            processor._automatic = False
            if exporter is not None or options:
                processor._reconfigure(exporter, earlier | options)
                earlier.update(options)
            return processor

        is_new = isinstance(provider, trace.ProxyTracerProvider)
        if is_new and exporter is None:
            exporter = _exporter_from_environment("traces", default="otlp")
        processor = EvidenceProcessor(exporter, **options)
        if is_new:
            provider = _new_provider(service_name)
        if hasattr(provider, "add_span_processor"):
            provider.add_span_processor(processor)
        else:
            warn_once(
                f"no answer will be checked: the tracer provider, a {type(provider).__name__}, takes no processors"
            )
        _installed = (provider, processor, dict(options))
        if is_new:
            trace.set_tracer_provider(provider)
            _export_metrics(provider.resource)
        return processor


def setup_automatically() -> None:
    """`setup` for the auto-instrumentor, which gives way to a processor that the application makes, before or after."""
    if not EvidenceProcessor._running():
        setup()._automatic = True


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


def _export_metrics(resource: Resource) -> None:
    """Only when asked: Jaeger takes no metrics, so by default they would fail once a minute."""
    if (exporter := _exporter_from_environment("metrics", default="none")) is None:
        return
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

    if not isinstance(metrics.get_meter_provider(), MeterProvider):
        reader = exporter if isinstance(exporter, MetricReader) else PeriodicExportingMetricReader(exporter)
        metrics.set_meter_provider(MeterProvider([reader], resource))


def _exporter_from_environment(signal: str, *, default: str) -> Any:
    variable = f"OTEL_{signal.upper()}_EXPORTER"
    name = os.environ.get(variable, "").strip().lower() or default
    if name == "none":
        return None
    if name == "otlp":
        protocol = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_PROTOCOL")
        is_grpc = (protocol or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL", "")).strip() == "grpc"
        name = "otlp_proto_grpc" if is_grpc else "otlp_proto_http"

    from importlib.metadata import entry_points

    for entry in entry_points(group=f"opentelemetry_{signal}_exporter", name=name):
        return entry.load()()
    if name == "otlp_proto_grpc":
        raise ValueError("OTLP over gRPC needs opentelemetry-exporter-otlp-proto-grpc; install it or use http/protobuf")
    raise ValueError(f"{variable} must name one installed exporter, not {name!r}")
