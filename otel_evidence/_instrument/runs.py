"""A run, and its answers."""

import sys
from functools import lru_cache
from typing import Any

from opentelemetry import trace

from otel_evidence._instrument import orphans
from otel_evidence._instrument.recordings import Recording, RunState
from otel_evidence._instrument.values import NOTHING, Captured, capture_answer, capture_given
from otel_evidence._instrument.writer import SpanWriter, failure_of, keep, label
from otel_evidence._model import names
from otel_evidence._redaction import Privacy, redact_text


class RunRecording(Recording):
    """`named` says that the goal is given as a function's arguments, by name."""

    def __init__(
        self, name: str, goal: object, run_id: str | None = None, *, named: bool, session: object = None
    ) -> None:
        self.run = RunState(run_id)
        self.writer = SpanWriter()
        self.attributes = {names.KIND: names.RUN_KIND, names.OPERATION: "invoke_agent", names.AGENT_NAME: name}
        if session is not None and (session_id := str(session)):
            self.attributes[names.SESSION] = session_id
        self._goal, self._named = goal, named
        self._nested = False
        self._orphan_before = orphans.latest

    def stop(self, reason: str) -> None:
        """Says why the run ends, such as "max_steps". The block itself goes on."""
        self.run.reason = label(reason)

    def _start(self, outer: Recording) -> None:
        if not outer.run.closed:
            # The outer run may inherit our observations, so their ids and their order must hold there too.
            self.run.call_numbers, self.writer = outer.run.call_numbers, outer.writer
        name = f"invoke_agent {self.attributes[names.AGENT_NAME]}"
        span = self.span = self.writer.start(name, self.attributes, self.context)
        if span.is_recording() and not outer.run.closed and isinstance(outer, RunRecording):
            # Other spans in between may be a framework's tool call, and only a processor can see those.
            self._nested = outer.span is trace.get_current_span() or self.writer.is_nested(span)
            self.run = outer.run if self._nested else self.run
        self.run.run_id = self.run.run_id or f"{span.get_span_context().span_id:016x}"
        self.attributes[names.RUN_ID] = self.run.run_id
        if span.is_recording():
            self._keep_goal(self._goal)

    def _keep_goal(self, given: Any) -> None:
        """The span gets the goal last, since it may hold what only a later call shows to be a secret."""
        if given is None or (self._named and not given):
            return
        if self._named and len(given) == 1:
            [(name, value)] = given.items()
            given = value if type(value) is str and not _hides_field(name, self.writer.privacy) else given
        self.writer.keep_opening(self.attributes, capture_given(given) or "")

    def _finish(self, error: BaseException | None) -> None:
        run = self.run
        if self.chunks is not None:
            answer = self.chunks.read(finished=error is None)
        else:
            answer = capture_answer(*self._result) if self._result else NOTHING
        if answer == NOTHING and error is None:
            answer = run.passed_up
        if self._nested and not run.closed:
            run.passed_up = answer
        elif _is_news(answer, run.last_answer):
            self.record_final(answer, {}, self.context)

        if not self._nested:
            run.closed = True
            keep(self.attributes, None, orphans.gap_since(self._orphan_before))
            self.attributes[names.OBSERVATIONS] = run.observations
            if reason := run.reason or (_stop_reason(error) if error else "answered" if run.last_answer else None):
                self.attributes[names.STOP_REASON] = reason
        if isinstance(error, Exception):
            self.attributes.update(failure_of(error, stack=True))


@lru_cache(maxsize=256)
def _hides_field(name: str, privacy: Privacy) -> bool:
    """Whether a value is redacted for having this name."""
    samples = (f'{{"{name}": "{value}"}}' for value in ("a1b2c3d4", "9" * 12))
    return any(redact_text(sample, privacy) != sample for sample in samples)


def _is_news(answer: Captured, recorded: Captured | None) -> bool:
    """Whether a function's result says more than what it gave to `final`. An envelope around that does not."""
    if recorded is None or answer == NOTHING:
        return answer != NOTHING
    text = (answer.text or "").strip()
    is_envelope = text.startswith(('{"', "[{", '["')) and text.endswith(("}", "]"))
    return not is_envelope and text not in (recorded.text or "")


def _stop_reason(error: BaseException) -> str:
    if any("Timeout" in kind.__name__ for kind in type(error).__mro__):
        return "timeout"
    futures = sys.modules.get("concurrent.futures")
    if not isinstance(error, Exception) or (futures and isinstance(error, futures.CancelledError)):
        return "cancelled"
    return "error"
