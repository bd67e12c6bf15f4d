"""A tool call, and what comes back from it."""

from collections.abc import Callable
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import Span

from otel_evidence._instrument import strays
from otel_evidence._instrument.ids import new_id
from otel_evidence._instrument.recorder import Recorder
from otel_evidence._instrument.scopes import Scope, record
from otel_evidence._instrument.streams import Chunks
from otel_evidence._instrument.values import NOTHING, Captured, capture, capture_given
from otel_evidence._model import names


class ActionScope(Scope):
    def __init__(self, source: str, call_id: str | None = None) -> None:
        self.source = source
        self.call_id = call_id
        #: Whether the tool called `observe`, which replaces its result.
        self.observed = False

    def flush(self) -> None:
        """Records all that has been streamed so far: an answer may rest on it before the stream ends."""
        parent = self.context  # first, since another thread may be closing the scope
        if self.chunks is not None and self.chunks.has_grown() and not self.observed:
            record_observation(self, self.chunks.read(), {}, parent)

    def _start(self, outer: Scope | None, before: Context, given: Callable[[], object]) -> Span:
        self.run, self.recorder = (outer.run, outer.recorder) if outer else (None, Recorder())
        self.call_id = self.call_id or (f"c{next(self.run.call_numbers)}" if self.run else new_id()[-12:])
        self.attributes = {
            names.KIND: "action",
            names.SOURCE: self.source,
            names.CALL_ID: self.call_id,
            names.OPERATION: "execute_tool",
            names.TOOL_NAME: self.source,
            names.TOOL_CALL_ID: self.call_id,
        }
        if self.run is None:
            strays.note(self.source, before)
        elif self.run.run_id:
            self.attributes[names.RUN_ID] = self.run.run_id
        name = f"execute_tool {self.source}"
        return self.recorder.start(name, self.attributes, before, lambda: Captured(capture_given(given())))

    def _start_stream(self) -> Chunks:
        if self.run is not None:
            self.run.streams[self] = None
        return Chunks(answer=False)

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
    attributes: dict[str, Any] = {names.KIND: "observation", names.REF: new_id()}
    if isinstance(scope, ActionScope):
        attributes[names.SOURCE], attributes[names.CALL_ID] = scope.source, scope.call_id
    attributes.update(about)
    record(scope, f"observe {attributes.get(names.SOURCE, '')}".rstrip(), attributes, parent, content, error)
    if scope is not None and scope.run is not None:
        scope.run.observations += 1
