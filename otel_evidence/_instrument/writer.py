"""Writes our spans. The processors get the raw text at once, and the span a redacted, capped copy in the background."""

import itertools
import re
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanContext, StatusCode, Tracer

from otel_evidence._delivery import Worker
from otel_evidence._health import count_loss
from otel_evidence._health.sdk_compat import SUPPRESS_KEY
from otel_evidence._instrument.values import MAX_TEXT_CHARS
from otel_evidence._live.held_spans import HeldSpan
from otel_evidence._model import names
from otel_evidence._processor import shared
from otel_evidence._redaction import Privacy, Secrets, encodable, redact_id, redact_text, span_text, strictest

if TYPE_CHECKING:
    from otel_evidence._live.nodes import Node
    from otel_evidence._processor.checks import Checks

_DEFAULT_PRIVACY = Privacy()
_CREDENTIALS_ONLY = Privacy(redact_personal=False)
_MAX_LABEL_CHARS = 1000
# "get_reservation_details" and "web.search"; not a URL, or a key with its digits.
_PLAIN_NAME = re.compile(r"\w{0,19}|[A-Za-z_. -]{0,64}")
_MAX_FRAMES = 30
_TYPE, _MESSAGE, _STACK = "error.type", "exception.message", "exception.stacktrace"
# What samplers and other processors may choose by. The SDK checks each attribute, so the rest wait for the worker.
_AT_START = frozenset({names.KIND, names.OPERATION, names.AGENT_NAME, names.TOOL_NAME, names.OUTPUT_TYPE, names.IGNORE})
# The attributes that the host's own values fill. Only texts count as content, and equal ids stay equal.
_TEXTS = {names.TEXT, names.EXPLANATION, names.ERROR, _MESSAGE, _STACK}
_LABELS = {names.DOCUMENT, names.POSITION, names.VERSION, names.STOP_REASON, names.SESSION}
_IDS = {names.SOURCE, names.TOOL_NAME, names.REF, names.AGENT_NAME, names.RUN_ID, names.CALL_ID, names.TOOL_CALL_ID}
_SHED = "the process was overloaded, so the text was left off the span"


class SpanWriter:
    """One for a run, or for a call outside any run. It serves the processors that saw its first recorded span."""

    def __init__(
        self, span_worker: Worker[Any] = shared.span_worker, clock_ns: Callable[[], int] = time.time_ns
    ) -> None:
        self._span_worker, self._clock_ns = span_worker, clock_ns
        self._checks: list[Checks] = []
        self._is_shedding = False
        self.privacy = _DEFAULT_PRIVACY
        self._secrets: Secrets
        self._first: Node | None = None
        self._tracer: Tracer | None = None
        self._last_ns = 0
        self.call_numbers = itertools.count(1)

    def start(self, name: str, attributes: dict[str, Any], parent: Context | None) -> Span:
        """Starts a span with no content. Processors share `attributes`, and so see whatever is added to it later."""
        # Set in our own threads: a sink that calls an agent would otherwise make a verdict from each verdict.
        if self._tracer is None and context.get_value(SUPPRESS_KEY, parent):
            return trace.NonRecordingSpan(trace.get_current_span(parent).get_span_context())
        tracer = self._tracer or shared.tracer_of(trace.get_tracer_provider(), names.SCOPE)
        shown = {key: attributes[key] for key in attributes if key in _AT_START}
        span = tracer.start_span(name, parent, attributes=shown, start_time=self._now_ns())
        if span.is_recording():
            if self._tracer is None:
                self._find_processors(tracer, span.get_span_context())
            for checks in self._checks:
                if node := checks.open_runs.node_of(span.get_span_context()):
                    node.raw, self._first = attributes, self._first or node
        return span

    def end(self, span: Span, attributes: dict[str, Any]) -> None:
        """Tells the processors at once. The SDK's span is ended in the background, with this time."""
        end_ns = self._now_ns()
        self._export_later(span, attributes, end_ns)
        for checks in self._checks:
            checks.end(span, end_ns)

    def _export_later(self, span: Span, attributes: dict[str, Any], end_ns: int) -> None:
        if not self._submit(self._redact_and_end, span, attributes, end_ns, text=attributes.get(names.TEXT, "")):
            count_loss("span_text_shed")
            ids = {key: attributes[key] for key in attributes.keys() - _TEXTS - _LABELS - {names.LENGTH}}
            self._redact_and_end(span, ids | {names.GAP: _SHED}, end_ns)

    def _find_processors(self, tracer: Tracer, first: SpanContext) -> None:
        self._checks = [checks for checks in shared.running_checks() if checks.open_runs.node_of(first)]
        self.privacy = strictest([checks.settings.privacy for checks in self._checks])
        self._secrets, self._tracer = shared.secrets_of(first.trace_id) if self._checks else Secrets(), tracer
        if self._checks:
            shared.held_spans.watched.add(first.trace_id)

    def keep_opening(self, attributes: dict[str, Any], text: str | None) -> None:
        """`keep` for a span that stays open: its secrets must be known in case the spans below it leave early."""
        keep(attributes, text)
        if text := attributes.get(names.TEXT):
            self._submit(redact_text, text, self.privacy, self._secrets, text=text)

    def is_nested(self, span: Span) -> bool:
        """Whether a processor knows this agent span to be part of the run above it."""
        return any(checks.open_runs.is_nested(span.get_span_context()) for checks in self._checks)

    def _submit(self, function: Callable[..., object], *arguments: object, text: str) -> bool:
        """False once the worker has had no room: the rest of the run may repeat a secret that we did not learn."""
        if not self._checks:  # nobody would wait for the worker at exit
            function(*arguments)
        elif not self._is_shedding:
            self._is_shedding = not self._span_worker.put((function, *arguments), len(text))
        return not self._is_shedding

    def _redact_and_end(self, span: Span, attributes: dict[str, Any], end_ns: int) -> None:
        redact, end = partial(self._redacted, span, attributes), partial(_end, span, attributes, end_ns)
        trace_id, size_bytes = span.get_span_context().trace_id, len(attributes.get(names.TEXT, ""))
        held = HeldSpan(trace_id, self._secrets, size_bytes, self._sessions, redact, end)
        if self._checks and not self._is_shedding:
            shared.held_spans.add(held)
        else:
            held.leave()

    def _sessions(self) -> set[str]:
        from otel_evidence._dialects import sessions_in  # decorators alone need not load the dialects

        line = (self._first, *self._first.ancestors()) if self._first else ()
        return sessions_in(*(node.record().attributes for node in line))

    def _redacted(self, span: Span, attributes: dict[str, Any]) -> dict[str, Any]:
        """The attributes that the span still lacks. An id in its name is redacted there too."""
        shown: dict[str, Any] = {}
        privacy, secrets = self.privacy, self._secrets
        for key, raw in attributes.items():
            value = raw
            if key in _TEXTS:
                value, length = span_text(raw, privacy, secrets)
                if key == names.TEXT:
                    shown[names.LENGTH] += length - len(raw)
            elif key in _IDS and isinstance(raw, list):
                value = [redact_id(one, privacy) for one in raw]
            elif key in _IDS and (value := redact_id(raw, privacy)) != raw:
                span.update_name(getattr(span, "name", "").replace(raw, value))
            elif key in _LABELS and isinstance(raw, str):
                value = redact_text(redact_id(raw, privacy) if key == names.SESSION else raw, privacy, secrets)
            if value is not None and (key not in _AT_START or value != raw):
                shown[key] = value
        return shown

    def _now_ns(self) -> int:
        # Order decides what is evidence, so it must survive a clock that steps back, and Jaeger's microseconds.
        now_ns, earliest_ns = self._clock_ns(), self._last_ns + 1000
        self._last_ns = now_ns if now_ns > earliest_ns else earliest_ns
        return self._last_ns


