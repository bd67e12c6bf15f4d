"""A run or a call while it is under way."""

import itertools
import os
import re
import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self, TypeVar

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_evidence._health import catching_bugs, count_loss, report_bug
from otel_evidence._instrument import orphans
from otel_evidence._instrument.values import NOTHING, Captured, Chunks, capture, capture_answer, capture_given
from otel_evidence._instrument.writer import SpanWriter, failure_of, keep, label
from otel_evidence._model import names
from otel_evidence._redaction import Privacy
from otel_evidence._redaction.names import HARMLESS, holds_of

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
    writer: SpanWriter = field(default_factory=SpanWriter)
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
                    self.run.writer.end(self.span, self.attributes)
        except Exception:
            report_bug("ending a span")
        self._let_go()

    def returns(self, result: T) -> T:
        self._result = (result,)
        return result

    def record_observation(self, content: Captured, about: dict[str, Any], parent: Context | None = None) -> None:
        attributes = {names.KIND: "observation", names.REF: new_id(), **self.call, **about}
        self.record(f"observe {attributes.get(names.SOURCE, '')}".rstrip(), attributes, content, parent)
        self.run.observations += 1

    def record_final(self, answer: Captured, cited: dict[str, Any], parent: Context | None = None) -> None:
        self.run.last_answer, self.run.passed_up = answer, NOTHING
        for stream in list(self.run.streams):
            stream.record_stream()
        self.record("final", {names.KIND: "final", **cited}, answer, parent)

    def record(self, name: str, attributes: dict[str, Any], content: Captured, parent: Context | None = None) -> None:
        """Makes a span of no duration."""
        if self.run.run_id:
            attributes[names.RUN_ID] = self.run.run_id
        if content.gap:
            count_loss("unreadable_value")
            attributes[names.GAP] = content.gap
        attributes[names.OUTPUT_TYPE] = "text"
        if (span := self.run.writer.start(name, attributes, parent)).is_recording():
            keep(attributes, content.text)
            self.run.writer.end(span, attributes)

    def record_stream(self) -> None:
        """Records all that a tool has yielded so far, since an answer may rest on it before the stream ends."""
        parent = self.context  # first, since another thread may be closing the recording
        if self.chunks is not None and self.chunks.has_grown and not self.observed:
            self.chunks.has_grown = False
            self.record_observation(self.chunks.read(), {}, parent)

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

    def _let_go(self) -> None:
        # The context holds this recording, and that cycle would leave the raw text to the garbage collector.
        self.context, self._result = _NO_CONTEXT, ()
        self._other_context, self._outer = _NO_CONTEXT, None  # or each run that starts the next would keep all alive

    def _start(self, outer: "Recording") -> None:
        self.run = outer.run

    def _finish(self, error: BaseException | None) -> None:
        pass


class ActionRecording(Recording):
    def __init__(self, source: str, arguments: object, call_id: str | None = None) -> None:
        self._source, self._arguments, self._call_id = source, arguments, call_id

    def _start(self, outer: Recording) -> None:
        self.run, writer = outer.run, outer.run.writer
        call_id = self._call_id or (f"c{next(writer.call_numbers)}" if self.run.run_id else new_id()[-12:])
        self.call = {names.SOURCE: self._source, names.CALL_ID: call_id}
        self.attributes = {
            names.KIND: "action",
            names.OPERATION: "execute_tool",
            names.TOOL_NAME: self._source,
            names.TOOL_CALL_ID: call_id,
            **self.call,
        }
        if self.run.run_id:
            self.attributes[names.RUN_ID] = self.run.run_id
        else:
            orphans.note(self._source)
        self.span = writer.start(f"execute_tool {self._source}", self.attributes, self.context)
        if self.span.is_recording():
            writer.keep_opening(self.attributes, capture_given(self._arguments))

    def _finish(self, error: BaseException | None) -> None:
        if self.chunks is not None:
            self.record_stream()
            self.run.streams.pop(self, None)
        elif self._result and not self.observed:
            self.record_observation(capture(*self._result), {}, self.context)
        if error is not None and not isinstance(error, GeneratorExit):
            self.record_observation(NOTHING, failure_of(error, stack=False), self.context)
            self.attributes.update(failure_of(error, stack=True))


