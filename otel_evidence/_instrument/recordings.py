"""A run or a call while it is under way."""

import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_evidence._health import catching_bugs, count_loss, report_bug
from otel_evidence._instrument.streams import Chunks
from otel_evidence._instrument.values import NOTHING, Captured
from otel_evidence._instrument.writer import SpanWriter, keep
from otel_evidence._model import names

T = TypeVar("T")

# In the OTel context, so that whatever carries the current span to a task or thread carries this too.
_KEY = context.create_key("otel_evidence.recording")
_NO_CONTEXT = Context()
# With the API's key in hand, a recording's context is one copy in place of four.
[_SPAN_KEY] = trace.set_span_in_context(trace.INVALID_SPAN, _NO_CONTEXT)
_serials = itertools.count()


@dataclass(slots=True)
class RunState:
    """What the recordings of one run share."""

    #: None for what is recorded outside any run.
    run_id: str | None = None
    closed: bool = False
    reason: str | None = None
    observations: int = 0
    call_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    #: The tools that are still streaming.
    streams: "dict[Recording, None]" = field(default_factory=dict)
    last_answer: Captured | None = None
    #: What a nested agent returned since then. It is the answer only if the run gives no other.
    passed_up: Captured = NOTHING


class Recording:
    """A `with` block that never raises into the host."""

    span: trace.Span = trace.INVALID_SPAN
    #: What the function has yielded, if it is a tool or an agent.
    chunks: Chunks | None = None
    #: Whether `ev.observe` was called, which replaces a tool's result.
    observed = False
    #: The source and id of the call, if it is one.
    call: dict[str, str] = {}  # noqa: RUF012 (never changed)
    #: What the function returned, if there was a function and it did.
    _result: tuple[object, ...] = ()
    _outer: "Recording | None" = None
    run: RunState
    writer: SpanWriter
    context: Context
    attributes: dict[str, Any]

    def __enter__(self) -> Self:
        self.context = self._other_context = context.get_current()
        try:
            self._outer = current()
            self._start(self._outer)
            self.context = Context({**self.context, _SPAN_KEY: self.span, _KEY: self})
        except Exception:
            report_bug("starting a span")
        context.attach(self.context)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._is_current():
            context.attach(self._other_context)
        try:
            if self.span.is_recording():
                try:
                    self._finish(error)
                finally:
                    self.writer.end(self.span, self.attributes)
        except Exception:
            report_bug("ending a span")
        # The context holds this recording, and that cycle would leave the raw text to the garbage collector.
        self.context, self._result = _NO_CONTEXT, ()
        self._other_context, self._outer = _NO_CONTEXT, None  # or each run that starts the next would keep all alive

    def returns(self, result: T) -> T:
        self._result = (result,)
        return result

    def yields(self, chunk: T) -> T:
        with catching_bugs("reading a stream"):
            if self.span.is_recording() and names.KIND in self.attributes:
                self.chunks = self.chunks or Chunks(answer=not self.call)
                self.chunks.add(chunk)
                if self.call:
                    self.run.streams[self] = None
        self.switch_context()
        return chunk

    def switch_context(self) -> None:
        """Between a generator's own and its consumer's, to which neither we nor a span that it keeps open may leak."""
        other, self._other_context = self._other_context, context.get_current()
        context.attach(other)

    def _is_current(self) -> bool:
        """A generator or coroutine may be closed from another task or thread, whose context is not ours to change."""
        ours, inner = self.context.get(_KEY), context.get_current().get(_KEY)
        while inner is not ours and isinstance(inner, Recording):  # a block that was left open inside this one
            inner = inner._outer
        return inner is ours

    def record(self, name: str, attributes: dict[str, Any], content: Captured, parent: Context | None = None) -> None:
        """Makes a span of no duration."""
        if self.run.run_id:
            attributes[names.RUN_ID] = self.run.run_id
        if content.gap:
            count_loss("unreadable_value")
        attributes[names.OUTPUT_TYPE] = "text"
        if (span := self.writer.start(name, attributes, parent)).is_recording():
            keep(attributes, *content)
            self.writer.end(span, attributes)

    def record_observation(self, content: Captured, about: dict[str, Any], parent: Context | None = None) -> None:
        attributes = {names.KIND: "observation", names.REF: new_id(), **self.call, **about}
        self.record(f"observe {attributes.get(names.SOURCE, '')}".rstrip(), attributes, content, parent)
        self.run.observations += 1

    def record_stream(self) -> None:
        """Records all that a tool has yielded so far, since an answer may rest on it before the stream ends."""
        parent = self.context  # first, since another thread may be closing the recording
        if self.chunks is not None and self.chunks.has_grown and not self.observed:
            self.chunks.has_grown = False
            self.record_observation(self.chunks.read(), {}, parent)

    def record_final(self, answer: Captured, cited: dict[str, Any], parent: Context | None = None) -> None:
        self.run.last_answer, self.run.passed_up = answer, NOTHING
        for stream in list(self.run.streams):
            stream.record_stream()
        self.record("final", {names.KIND: "final", **cited}, answer, parent)

    def _start(self, outer: "Recording") -> None:
        self.run, self.writer = outer.run, outer.writer

    def _finish(self, error: BaseException | None) -> None:
        pass


def current() -> Recording:
    return context.get_current().get(_KEY) or _outside()  # type: ignore[return-value]


def _outside() -> Recording:
    recording = Recording()
    recording.run, recording.writer = RunState(closed=True), SpanWriter()
    return recording


def new_id() -> str:
    """Not from `random`, which the host may have seeded, nor from `os.urandom`, which would give up the GIL."""
    return f"{hash((os.getpid(), next(_serials), time.time_ns())) % 2**64:016x}"
