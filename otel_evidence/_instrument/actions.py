"""A tool call, and what comes back from it."""

from otel_evidence._instrument import orphans
from otel_evidence._instrument.recordings import Recording, new_id
from otel_evidence._instrument.values import NOTHING, capture, capture_given
from otel_evidence._instrument.writer import failure_of
from otel_evidence._model import names


class ActionRecording(Recording):
    def __init__(self, source: str, arguments: object, call_id: str | None = None) -> None:
        self._source, self._arguments, self._call_id = source, arguments, call_id

    def _start(self, outer: Recording) -> None:
        self.run, self.writer = run, writer = outer.run, outer.writer
        call_id = self._call_id or (f"c{next(run.call_numbers)}" if run.run_id else new_id()[-12:])
        self.call = {names.SOURCE: self._source, names.CALL_ID: call_id}
        self.attributes = {
            names.KIND: "action",
            names.OPERATION: "execute_tool",
            names.TOOL_NAME: self._source,
            names.TOOL_CALL_ID: call_id,
            **self.call,
        }
        if run.run_id:
            self.attributes[names.RUN_ID] = run.run_id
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
