"""A run or an action while it is under way. No method here raises into the host."""

import itertools
import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_evidence._health import count_loss, report_bug, warn_once
from otel_evidence._instrument.recorder import Recorder
from otel_evidence._instrument.streams import MAX_TEXT_CHARS, Chunks
from otel_evidence._instrument.values import Captured, capture, capture_answer
from otel_evidence._model import names

# In the OTel context, so that whatever carries the current span to a task or thread carries this too.
_KEY = context.create_key("otel_evidence.scope")
_NOTHING = Captured(None)

#: The latest tool call in a worker thread that had no context: the thread and the source.
_stray: tuple[int, str] | None = None


def current() -> "Scope | None":
    return context.get_current().get(_KEY)  # type: ignore[return-value]


class Scope(ABC):
    """Call `open`, make `context` current while the host's code runs, and call `close`."""

    span: trace.Span = trace.INVALID_SPAN
    run: "RunScope | None" = None
    chunks: Chunks | None = None
    closed = False
    context: Context
    recorder: Recorder
    attributes: dict[str, Any]

    def open(self, content: Callable[[], Captured]) -> Context:
        """Starts the span, with the goal or the arguments, and returns the context from before."""
        self.context = before = context.get_current()
        try:
            name = self._describe(before)
            self.span = self.recorder.start(name, self.attributes, before)
            self.context = context.set_value(_KEY, self, trace.set_span_in_context(self.span, before))
            if self.span.is_recording():
                self._begin(content().text)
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
                self.closed = True
                self.recorder.end(self.span)
        except Exception:
            report_bug("ending a span")

    @abstractmethod
    def _describe(self, before: Context) -> str:
        """Finds the enclosing run, completes `attributes`, and returns the span's name."""

    @abstractmethod
    def _begin(self, text: str | None) -> None: ...

    @abstractmethod
    def _start_stream(self) -> Chunks: ...

    @abstractmethod
    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None: ...


class RunScope(Scope):
    def __init__(self, name: str, run_id: str | None = None, *, returns_answer: bool) -> None:
        self.recorder = Recorder()
        self.attributes = {names.KIND: names.RUN_KIND, names.OPERATION: "invoke_agent", names.AGENT_NAME: name}
        self.run_id = run_id
        self.reason: str | None = None
        self.call_numbers = itertools.count(1)
        self.streams: dict[ActionScope, None] = {}
        self.last_answer: Captured | None = None
        self._returns_answer = returns_answer
        self._goal: str | None = None
        self._passed_up = _NOTHING
        self._stray_before = _stray

    def _describe(self, before: Context) -> str:
        outer: Scope | None = before.get(_KEY)  # type: ignore[assignment]
        self.run = self
        if outer is not None and outer.run is not None:
            # The outer run may inherit our observations, so their ids and their order must hold there too.
            self.call_numbers, self.recorder = outer.run.call_numbers, outer.run.recorder
            if isinstance(outer, RunScope) and outer.span is trace.get_current_span(before) and not outer.closed:
                self.run, self.run_id = outer.run, outer.run.run_id
        return f"invoke_agent {self.attributes[names.AGENT_NAME]}"

    def _begin(self, text: str | None) -> None:
        self.run_id = self.run_id or f"{self.span.get_span_context().span_id:016x}"
        self.recorder.write(self.span, self.attributes, _NOTHING, {names.RUN_ID: self.run_id})
        # The span gets the goal last, since it may hold what only a later call shows to be a secret.
        self._goal = text
        if text is not None:
            self.attributes[names.TEXT] = text[:MAX_TEXT_CHARS]
            self.recorder.learn_secrets(text)

    def _start_stream(self) -> Chunks:
        return Chunks(answer=True)

    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None:
        run = self.run or self
        if self.chunks:
            answer = self.chunks.take(finished=error is None)
        else:
            answer = capture_answer(result[0]) if result else _NOTHING
        if run is not self and run._returns_answer and not run.closed:
            run._passed_up = answer  # the outer function says what the user sees
        else:
            answer = self._passed_up if answer == _NOTHING and error is None else answer
            if _is_news(answer, run.last_answer):
                record_final(self, answer, {}, self.context)

        reason = self.reason or (_stop_reason(error) if error else "answered" if run.last_answer else None)
        goal = Captured(self._goal, self._lost_call())
        self.recorder.write(self.span, self.attributes, goal, {names.STOP_REASON: reason} if reason else {})
        if isinstance(error, Exception):
            self.recorder.fail(self.span, self.attributes, error, stack=True)

    def _lost_call(self) -> str | None:
        """A tool that ran in another thread meanwhile, in no run, was most likely sent there by this one."""
        if _stray is None or _stray is self._stray_before or _stray[0] == threading.get_ident():
            return None
        gap = f"orphaned tool call: {_stray[1]} ran in another thread outside any run; submit it through ev.bind"
        count_loss("orphaned_call")
        warn_once(gap)
        return gap


