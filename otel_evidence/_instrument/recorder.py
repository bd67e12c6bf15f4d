"""Writes our spans: a redacted, capped copy for exporters, and the raw text for the processors."""

import time
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from opentelemetry import trace
from opentelemetry.context import _SUPPRESS_INSTRUMENTATION_KEY, Context, get_value
from opentelemetry.trace import Span, SpanContext, StatusCode, Tracer, TracerProvider

from otel_evidence._health import count_loss
from otel_evidence._instrument.streams import MAX_TEXT_CHARS
from otel_evidence._instrument.values import Captured
from otel_evidence._live.watchers import secrets_of, watchers
from otel_evidence._model import names
from otel_evidence._redaction import Privacy, Secrets, redact_text, span_text, strictest

if TYPE_CHECKING:
    from otel_evidence._live.buffer import Buffer

_DEFAULT_PRIVACY = Privacy()
_NO_TRACER = trace.NoOpTracer()
_MAX_LABEL_CHARS = 1000
_MAX_FRAMES = 30
# Attributes that the host's own values fill, beside the text.
_LABELS = (names.DOCUMENT, names.POSITION, names.VERSION, names.STOP_REASON)

_cached: tuple[TracerProvider, Tracer] | None = None


class Recorder:
    """One for a run, or for a call outside any run. It serves the processors that saw its first span start."""

    __slots__ = ("_buffers", "_last_ns", "_privacy", "_secrets", "_tracer")

    def __init__(self) -> None:
        self._buffers: list[Buffer] | None = None
        self._privacy = _DEFAULT_PRIVACY
        self._secrets: Secrets | None = None
        self._tracer: Tracer = _NO_TRACER
        self._last_ns = 0

    def start(
        self, name: str, attributes: dict[str, Any], parent: Context | None, content: Callable[[], Captured]
    ) -> Span:
        """Starts a span. Processors share `attributes`, and so see the raw text and whatever is added later."""
        if self._buffers is None:
            span = self._start_first(name, attributes, parent)
            if span.is_recording():
                self._meet_processors(span.get_span_context(), attributes)
                self.write(span, attributes, content())
            return span
        shown = self._keep(attributes, content(), attributes.copy())
        span = self._tracer.start_span(name, parent, attributes=shown, start_time=self._now_ns())
        for buffer in self._buffers:
            buffer.hand_over(span.get_span_context(), attributes)
        return span

    def write(self, span: Span, attributes: dict[str, Any], content: Captured) -> None:
        """Adds content, and any labels that `attributes` has gained, to a span from `start`."""
        if shown := self._keep(attributes, content, {}):
            span.set_attributes(shown)

    def is_nested(self, span: Span) -> bool:
        """Whether a processor knows this agent span to be part of the run above it."""
        return any(buffer.is_nested(span.get_span_context()) for buffer in self._buffers or ())

    def hides_field(self, name: str) -> bool:
        """Whether a value is redacted for having this name."""
        sample = f'{{"{name}": "a1b2c3d4"}}'
        return redact_text(sample, self._privacy) != sample

    def learn_secrets(self, text: str) -> None:
        self._shown(text)

    def fail(self, span: Span, attributes: dict[str, Any], error: BaseException, *, stack: bool) -> None:
        """Like the SDK's `record_exception`, which would copy the message to the span as it is."""
        kind = type(error).__name__
        try:
            message = str(error)[:MAX_TEXT_CHARS]
        except Exception:
            message = ""
        attributes[names.ERROR] = f"{kind}: {message}" if message else kind
        shown = self._shown(attributes[names.ERROR]) or kind
        span.set_attributes({names.ERROR: shown, "error.type": kind})
        span.set_status(StatusCode.ERROR, shown)
        if stack:
            frames = "".join(traceback.format_tb(error.__traceback__, -_MAX_FRAMES))
            event = {
                "exception.type": kind,
                "exception.message": self._shown(message),
                "exception.stacktrace": self._shown(f"{frames}{attributes[names.ERROR]}"),
            }
            span.add_event("exception", {key: value for key, value in event.items() if value}, self._now_ns())

    def end(self, span: Span) -> None:
        span.end(self._now_ns())

    def _start_first(self, name: str, attributes: dict[str, Any], parent: Context | None) -> Span:
        """The privacy settings are not known until a span has started, so this one's content has to follow."""
        # Set in our sinks' threads: a sink that calls an agent would otherwise make a verdict from each verdict.
        if get_value(_SUPPRESS_INSTRUMENTATION_KEY, parent):
            return trace.NonRecordingSpan(trace.get_current_span(parent).get_span_context())
        shown = attributes.copy()
        for key in _LABELS:
            shown.pop(key, None)
        self._tracer = _global_tracer()
        return self._tracer.start_span(name, parent, attributes=shown, start_time=self._now_ns())

    def _meet_processors(self, first: SpanContext, attributes: dict[str, Any]) -> None:
        buffers, privacies = [], []
        for watcher in watchers():
            if watcher._buffer.hand_over(first, attributes):
                buffers.append(watcher._buffer)
                privacies.append(watcher._settings.privacy)
        self._privacy = privacies[0] if len(privacies) == 1 else strictest(privacies)
        self._secrets = secrets_of(first.trace_id) if buffers else Secrets()
        self._buffers = buffers

    def _keep(self, attributes: dict[str, Any], content: Captured, shown: dict[str, Any]) -> dict[str, Any]:
        """Puts the raw content in `attributes`, and in `shown` what the span may show of it and of the labels."""
        for key in _LABELS:
            if key in attributes:
                value = attributes[key]
                shown[key] = redact_text(value, self._privacy, self._secrets) if isinstance(value, str) else value
        text, gap = content.text, content.gap
        if gap:
            attributes[names.GAP] = shown[names.GAP] = gap
        if text is not None:
            attributes[names.TEXT], attributes[names.LENGTH] = text[:MAX_TEXT_CHARS], len(text)
            if len(text) > MAX_TEXT_CHARS:
                count_loss("text_too_long")
            capped, shown[names.LENGTH] = span_text(text, self._privacy, self._secrets)
            if capped is not None:
                shown[names.TEXT] = capped
        return shown

    def _shown(self, text: str) -> str | None:
        return span_text(text, self._privacy, self._secrets)[0]

    def _now_ns(self) -> int:
        # Order decides what is evidence, so it must survive a clock that steps back, and Jaeger's microseconds.
        now_ns, earliest_ns = time.time_ns(), self._last_ns + 1000
        self._last_ns = now_ns if now_ns > earliest_ns else earliest_ns
        return self._last_ns


def label(value: object) -> str:
    """A name or id from the host, made safe for a span. A source may well be a URL with a password in it."""
    text = str(value)
    return text if text.isidentifier() and len(text) < 20 else redact_text(text, _DEFAULT_PRIVACY)[:_MAX_LABEL_CHARS]


def _global_tracer() -> Tracer:
    # Asking for a tracer takes 13 µs, and the global provider may be set at any time.
    global _cached
    provider = trace.get_tracer_provider()
    if _cached is None or _cached[0] is not provider:
        _cached = (provider, provider.get_tracer(names.SCOPE))
    return _cached[1]
