"""A processor's options, and the places to which they send its verdicts."""

import os
from collections.abc import Iterator, Mapping
from copy import copy
from types import SimpleNamespace
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import NonRecordingSpan, TracerProvider

from otel_evidence._health import warn_once
from otel_evidence._judging.delivery import Delivery, Targets, targets_of
from otel_evidence._judging.settings import Settings, SharedOptions, with_environment
from otel_evidence._live.limits import Limits
from otel_evidence._model import Status, Verdict, names
from otel_evidence._processor.export import Export, sampled
from otel_evidence._processor.shared import tracer_of


class Options(SharedOptions, total=False):
    alerts: Targets | None
    sinks: Targets
    store: str | os.PathLike[str] | None
    tracer_provider: TracerProvider | None
    idle_timeout_s: float
    check_rate: float


class Configuration:
    """A second `setup` makes a new one, which takes over the `export` of the old unless it has another exporter."""

    def __init__(self, exporter: Any, given: Mapping[str, Any], limits: Limits, export: Export | None = None) -> None:
        exporters = [] if exporter is None else list(exporter) if isinstance(exporter, list | tuple) else [exporter]
        if wrong := [each for each in exporters if not callable(getattr(each, "export", None))]:
            raise TypeError(f"exporter must be a SpanExporter, not {type(wrong[0]).__name__}")
        # A second `setup` reads them again.
        given = {name: list(value) if isinstance(value, Iterator) else value for name, value in given.items()}
        options = with_environment(given, Options.__annotations__.keys() - {"sinks", "tracer_provider"})
        alerts, store = options.pop("alerts", None), options.pop("store", None)
        sinks = targets_of(options.pop("sinks", ()), "sinks")
        self.provider: TracerProvider | None = options.pop("tracer_provider", None)
        self.idle_timeout_s: float = options.pop("idle_timeout_s", 30.0)
        self.check_rate: float = options.pop("check_rate", 1.0)
        self.settings = Settings.of(options)
        if store:
            from otel_evidence._store import Store

            sinks.append(Store(store))
        self.delivery = Delivery(alerts, sinks, content=self.settings.privacy.content)
        if exporters and (export is None or export.exporters != exporters):
            export = Export(exporters, self.settings.privacy, limits)
        self.given, self.export = given, export

    def tracer_provider(self) -> Any:
        return self.provider or trace.get_tracer_provider()

    def send_span(self, verdict: Verdict, parent: ReadableSpan) -> str | None:
        """Returns the span's id, if a provider may have given it another."""
        from otel_evidence._judging.span_encoder import encode_verdict

        span = encode_verdict(verdict, parent, self.settings.privacy.content)
        if self.export is None:
            return _emit(span, tracer_of(self.tracer_provider(), names.VERDICT_SCOPE))
        held = [] if span.status.is_ok else self.export.unsampled.flag(span.context.trace_id)
        for each in (*held, span):
            self.export.add(each)
        return None

    def deliver(self, verdict: Verdict) -> None:
        self.delivery.submit(verdict)
        if verdict.status is Status.UNVERIFIABLE:
            gaps = (*verdict.run.gaps, *(event.gap for event in reversed(verdict.run.events) if event.gap))
            if gaps:
                warn_once(f"an answer could not be checked: {gaps[0]}")


def _emit(span: ReadableSpan, tracer: Any) -> str:
    """A flagged verdict is sampled whatever its trace."""
    if hasattr(tracer, "id_generator"):
        # The SDK draws ids from `random`, which from this thread would upset a host's seeded sequence.
        tracer = copy(getattr(tracer, "__wrapped__", tracer))  # OpenInference's proxy cannot be copied
        tracer.id_generator = SimpleNamespace(generate_span_id=lambda: span.context.span_id)
    assert span.parent is not None
    above = NonRecordingSpan(span.parent if span.status.is_ok else sampled(span.parent))
    parent = trace.set_span_in_context(above, Context())
    sent = tracer.start_span(
        span.name, parent, attributes=span.attributes, links=span.links, start_time=span.start_time
    )
    for event in span.events:
        sent.add_event(event.name, event.attributes, event.timestamp)
    sent.set_status(span.status)
    sent.end(span.end_time)
    return f"{sent.get_span_context().span_id:016x}"