def _end(span: Span, attributes: dict[str, Any], end_ns: int, shown: dict[str, Any] | None) -> None:
    try:
        shown = shown or {}
        if kind := attributes.get(_TYPE):
            span.set_status(StatusCode.ERROR, shown.setdefault(names.ERROR, kind))
        if _STACK in attributes:  # like the SDK's `record_exception`, which would copy the message as it is
            event = {key: shown.pop(key) for key in (_MESSAGE, _STACK) if key in shown}
            span.add_event("exception", {"exception.type": attributes[_TYPE], **event}, end_ns)
        span.set_attributes(shown)
    finally:
        span.end(end_ns)


def keep(attributes: dict[str, Any], text: str | None) -> None:
    """Puts the raw text in a span's attributes."""
    if text is not None:
        attributes[names.LENGTH], attributes[names.TEXT] = len(text), text[:MAX_TEXT_CHARS]
        if len(text) > MAX_TEXT_CHARS:
            count_loss("text_too_long")


def failure_of(error: BaseException, *, stack: bool) -> dict[str, str]:
    """An exception as raw attributes. Kept for later, it would keep the host's frames alive."""
    kind = type(error).__name__
    try:
        message = str(error)[:MAX_TEXT_CHARS]
    except Exception:
        message = ""
    failure = {_TYPE: kind, names.ERROR: f"{kind}: {message}" if message else kind}
    if stack:
        frames = "".join(traceback.format_tb(error.__traceback__, -_MAX_FRAMES))
        failure |= {_MESSAGE: message, _STACK: frames + failure[names.ERROR]}
    return failure


def label(value: object, key: str = names.SOURCE) -> str:
    """A name or id from the host. The worker redacts it, since loading the detectors would hold the caller for 0.1 s.

    But other processors see a source from its span's start, and it may well be a URL with a password in it.
    """
    text = str(value)
    is_urgent = len(text) > _MAX_LABEL_CHARS or (key == names.SOURCE and not _PLAIN_NAME.fullmatch(text))
    return redact_text(text, _CREDENTIALS_ONLY)[:_MAX_LABEL_CHARS] if is_urgent else encodable(text)
