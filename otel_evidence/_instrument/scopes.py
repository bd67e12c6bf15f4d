"""A run or an action while it is under way. No method here raises into the host."""

import itertools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_evidence._health import count_loss, report_bug, warn_once
from otel_evidence._instrument.recorder import Recorder
from otel_evidence._instrument.streams import MAX_TEXT_CHARS, Chunks
from otel_evidence._instrument.values import NOTHING, Captured, capture, capture_answer
from otel_evidence._model import names

# In the OTel context, so that whatever carries the current span to a task or thread carries this too.
_KEY = context.create_key("otel_evidence.scope")

#: The latest tool call in a worker thread that had no context: the thread and the source.
_stray: tuple[int, str] | None = None


def current() -> "Scope | None":
    return context.get_current().get(_KEY)  # type: ignore[return-value]


class Scope:
    """Call `open`, make `context` current while the host's code runs, and call `close`."""

    span: trace.Span = trace.INVALID_SPAN
    run: "RunScope | None" = None
    chunks: Chunks | None = None
    closed = False
    context: Context
    recorder: Recorder
    attributes: dict[str, Any]

    def open(self, content: Callable[[], str | None]) -> Context:
        """Starts the span, with the goal or the arguments, and returns the context from before."""
        self.context = before = context.get_current()
        try:
            self.span = self._start(before.get(_KEY), before, content)
            self.context = context.set_value(_KEY, self, trace.set_span_in_context(self.span, before))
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

    def _start(self, outer: object, before: Context, content: Callable[[], str | None]) -> trace.Span:
        """Joins the run of the `outer` scope, if there is one, and starts the span."""
        raise NotImplementedError

    def _start_stream(self) -> Chunks:
        raise NotImplementedError

    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None:
        raise NotImplementedError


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
        self._passed_up = NOTHING
        self._stray_before = _stray

    def _start(self, outer: object, before: Context, content: Callable[[], str | None]) -> trace.Span:
        self.run = self
        if isinstance(outer, Scope) and outer.run is not None and not outer.run.closed:
            # The outer run may inherit our observations, so their ids and their order must hold there too.
            self.call_numbers, self.recorder = outer.run.call_numbers, outer.run.recorder
            if isinstance(outer, RunScope) and outer.span is trace.get_current_span(before):
                self.run, self.run_id = outer.run, outer.run.run_id
        name = f"invoke_agent {self.attributes[names.AGENT_NAME]}"
        span = self.recorder.start(name, self.attributes, before, lambda: NOTHING)
        if span.is_recording():
            self.run_id = self.attributes[names.RUN_ID] = self.run_id or f"{span.get_span_context().span_id:016x}"
            span.set_attribute(names.RUN_ID, self.run_id)
            # The span gets the goal last, since it may hold what only a later call shows to be a secret.
            if (goal := content()) is not None:
                self._goal, self.attributes[names.TEXT] = goal, goal[:MAX_TEXT_CHARS]
                self.recorder.learn_secrets(goal)
        return span

    def _start_stream(self) -> Chunks:
        return Chunks(answer=True)

    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None:
        run = self.run or self
        if self.chunks:
            answer = self.chunks.take(finished=error is None)
        else:
            answer = capture_answer(result[0]) if result else NOTHING
        if run is not self and run._returns_answer and not run.closed:
            run._passed_up = answer  # the outer function says what the user sees
        else:
            answer = self._passed_up if answer == NOTHING and error is None else answer
            if _is_news(answer, run.last_answer):
                record_final(self, answer, {}, self.context)

        reason = self.reason or (_stop_reason(error) if error else "answered" if run.last_answer else None)
        if reason:
            self.attributes[names.STOP_REASON] = reason
        self.recorder.write(self.span, self.attributes, Captured(self._goal, self._lost_call()))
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

    def _start(self, outer: object, before: Context, content: Callable[[], str | None]) -> trace.Span:
        global _stray
        self.run, self.recorder = (outer.run, outer.recorder) if isinstance(outer, Scope) else (None, Recorder())
        run = self.run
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
        return self.recorder.start(f"execute_tool {self.source}", self.attributes, before, lambda: Captured(content()))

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
            record_observation(self, NOTHING, {}, self.context, error)
            self.recorder.fail(self.span, self.attributes, error, stack=True)


def record_observation(
    scope: Scope | None,
    content: Captured,
    about: dict[str, Any],
    parent: Context | None = None,
    error: BaseException | None = None,
) -> None:
    attributes: dict[str, Any] = {names.KIND: "observation", names.REF: os.urandom(8).hex()}
    if isinstance(scope, ActionScope):
        attributes[names.SOURCE], attributes[names.CALL_ID] = scope.source, scope.call_id
    attributes.update(about)
    _record(scope, f"observe {attributes.get(names.SOURCE, '')}".rstrip(), attributes, parent, content, error)


def record_final(scope: Scope | None, answer: Captured, cited: dict[str, Any], parent: Context | None = None) -> None:
    if scope is not None and scope.run is not None:
        scope.run.last_answer = answer
        flush_streams(scope.run)
    _record(scope, "final", {names.KIND: "final", **cited}, parent, answer, None)


def flush_streams(run: RunScope) -> None:
    for stream in list(run.streams):
        stream.flush()


def _record(
    scope: Scope | None,
    name: str,
    attributes: dict[str, Any],
    parent: Context | None,
    content: Captured,
    error: BaseException | None,
) -> None:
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


def _is_news(answer: Captured, recorded: Captured | None) -> bool:
    """Whether a function's result is an answer other than the one that it gave to `final`, perhaps wrapped."""
    if recorded is None or answer == NOTHING:
        return answer != NOTHING
    text, earlier = (answer.text or "").strip(), (recorded.text or "").strip()
    return not (text.startswith(("{", "[")) or text in earlier or earlier in text)


def _stop_reason(error: BaseException) -> str:
    if any("Timeout" in kind.__name__ for kind in type(error).__mro__):
        return "timeout"
    futures = sys.modules.get("concurrent.futures")
    if not isinstance(error, Exception) or (futures and isinstance(error, futures.CancelledError)):
        return "cancelled"
    return "error"
