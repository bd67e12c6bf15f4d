"""The exporters that the standard OTEL_* variables name."""

import os
from typing import Any

from opentelemetry import metrics
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace.export import SpanExporter


def span_exporters() -> list[SpanExporter]:
    return _named("traces", default="otlp")


def export_metrics(resource: Resource) -> None:
    """Only when asked: Jaeger takes no metrics, so by default they would fail once a minute."""
    if not (exporters := _named("metrics", default="none")):
        return
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

    if not isinstance(metrics.get_meter_provider(), MeterProvider):
        readers = [e if isinstance(e, MetricReader) else PeriodicExportingMetricReader(e) for e in exporters]
        metrics.set_meter_provider(MeterProvider(readers, resource))


def _named(signal: str, *, default: str) -> list[Any]:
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