class ActionScope(Scope):
    def __init__(self, source: str, call_id: str | None = None) -> None:
        self.source = source
        self.call_id = call_id
        self.observed = False

    def _describe(self, before: Context) -> str:
        global _stray
        outer: Scope | None = before.get(_KEY)  # type: ignore[assignment]
        self.run = run = outer.run if outer else None
        self.recorder = outer.recorder if outer else Recorder()
        self.call_id = self.call_id or (f"c{next(run.call_numbers)}" if run else os.urandom(6).hex())
        self.attributes = {
            names.KIND: "action",
            names.SOURCE: self.source,
            names.CALL_ID: self.call_id,
            names.OPERATION: "execute_tool",
            names.TOOL_NAME: self.source,
            names.TOOL_CALL_ID: self.call_id,
        }
        if run is not None and run.run_id:
            self.attributes[names.RUN_ID] = run.run_id
        elif not before and threading.current_thread() is not threading.main_thread():
            _stray = (threading.get_ident(), self.source)
        return f"execute_tool {self.source}"

    def _begin(self, text: str | None) -> None:
        self.recorder.write(self.span, self.attributes, Captured(text), {})

    def _start_stream(self) -> Chunks:
        if self.run is not None:
            self.run.streams[self] = None
        return Chunks(answer=False)

    def flush(self) -> None:
        """Records what has been streamed so far: an answer may rest on it before the stream ends."""
        if self.chunks and not self.observed:
            record_observation(self, self.chunks.take(), {}, self.context)

    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None:
        if self.chunks is not None:
            self.flush()
            if self.run is not None:
                self.run.streams.pop(self, None)
        elif result and not self.observed:
            record_observation(self, capture(result[0]), {}, self.context)
        if error is not None and not isinstance(error, GeneratorExit):
            record_observation(self, _NOTHING, {}, self.context, error)
            self.recorder.fail(self.span, self.attributes, error, stack=True)


def record_observation(
    scope: Scope | None,
    content: Captured,
    about: dict[str, Any],
    parent: Context | None = None,
    error: BaseException | None = None,
) -> None:
    attributes: dict[str, Any] = {names.KIND: "observation"}
    if isinstance(scope, ActionScope):
        attributes |= {names.SOURCE: scope.source, names.CALL_ID: scope.call_id}
    attributes |= {key: about.pop(key) for key in (names.SOURCE, names.CALL_ID) if key in about}
    recorder, span = _start(scope, f"observe {attributes.get(names.SOURCE, '')}".rstrip(), attributes, parent)
    try:
        if span.is_recording():
            about.setdefault(names.REF, f"{span.get_span_context().span_id:016x}")
            recorder.write(span, attributes, content, about)
            if error is not None:
                recorder.fail(span, attributes, error, stack=False)
    finally:
        recorder.end(span)


def record_final(scope: Scope | None, answer: Captured, cited: dict[str, Any], parent: Context | None = None) -> None:
    if scope is not None and scope.run is not None:
        scope.run.last_answer = answer
        flush_streams(scope.run)
    attributes = {names.KIND: "final", **cited}
    recorder, span = _start(scope, "final", attributes, parent)
    try:
        if span.is_recording():
            recorder.write(span, attributes, answer, {})
    finally:
        recorder.end(span)


def flush_streams(run: RunScope) -> None:
    for stream in list(run.streams):
        stream.flush()


def _start(
    scope: Scope | None, name: str, attributes: dict[str, Any], parent: Context | None
) -> tuple[Recorder, trace.Span]:
    if scope is not None and scope.run is not None and scope.run.run_id:
        attributes[names.RUN_ID] = scope.run.run_id
    recorder = scope.recorder if scope else Recorder()
    return recorder, recorder.start(name, attributes, parent)


def _is_news(answer: Captured, recorded: Captured | None) -> bool:
    """Whether a function's result is an answer other than the one that it gave to `final`, perhaps wrapped."""
    if recorded is None or answer == _NOTHING:
        return answer != _NOTHING
    text, earlier = (answer.text or "").strip(), (recorded.text or "").strip()
    return not (text.startswith(("{", "[")) or text in earlier or earlier in text)


def _stop_reason(error: BaseException) -> str:
    if any("Timeout" in kind.__name__ for kind in type(error).__mro__):
        return "timeout"
    futures = sys.modules.get("concurrent.futures")
    if not isinstance(error, Exception) or (futures and isinstance(error, futures.CancelledError)):
        return "cancelled"
    return "error"
