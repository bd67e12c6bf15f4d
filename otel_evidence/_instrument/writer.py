"""Writes our spans. The processors get the raw text at once, and the span a redacted, capped copy in the background."""

import time
import traceback
from functools import lru_cache, partial
from typing import Any

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, StatusCode, Tracer, TracerProvider

from otel_evidence._health import count_loss
from otel_evidence._health.sdk_compat import SUPPRESS_KEY
from otel_evidence._instrument.streams import MAX_TEXT_CHARS
from otel_evidence._instrument.values import Captured
from otel_evidence._live import shared
from otel_evidence._model import names
from otel_evidence._redaction import Privacy, Secrets, redact_text, span_text, strictest

_DEFAULT_PRIVACY = Privacy()
_CREDENTIALS_ONLY = Privacy(redact_personal=False)
_MAX_LABEL_CHARS = 1000
_MAX_FRAMES = 30
# Attributes that the host's own values fill, beside the text.
_LABELS = frozenset({names.DOCUMENT, names.POSITION, names.VERSION, names.STOP_REASON, names.SESSION})
# What samplers and other processors may choose by. The SDK checks each attribute, so the rest wait for the worker.
_AT_START = (names.KIND, names.OPERATION, names.AGENT_NAME, names.TOOL_NAME, names.OUTPUT_TYPE, names.IGNORE)
_SPECIAL = _LABELS | {*_AT_START, names.TEXT, names.LENGTH, names.ERROR}
_SHED = "the process was overloaded, so the text was left off the span"

#: An exception's type and message, and its stack if the span is to show that.
Failure = tuple[str, str, str | None]


class SpanWriter:
    """One for a run, or for a call outside any run. It serves the processors that saw its first span start."""

    __slots__ = ("_last_ns", "_privacy", "_processors", "_secrets", "_tracer")

    def __init__(self) -> None:
        self._processors: list[shared.Processor] = []
        self._privacy = _DEFAULT_PRIVACY
        self._secrets: Secrets | None = None
        self._tracer: Tracer | None = None
        self._last_ns = 0

    def start(self, name: str, attributes: dict[str, Any], parent: Context | None) -> Span:
        """Starts a span with no content. Processors share `attributes`, and so see whatever is added to it later."""
        is_first = self._tracer is None
        if self._tracer is None:
            # Set in our own threads: a sink that calls an agent would otherwise make a verdict from each verdict.
            if context.get_value(SUPPRESS_KEY, parent):
                return trace.NonRecordingSpan(trace.get_current_span(parent).get_span_context())
            self._tracer = _tracer_of(trace.get_tracer_provider())
        shown = {key: attributes[key] for key in _AT_START if key in attributes}
        span = self._tracer.start_span(name, parent, attributes=shown, start_time=self._now_ns())
        if not is_first:
            for processor in self._processors:
                processor._runs.hand_over(span.get_span_context(), attributes)
        elif span.is_recording():
            first = span.get_span_context()
            self._processors = [each for each in shared.processors() if each._runs.hand_over(first, attributes)]
            privacies = [each._settings.privacy for each in self._processors]
            self._privacy = privacies[0] if len(privacies) == 1 else strictest(privacies)
            self._secrets = shared.secrets_of(first.trace_id) if self._processors else Secrets()
        return span

    def show(self, span: Span, attributes: dict[str, Any]) -> None:
        """Puts the content on a span that stays open, so that its secrets are known before the spans below it leave."""
        self._later(span, partial(self._show, span, attributes.copy()), attributes)

    def learn_secrets(self, span: Span, attributes: dict[str, Any]) -> None:
        self._later(span, partial(self._shown, attributes[names.TEXT]), attributes)

    def end(self, span: Span, attributes: dict[str, Any] | None, failure: Failure | None = None) -> None:
        """`attributes` is None if the span shows its content already."""
        end_ns = self._now_ns()
        if not self._later(span, partial(self._finish, span, attributes, failure, end_ns), attributes):
            if failure:
                span.set_status(StatusCode.ERROR, failure[0])
            span.end(end_ns)
        for processor in self._processors:
            processor._end_own(span, end_ns)

    def is_nested(self, span: Span) -> bool:
        """Whether a processor knows this agent span to be part of the run above it."""
        return any(processor._runs.is_nested(span.get_span_context()) for processor in self._processors)

    def hides_field(self, name: str) -> bool:
        """Whether a value is redacted for having this name."""
        return _hides_field(name, self._privacy)

    def _later(self, span: Span, job: partial[Any], attributes: dict[str, Any] | None) -> bool:
        """False if the worker has no room. With no processor nobody would wait for it at exit, so we do the job."""
        if not self._processors:
            job()
        elif not shared.span_worker.put(job, len(attributes.get(names.TEXT, "")) if attributes else 0):
            span.set_attributes(_plain(attributes or {}))
            if attributes and names.TEXT in attributes:
                count_loss("span_text_shed")
                span.set_attribute(names.GAP, _SHED)
            return False
        return True

    def _finish(self, span: Span, attributes: dict[str, Any] | None, failure: Failure | None, end_ns: int) -> None:
        try:
            if attributes is not None:
                self._show(span, attributes)
            if failure is not None:
                self._show_failure(span, failure, end_ns)
        finally:
            span.end(end_ns)

    def _show(self, span: Span, attributes: dict[str, Any]) -> None:
        shown = _plain(attributes)
        for key in _LABELS.intersection(attributes):
            value = attributes[key]
            shown[key] = redact_text(value, self._privacy, self._secrets) if isinstance(value, str) else value
        if (text := attributes.get(names.TEXT)) is not None:
            capped, length = span_text(text, self._privacy, self._secrets)
            shown[names.LENGTH] = length + attributes[names.LENGTH] - len(text)
            if capped is not None:
                shown[names.TEXT] = capped
        if shown and span.is_recording():
            span.set_attributes(shown)

    def _show_failure(self, span: Span, failure: Failure, end_ns: int) -> None:
        """Like the SDK's `record_exception`, which would copy the message to the span as it is."""
        kind, message, stack = failure
        shown = self._shown(_summary(kind, message)) or kind
        span.set_attributes({names.ERROR: shown, "error.type": kind})
        span.set_status(StatusCode.ERROR, shown)
        if stack is not None:
            event = {
                "exception.type": kind,
                "exception.message": self._shown(message),
                "exception.stacktrace": self._shown(stack + _summary(kind, message)),
            }
            span.add_event("exception", {key: value for key, value in event.items() if value}, end_ns)

    def _shown(self, text: str) -> str | None:
        return span_text(text, self._privacy, self._secrets)[0]

    def _now_ns(self) -> int:
        # Order decides what is evidence, so it must survive a clock that steps back, and Jaeger's microseconds.
        now_ns, earliest_ns = time.time_ns(), self._last_ns + 1000
        self._last_ns = now_ns if now_ns > earliest_ns else earliest_ns
        return self._last_ns


