"""A run or an action while it is under way. No public method of a scope raises into the host."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_evidence._health import count_loss, report_bug
from otel_evidence._instrument.recorder import Recorder
from otel_evidence._instrument.streams import Chunks
from otel_evidence._instrument.values import NOTHING, Captured
from otel_evidence._model import names

if TYPE_CHECKING:
    from otel_evidence._instrument.actions import ActionScope

# In the OTel context, so that whatever carries the current span to a task or thread carries this too.
_KEY = context.create_key("otel_evidence.scope")
_NO_CONTEXT = Context()
# With the API's key in hand, a scope's context is one copy in place of four.
[_SPAN_KEY] = trace.set_span_in_context(trace.INVALID_SPAN, _NO_CONTEXT)


@dataclass(slots=True)
class RunState:
    """What the scopes of one run share."""

    run_id: str | None = None
    reason: str | None = None
    closed: bool = False
    observations: int = 0
    call_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    #: The tools that are still streaming.
    streams: "dict[ActionScope, None]" = field(default_factory=dict)
    last_answer: Captured | None = None
    #: What a nested agent returned since then. It is the answer only if the run gives no other.
    passed_up: Captured = NOTHING


class Scope:
    """Call `open`, make `context` current while the host's code runs, and call `close`."""

    span: trace.Span = trace.INVALID_SPAN
    run: RunState | None = None
    chunks: Chunks | None = None
    context: Context
    recorder: Recorder
    attributes: dict[str, Any]

    def open(self, given: Callable[[], object]) -> Context:
        """Starts the span, and returns the context from before. `given` makes the goal or the arguments."""
        self.context = before = context.get_current()
        try:
            self.span = self._start(before.get(_KEY), before, given)  # type: ignore[arg-type]
            self.context = Context({**before, _SPAN_KEY: self.span, _KEY: self})
        except Exception:
            report_bug("starting a span")
        return before

    def add_chunk(self, chunk: object) -> None:
        try:
            if self.span.is_recording():
                if self.chunks is None:
                    self.chunks = self._start_stream()
                self.chunks.add(chunk)
        except Exception:
            report_bug("reading a stream")

    def close(self, *result: object, error: BaseException | None = None) -> None:
        """Ends the span. `result` is what the function returned, if there was a function and it did."""
        try:
            try:
                if self.span.is_recording():
                    self._finish(result, error)
            finally:
                # The context holds this scope, and that cycle would leave the raw text to the garbage collector.
                self.context = _NO_CONTEXT
                self.recorder.end(self.span)
        except Exception:
            report_bug("ending a span")

    def _start(self, outer: "Scope | None", before: Context, given: Callable[[], object]) -> trace.Span:
        raise NotImplementedError

    def _start_stream(self) -> Chunks:
        raise NotImplementedError

    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None:
        raise NotImplementedError


def current() -> Scope | None:
    return context.get_current().get(_KEY)  # type: ignore[return-value]


def record(
    scope: Scope | None,
    name: str,
    attributes: dict[str, Any],
    parent: Context | None,
    content: Captured,
    error: BaseException | None = None,
) -> None:
    """Records an observation or an answer as a span of its own."""
    if scope is not None and scope.run is not None and scope.run.run_id:
        attributes[names.RUN_ID] = scope.run.run_id
    if content.gap:
        count_loss("unreadable_value")
    recorder = scope.recorder if scope else Recorder()
    span = recorder.start(name, attributes, parent, lambda: content)
    try:
        if error is not None:
            recorder.fail(span, attributes, error, stack=False)
    finally:
        recorder.end(span)
