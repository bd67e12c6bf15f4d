"""The SDK spans that we make ourselves: redacted copies, and the verdict."""

from collections.abc import Sequence
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import (
    Link,
    NonRecordingSpan,
    SpanContext,
    Status,
    StatusCode,
    TraceFlags,
    Tracer,
    set_span_in_context,
)

from otel_evidence._model import Span, names
from otel_evidence._privacy import Privacy, Secrets, redact_attributes, redact_text, span_text

_VERDICT_SCOPE = InstrumentationScope(names.VERDICT_SCOPE)


def for_export(span: ReadableSpan, privacy: Privacy, secrets: Secrets) -> ReadableSpan:
    """A sampled, redacted copy. One processor cannot change a span for another, so we rebuild it."""
    ours = span.instrumentation_scope and span.instrumentation_scope.name in (names.SCOPE, names.VERDICT_SCOPE)
    if ours and span.context.trace_flags.sampled:
        return span
    name, status, attributes, events, links = span.name, span.status, span.attributes, span.events, span.links
    if not ours:
        rules = (privacy, secrets)
        attributes = redact_attributes(attributes or {}, *rules)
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
        instrumentation_scope=span.instrumentation_scope,
    )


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