def keep(attributes: dict[str, Any], content: Captured) -> None:
    """Puts the raw content in a span's attributes."""
    text, gap = content
    if gap:
        attributes[names.GAP] = gap
    if text is not None:
        attributes[names.TEXT], attributes[names.LENGTH] = text[:MAX_TEXT_CHARS], len(text)
        if len(text) > MAX_TEXT_CHARS:
            count_loss("text_too_long")


def keep_error(attributes: dict[str, Any], error: BaseException, *, stack: bool) -> Failure:
    """Reads the exception at once: kept for later, it would keep the host's frames alive."""
    kind = type(error).__name__
    try:
        message = str(error)[:MAX_TEXT_CHARS]
    except Exception:
        message = ""
    attributes[names.ERROR] = _summary(kind, message)
    return kind, message, "".join(traceback.format_tb(error.__traceback__, -_MAX_FRAMES)) if stack else None


def label(value: object) -> str:
    """A name or id from the host, made safe for a span. A source may well be a URL with a password in it."""
    text = str(value)
    return text if text.isidentifier() and len(text) < 20 else redact_text(text, _CREDENTIALS_ONLY)[:_MAX_LABEL_CHARS]


def _plain(attributes: dict[str, Any]) -> dict[str, Any]:
    """Those that need no redaction, and that the span did not start with."""
    return {key: value for key, value in attributes.items() if key not in _SPECIAL}


def _summary(kind: str, message: str) -> str:
    return f"{kind}: {message}" if message else kind


@lru_cache(maxsize=256)
def _hides_field(name: str, privacy: Privacy) -> bool:
    sample = f'{{"{name}": "a1b2c3d4"}}'
    return redact_text(sample, privacy) != sample


_cached: tuple[TracerProvider, Tracer] | None = None


def _tracer_of(provider: TracerProvider) -> Tracer:
    # Asking for a tracer takes 13 µs, and the global provider may be set at any time.
    global _cached
    if _cached is None or _cached[0] is not provider:
        _cached = (provider, provider.get_tracer(names.SCOPE))
    return _cached[1]
