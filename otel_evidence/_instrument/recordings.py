"""A run or a call while it is under way."""

import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_evidence._health import count_loss, report_bug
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

    run_id: str | None = None
    #: False for what is recorded outside any run.
    exists: bool = True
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
    """A `with` block that never raises into the host. A decorator calls `open` and `close` itself."""

    span: trace.Span = trace.INVALID_SPAN
    chunks: Chunks | None = None
    #: Whether `ev.observe` was called, which replaces a tool's result.
    observed = False
    #: The source and id of the call, if it is one.
    call: dict[str, str] = {}  # noqa: RUF012 (never changed)
    _result: tuple[object, ...] = ()
    run: RunState
    writer: SpanWriter
    context: Context
    attributes: dict[str, Any]

    def open(self) -> Self:
        self.context = before = context.get_current()
        try:
            self._start(before.get(_KEY) or _outside(), before)  # type: ignore[arg-type]
            self.context = Context({**self.context, _SPAN_KEY: self.span, _KEY: self})
        except Exception:
            report_bug("starting a span")
        return self

    def add_chunk(self, chunk: object) -> None:
        try:
            if self.span.is_recording():
                self._add_chunk(chunk)
        except Exception:
            report_bug("reading a stream")

    def returns(self, result: T) -> T:
        self._result = (result,)
        return result

    def close(self, error: BaseException | None = None) -> None:
        try:
            if self.span.is_recording():
                try:
                    self._finish(self._result, error)
                finally:
                    self.writer.end(self.span, self.attributes)
        except Exception:
            report_bug("ending a span")
        # The context holds this recording, and that cycle would leave the raw text to the garbage collector.
        self.context, self._result = _NO_CONTEXT, ()

    def is_current(self) -> bool:
        """A generator or coroutine may be closed from another task or thread, whose context is not ours to change."""
        return context.get_current().get(_KEY) is self.context.get(_KEY)

    def __enter__(self) -> Self:
        self._before = context.get_current()
        context.attach(self.open().context)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.is_current():
            context.attach(self._before)
        self._before = _NO_CONTEXT  # or each run that starts the next would keep all before it alive
        self.close(error)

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

    def _start(self, outer: "Recording", before: Context) -> None:
        self.run, self.writer = outer.run, outer.writer

    def _add_chunk(self, chunk: object) -> None:
        pass

    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None:
        """`result` holds what the function returned, if there was a function and it did."""


def current() -> Recording:
    return context.get_current().get(_KEY) or _outside()  # type: ignore[return-value]


def _outside() -> Recording:
    recording = Recording()
    recording.run, recording.writer = RunState(exists=False, closed=True), SpanWriter()
    return recording


def new_id() -> str:
    """Not from `random`, which the host may have seeded, nor from `os.urandom`, which would give up the GIL."""
    return f"{hash((os.getpid(), next(_serials), time.time_ns())) % 2**64:016x}"
