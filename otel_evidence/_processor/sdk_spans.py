"""The SDK spans that we make ourselves: redacted copies, and the verdict."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, cast

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ConcurrentMultiSpanProcessor, Event, ReadableSpan, SynchronousMultiSpanProcessor
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import (
    Link,
    NonRecordingSpan,
    SpanContext,
    Status,
    StatusCode,
    TraceFlags,
    Tracer,
    TracerProvider,
    set_span_in_context,
)

from otel_evidence._model import Span, names
from otel_evidence._redaction import Privacy, Secrets, is_harmless, redact_attributes, redact_text, span_text

_VERDICT_SCOPE = InstrumentationScope(names.VERDICT_SCOPE)


def for_export(span: ReadableSpan, privacy: Privacy, secrets: Secrets) -> ReadableSpan:
    """The span, sampled and redacted. One processor cannot change a span for another, so a change makes a copy."""
    scope = span.instrumentation_scope
    is_clean = (scope and scope.name in (names.SCOPE, names.VERDICT_SCOPE)) or _is_clean(span, privacy, secrets)
    if is_clean and span.context.trace_flags.sampled:
        return span
    name, status, attributes, events, links = span.name, span.status, _attributes(span), span.events, span.links
    if not is_clean:
        rules = (privacy, secrets)
        attributes = redact_attributes(attributes, *rules)
        events = [
            Event(redact_text(event.name, *rules), redact_attributes(event.attributes or {}, *rules), event.timestamp)
            for event in events
        ]
        links = [Link(link.context, redact_attributes(link.attributes or {}, *rules)) for link in links]
        name = redact_text(name, *rules)
        if status.description:
            status = Status(status.status_code, span_text(status.description, *rules)[0])
    return _Copy(
        span,
        name=name,
        context=sampled(span.context),
        parent=span.parent,
        resource=span.resource,
        attributes=attributes,
        events=events,
        links=links,
        kind=span.kind,
        status=status,
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=scope,
    )


def _is_clean(span: ReadableSpan, privacy: Privacy, secrets: Secrets) -> bool:
    # The properties `events` and `links` take a lock and make two copies.
    if secrets or span._events or span._links or span.status.description:
        return False
    return is_harmless(span.name, _attributes(span), privacy)


def _attributes(span: ReadableSpan) -> Mapping[str, Any]:
    # The dict inside the SDK's mapping is many times as quick to go through.
    return getattr(span._attributes, "_dict", None) or span.attributes or {}


class _Copy(ReadableSpan):
    """Keeps the counts of what limits dropped, by which a later check knows that evidence is missing."""

    dropped_attributes = dropped_events = dropped_links = 0

    def __init__(self, original: ReadableSpan, **fields: Any) -> None:
        super().__init__(**fields)
        self.dropped_attributes = original.dropped_attributes
        self.dropped_events = original.dropped_events
        self.dropped_links = original.dropped_links


def build_verdict(record: Span, parent: SpanContext, quoted: Sequence[SpanContext], resource: Resource) -> ReadableSpan:
    """The verdict span for our own exporter."""
    return ReadableSpan(
        record.name,
        SpanContext(parent.trace_id, int(record.span_id, 16), False, parent.trace_flags, parent.trace_state),
        parent,
        resource,
        record.attributes,
        [Event(event.name, event.attributes, event.time_ns) for event in record.events],
        [Link(context, {}) for context in quoted],
        status=_status(record),
        start_time=record.start_ns,
        end_time=record.end_ns,
        instrumentation_scope=_VERDICT_SCOPE,
    )


def verdict_tracer(provider: TracerProvider) -> Tracer:
    tracer: Any = provider.get_tracer(names.VERDICT_SCOPE)
    if isinstance(pooled := getattr(tracer, "span_processor", None), ConcurrentMultiSpanProcessor):
        # We run on one of its threads, and would wait for ever for another if all of them did the same.
        tracer = copy(tracer)
        tracer.span_processor = SynchronousMultiSpanProcessor()  # type: ignore[no-untyped-call]
        for processor in pooled._span_processors:
            tracer.span_processor.add_span_processor(processor)
    return cast(Tracer, tracer)


def emit_verdict(record: Span, parent: SpanContext, quoted: Sequence[SpanContext], tracer: Tracer) -> str:
    """Sends the verdict span through a provider, and returns its id. A flagged one is sampled whatever its trace."""
    above = NonRecordingSpan(parent if record.error is None else sampled(parent))
    span = tracer.start_span(
        record.name,
        set_span_in_context(above, Context()),
        attributes=record.attributes,
        links=[Link(context) for context in quoted],
        start_time=record.start_ns,
    )
    for event in record.events:
        span.add_event(event.name, event.attributes, event.time_ns)
    span.set_status(_status(record))
    span.end(record.end_ns)
    return f"{span.get_span_context().span_id:016x}"


def sampled(context: SpanContext) -> SpanContext:
    flags = TraceFlags(context.trace_flags | TraceFlags.SAMPLED)
    return SpanContext(context.trace_id, context.span_id, context.is_remote, flags, context.trace_state)


def _status(record: Span) -> Status:
    return Status() if record.error is None else Status(StatusCode.ERROR, record.error)
