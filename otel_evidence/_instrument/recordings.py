"""A run or an action while it is under way. No public method of a recording raises into the host."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_evidence._health import count_loss, report_bug
from otel_evidence._instrument.streams import Chunks
from otel_evidence._instrument.values import NOTHING, Captured
from otel_evidence._instrument.writer import SpanWriter, keep
from otel_evidence._model import names

# In the OTel context, so that whatever carries the current span to a task or thread carries this too.
_KEY = context.create_key("otel_evidence.recording")
_NO_CONTEXT = Context()
# With the API's key in hand, a recording's context is one copy in place of four.
[_SPAN_KEY] = trace.set_span_in_context(trace.INVALID_SPAN, _NO_CONTEXT)


@dataclass(slots=True)
class RunState:
    """What the recordings of one run share."""

    run_id: str | None = None
    reason: str | None = None
    closed: bool = False
    observations: int = 0
    call_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    #: The tools that are still streaming.
    streams: "dict[Recording, None]" = field(default_factory=dict)
    last_answer: Captured | None = None
    #: What a nested agent returned since then. It is the answer only if the run gives no other.
    passed_up: Captured = NOTHING


class Recording:
    """A `with` block. Or call `open`, make `context` current while the host's code runs, and call `close`."""

    span: trace.Span = trace.INVALID_SPAN
    run: RunState | None = None
    chunks: Chunks | None = None
    #: Whether a tool called `observe`, which replaces its result.
    observed = False
    context: Context
    writer: SpanWriter
    attributes: dict[str, Any]

    def open(self) -> Self:
        self.context = before = context.get_current()
        try:
            self._start(before.get(_KEY), before)  # type: ignore[arg-type]
            self.context = Context({**self.context, _SPAN_KEY: self.span, _KEY: self})
        except Exception:
            report_bug("starting a span")
        return self

    def add_chunk(self, chunk: object) -> None:
        """Takes what a generator has yielded."""
        try:
            if self.span.is_recording():
                self._add_chunk(chunk)
        except Exception:
            report_bug("reading a stream")

    def flush(self) -> None:
        """Records all that has been streamed so far: an answer may rest on it before the stream ends."""

    def close(self, *result: object, error: BaseException | None = None) -> None:
        """Ends the span. `result` is what the function returned, if there was a function and it did."""
        try:
            if self.span.is_recording():
                try:
                    self._finish(result, error)
                finally:
                    self.writer.end(self.span, self.attributes)
        except Exception:
            report_bug("ending a span")
        # The context holds this recording, and that cycle would leave the raw text to the garbage collector.
        self.context = _NO_CONTEXT

    def __enter__(self) -> Self:
        self._before = context.get_current()
        context.attach(self.open().context)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # A generator may be closed from another task or thread, whose context is not ours to change.
        if current() is self:
            context.attach(self._before)
        self.close(error=error)

    def _start(self, outer: "Recording | None", before: Context) -> None:
        raise NotImplementedError

    def _add_chunk(self, chunk: object) -> None:
        pass

    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None:
        pass


def current() -> Recording | None:
    return context.get_current().get(_KEY)  # type: ignore[return-value]


def record(
    recording: Recording | None, name: str, attributes: dict[str, Any], parent: Context | None, content: Captured
) -> None:
    """Records an observation or an answer as a span of its own."""
    if recording is not None and recording.run is not None and recording.run.run_id:
        attributes[names.RUN_ID] = recording.run.run_id
    if content.gap:
        count_loss("unreadable_value")
    attributes[names.OUTPUT_TYPE] = "text"
    writer = recording.writer if recording else SpanWriter()
    if (span := writer.start(name, attributes, parent)).is_recording():
        keep(attributes, *content)
        writer.end(span, attributes)