class RunRecording(Recording):
    """`named` says that the goal is given as a function's arguments, by name."""

    def __init__(
        self, name: str, goal: object, run_id: str | None = None, *, named: bool = False, session: object = None
    ) -> None:
        self.run = RunState(run_id)
        self.attributes = {names.KIND: names.RUN_KIND, names.OPERATION: "invoke_agent", names.AGENT_NAME: name}
        if session is not None and (session_id := str(session)):
            self.attributes[names.SESSION] = session_id
        self._goal, self._named = goal, named
        self._nested = False
        self._orphan_before = orphans.latest

    def _start(self, outer: Recording) -> None:
        if not outer.run.closed:
            # The outer run may inherit our observations, so their ids and their order must hold there too.
            self.run.writer = outer.run.writer
        name = f"invoke_agent {self.attributes[names.AGENT_NAME]}"
        span = self.span = self.run.writer.start(name, self.attributes, self.context)
        if span.is_recording() and not outer.run.closed and isinstance(outer, RunRecording):
            # Other spans in between may be a framework's tool call, and only a processor can see those.
            self._nested = outer.span is trace.get_current_span() or self.run.writer.is_nested(span)
            self.run = outer.run if self._nested else self.run
        self.run.run_id = self.run.run_id or f"{span.get_span_context().span_id:016x}"
        self.attributes[names.RUN_ID] = self.run.run_id
        if span.is_recording():
            self._keep_goal(self._goal)

    def _finish(self, error: BaseException | None) -> None:
        answer = self._answer(error)
        if self._nested and not self.run.closed:
            self.run.passed_up = answer
        elif _is_news(answer, self.run.last_answer):
            self.record_final(answer, {}, self.context)
        if not self._nested:
            self._close_run(error)
        if isinstance(error, Exception):
            self.attributes.update(failure_of(error, stack=True))

    def _answer(self, error: BaseException | None) -> Captured:
        if self.chunks is not None:
            answer = self.chunks.read(finished=error is None)
        else:
            answer = capture_answer(*self._result) if self._result else NOTHING
        return self.run.passed_up if answer == NOTHING and error is None else answer

    def _close_run(self, error: BaseException | None) -> None:
        run = self.run
        run.closed, self.attributes[names.OBSERVATIONS] = True, run.observations
        if gap := orphans.gap_since(self._orphan_before):
            self.attributes[names.GAP] = gap
        if reason := run.reason or (_stop_reason(error) if error else "answered" if run.last_answer else None):
            self.attributes[names.STOP_REASON] = reason

    def stop(self, reason: str) -> None:
        """Says why the run ends, such as "max_steps". The block itself goes on."""
        self.run.reason = label(reason, names.STOP_REASON)

    def _keep_goal(self, given: Any) -> None:
        """The span gets the goal last, since it may hold what only a later call shows to be a secret."""
        if given is None or (self._named and not given):
            return
        if self._named and len(given) == 1:
            [(name, value)] = given.items()
            given = value if type(value) is str and not _hides_field(name, self.run.writer.privacy) else given
        self.run.writer.keep_opening(self.attributes, capture_given(given) or "")


def current() -> Recording:
    if not isinstance(recording := context.get_current().get(_KEY), Recording):
        recording = Recording()
        recording.run = RunState(closed=True)
    return recording


def new_id() -> str:
    """Not from `random`, which the host may have seeded, nor from `os.urandom`, which would give up the GIL."""
    return f"{hash((os.getpid(), next(_serials), time.time_ns())) % 2**64:016x}"


@lru_cache(maxsize=256)
def _hides_field(name: str, privacy: Privacy) -> bool:
    """Whether a value may be redacted for having this name. Trying it would load the detectors on this thread."""
    samples = (f'{{"{name}": "{value}"}}' for value in ("a1b2c3d4", "9" * 12))
    is_matched = any(re.search(pattern, sample) for sample in samples for pattern in privacy.redact_patterns)
    return is_matched or holds_of(name, privacy) not in (None, *HARMLESS)


def _is_news(answer: Captured, recorded: Captured | None) -> bool:
    """Whether a function's result says more than what it gave to `final`. An envelope around that does not."""
    if recorded is None or answer == NOTHING:
        return answer != NOTHING
    text = (answer.text or "").strip()
    is_envelope = text.startswith(('{"', "[{", '["')) and text.endswith(("}", "]"))
    return not is_envelope and text not in (recorded.text or "")


def _stop_reason(error: BaseException) -> str:
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    if "Timeout" in kinds:
        return "timeout"
    return "error" if isinstance(error, Exception) and "CancelledError" not in kinds else "cancelled"
