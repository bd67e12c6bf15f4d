"""Takes the place of BatchSpanProcessor, which cannot redact, drops spans uncounted and ignores a flush's timeout."""

import os
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.trace import Link, NonRecordingSpan, SpanContext, Status, TraceFlags

from otel_evidence._delivery import Worker
from otel_evidence._dialects import MARKS, sessions_in
from otel_evidence._health import catching_bugs, count_loss, report_bug, warn_once
from otel_evidence._health.process import between_forks
from otel_evidence._live.held_spans import MAX_SPANS, HeldSpan
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node, added_by_others, attributes_of, content_bytes, is_ours, scope_of
from otel_evidence._model import Verdict, names
from otel_evidence._processor import shared
from otel_evidence._processor.unsampled import Unsampled
from otel_evidence._redaction import Privacy, Secrets, is_harmless, redact_attributes, redact_text, span_text, strictest

_MAX_QUEUED_BYTES = 128 << 20
#: No receiver refuses a request of this size for being too large.
_SMALL_BYTES = 64_000
_SPANS_PER_TURN = 64

_redacting = between_forks()


class Export:
    """Redacts and exports spans in the background. Without `exporters`, verdict spans go through `provider`."""

    # The processor sets these from its options.
    provider: trace.TracerProvider | None
    privacy: Privacy

    def __init__(self, exporters: Sequence[SpanExporter], limits: Limits) -> None:
        self.exporters, self._limits = exporters, limits
        # More than the SDK's 2,048, since the spans of a burst of runs arrive together.
        max_queued = _positive("OTEL_BSP_MAX_QUEUE_SIZE", 16_384)
        shared.held_spans.max_spans = min(MAX_SPANS, max_queued // 2)
        self.worker: Worker[tuple[ReadableSpan, Privacy, Secrets | None]] = Worker(
            "export",
            self._export,
            max_items=max_queued,
            max_bytes=_MAX_QUEUED_BYTES,
            batch_items=min(max_queued, _positive("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512)),
            batch_bytes=limits.batch_bytes,
            gather_s=_positive("OTEL_BSP_SCHEDULE_DELAY", 5000) / 1000,
        )
        self.unsampled = Unsampled(limits.unsampled_bytes)

    def add(self, span: ReadableSpan, privacy: Privacy) -> None:
        """The span keeps the `privacy` under which it ended, whatever a second `setup` allows while it waits."""
        context = span.context
        if not context.trace_flags.sampled and self.unsampled.hold(span, privacy):
            return
        secrets, size_bytes = shared.secrets_of(context.trace_id), content_bytes(span)
        watched = shared.held_spans.watched
        if (context.trace_id in watched or not MARKS.isdisjoint(span.attributes or ())) and not is_ours(span):
            watched.add(context.trace_id)
            held = HeldSpan(
                context.trace_id,
                secrets,
                size_bytes,
                partial(sessions_in, span.attributes or {}),
                partial(_for_export, span, span.resource, privacy, secrets),
                lambda shown: self._queue(shown or span, privacy, None if shown else secrets, size_bytes),
            )
            if shared.span_worker.submit(shared.held_spans.add, held, size_bytes=size_bytes):
                return
        self._queue(span, privacy, secrets, size_bytes)

    def _queue(self, span: ReadableSpan, privacy: Privacy, secrets: Secrets | None, size_bytes: int) -> None:
        """Without `secrets`, it is redacted already."""
        if not self.worker.put((span, privacy, secrets), size_bytes):
            count_loss("export_queue_full")
            warn_once("spans are being dropped: the exporter is too slow for OTEL_BSP_MAX_QUEUE_SIZE")

    def add_verdict(self, verdict: Verdict, nodes: Mapping[str, Node]) -> str | None:
        """Returns the span's id, if a provider may have given it another."""
        from otel_evidence._judging.span_encoder import encode_verdict

        span = encode_verdict(verdict, nodes[verdict.span_id or ""].as_ended(), self.privacy.content)
        if not self.exporters:
            return _emit(span, shared.tracer_of(self.provider or trace.get_tracer_provider(), names.VERDICT_SCOPE))
        unsent = [] if span.status.is_ok else self.unsampled.flag(span.context.trace_id)
        secrets = shared.secrets_of(span.context.trace_id)
        for held, privacy in unsent:  # a later one may name a secret that an earlier one repeats
            with catching_bugs("redacting a span"):
                _for_export(held, held.resource, privacy, secrets)
        for held, privacy in unsent:
            self._queue(held, privacy, secrets, content_bytes(held))
        self.add(span, self.privacy)
        return None

    def shutdown(self) -> None:
        """Waits for as long as batches get through."""
        if lost := self.worker.close(self._limits.stall_s):
            count_loss("export_timed_out", lost)
        for exporter in self.exporters:
            try:
                exporter.shutdown()
            except Exception as error:
                warn_once(f"the span exporter raised {type(error).__name__} on shutdown")

    def _export(self, batch: list[tuple[ReadableSpan, Privacy, Secrets | None]]) -> bool:
        spans = []
        resources: dict[tuple[int, Privacy], Resource] = {}  # by identity, as a resource's hash is slow
        with _redacting:
            for span, ended_under, secrets in batch:
                try:
                    privacy = ended_under if ended_under is self.privacy else strictest([self.privacy, ended_under])
                    if (key := (id(span.resource), privacy)) not in resources:
                        resources[key] = redact_resource(span.resource, privacy)
                    is_stricter = secrets is None and privacy != ended_under
                    spans.append(_for_export(span, resources[key], privacy, Secrets() if is_stricter else secrets))
                except Exception:
                    report_bug("redacting a span")
                if len(spans) % _SPANS_PER_TURN == 0:
                    self.worker.give_way()
        losses = [_send(exporter, spans) for exporter in self.exporters if spans]
        if any(losses):
            count_loss("export_failed", sum(losses))
        return not any(losses)


def _emit(span: ReadableSpan, tracer: Any) -> str:
    """A flagged verdict is sampled whatever its trace."""
    if hasattr(tracer, "id_generator"):
        # The SDK draws ids from `random`, which from this thread would upset a host's seeded sequence.
        tracer = copy(getattr(tracer, "__wrapped__", tracer))  # OpenInference's proxy cannot be copied
        tracer.id_generator = SimpleNamespace(generate_span_id=lambda: span.context.span_id)
    assert span.parent is not None
    above = NonRecordingSpan(span.parent if span.status.is_ok else _sampled(span.parent))
    parent = trace.set_span_in_context(above, Context())
    sent = tracer.start_span(
        span.name, parent, attributes=span.attributes, links=span.links, start_time=span.start_time
    )
    for event in span.events:
        sent.add_event(event.name, event.attributes, event.timestamp)
    sent.set_status(span.status)
    sent.end(span.end_time)
    return f"{sent.get_span_context().span_id:016x}"


def _send(exporter: SpanExporter, spans: list[ReadableSpan]) -> int:
    """Returns how many spans were lost.

    An exporter does not say why it failed. If a large batch is refused and its smallest span alone is taken, the cause
    is its size (HTTP 413, or the Collector's 400), and the rest go in halves.
    """
    if _is_taken(exporter, spans):
        return 0
    if len(spans) == 1 or sum(map(content_bytes, spans)) < _SMALL_BYTES:
        return len(spans)
    smallest, *rest = sorted(spans, key=content_bytes)
    if not _is_taken(exporter, [smallest]):
        return len(spans)
    return sum(_send(exporter, half) for half in (rest[::2], rest[1::2]) if half)


def _is_taken(exporter: SpanExporter, spans: list[ReadableSpan]) -> bool:
    try:
        return exporter.export(spans) is not SpanExportResult.FAILURE
    except Exception as error:
        warn_once(f"the span exporter raised {type(error).__name__}; its spans are lost")
        return False


def redact_resource(resource: Resource, privacy: Privacy) -> Resource:
    """The process detector puts the whole command line into it, passwords and all."""
    shown = redact_attributes(resource.attributes, replace(privacy, content="full"))
    return resource if shown == dict(resource.attributes) else Resource(shown, resource.schema_url)


def _for_export(span: ReadableSpan, resource: Resource, privacy: Privacy, secrets: Secrets | None) -> ReadableSpan:
    """The span, sampled and redacted. One processor cannot change a span for another, so a change makes a copy."""
    name, status, attributes, events, links = span.name, span.status, attributes_of(span), span.events, span.links
    scope = scope_of(span)
    raw = added_by_others(attributes) if scope == names.SCOPE else attributes
    is_clean = secrets is None or scope == names.VERDICT_SCOPE
    if not (is_clean or events or links or status.description):
        is_clean = (scope == names.SCOPE and not raw) or (not secrets and is_harmless(name, raw, privacy))
    if is_clean and resource is span.resource and span.context.trace_flags.sampled:
        return span
    if not is_clean:
        rules = (privacy, secrets)
        attributes.update(redact_attributes(raw, *rules))
        events = [
            Event(redact_text(event.name, *rules), redact_attributes(event.attributes or {}, *rules), event.timestamp)
            for event in events
        ]
        links = [Link(link.context, redact_attributes(link.attributes or {}, *rules)) for link in links]
        name = redact_text(name, *rules)
        if status.description:
            status = Status(status.status_code, span_text(status.description, *rules)[0])
    return _Copy(span, name=name, resource=resource, attributes=attributes, events=events, links=links, status=status)


class _Copy(ReadableSpan):
    """Keeps the counts of what limits dropped, by which a later check knows that evidence is missing."""

    dropped_attributes = dropped_events = dropped_links = 0

    def __init__(self, span: ReadableSpan, **changes: Any) -> None:
        same = ("parent", "kind", "start_time", "end_time", "instrumentation_scope")
        super().__init__(context=_sampled(span.context), **{name: getattr(span, name) for name in same}, **changes)
        self.dropped_attributes = span.dropped_attributes
        self.dropped_events = span.dropped_events
        self.dropped_links = span.dropped_links


def _sampled(context: SpanContext) -> SpanContext:
    flags = TraceFlags(context.trace_flags | TraceFlags.SAMPLED)
    return SpanContext(context.trace_id, context.span_id, context.is_remote, flags, context.trace_state)


def _positive(variable: str, default: int) -> int:
    """Like the SDK, this falls back on the default."""
    text = os.environ.get(variable, "").strip() or str(default)
    if text.isdecimal() and 0 < len(text.lstrip("0")) < 19:
        return int(text)
    warn_once(f"{variable} must be a positive whole number, not {text!r}; using {default}")
    return default
