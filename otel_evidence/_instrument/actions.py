"""A tool call, and what comes back from it."""

import itertools
import os
import time
from typing import Any

from opentelemetry.context import Context

from otel_evidence._instrument import orphans
from otel_evidence._instrument.recordings import Recording, record
from otel_evidence._instrument.streams import Chunks
from otel_evidence._instrument.values import NOTHING, Captured, capture, capture_given
from otel_evidence._instrument.writer import SpanWriter, failure_of
from otel_evidence._model import names

_serials = itertools.count()


class ActionRecording(Recording):
    def __init__(self, source: str, arguments: object, call_id: str | None = None) -> None:
        self.source, self._arguments, self.call_id = source, arguments, call_id

    def _add_chunk(self, chunk: object) -> None:
        if self.chunks is None:
            self.chunks = Chunks(answer=False)
            if self.run is not None:
                self.run.streams[self] = None
        self.chunks.add(chunk)

    def flush(self) -> None:
        parent = self.context  # first, since another thread may be closing the recording
        if self.chunks is not None and self.chunks.has_grown() and not self.observed:
            record_observation(self, self.chunks.read(), {}, parent)

    def _start(self, outer: Recording | None, before: Context) -> None:
        self.run, self.writer = (outer.run, outer.writer) if outer else (None, SpanWriter())
        self.call_id = self.call_id or (f"c{next(self.run.call_numbers)}" if self.run else _new_id()[-12:])
        self.attributes = {
            names.KIND: "action",
            names.SOURCE: self.source,
            names.CALL_ID: self.call_id,
            names.OPERATION: "execute_tool",
            names.TOOL_NAME: self.source,
            names.TOOL_CALL_ID: self.call_id,
        }
        if self.run is None:
            orphans.note(self.source, before)
        elif self.run.run_id:
            self.attributes[names.RUN_ID] = self.run.run_id
        self.span = self.writer.start(f"execute_tool {self.source}", self.attributes, before)
        if self.span.is_recording():
            self.writer.keep_opening(self.attributes, capture_given(self._arguments))

    def _finish(self, result: tuple[object, ...], error: BaseException | None) -> None:
        if self.chunks is not None:
            self.flush()
            if self.run is not None:
                self.run.streams.pop(self, None)
        elif result and not self.observed:
            record_observation(self, capture(result[0]), {}, self.context)
        if error is not None and not isinstance(error, GeneratorExit):
            record_observation(self, NOTHING, failure_of(error, stack=False), self.context)
            self.attributes.update(failure_of(error, stack=True))


def record_observation(
    recording: Recording | None, content: Captured, about: dict[str, Any], parent: Context | None = None
) -> None:
    attributes: dict[str, Any] = {names.KIND: "observation", names.REF: _new_id()}
    if isinstance(recording, ActionRecording):
        attributes[names.SOURCE], attributes[names.CALL_ID] = recording.source, recording.call_id
    attributes.update(about)
    record(recording, f"observe {attributes.get(names.SOURCE, '')}".rstrip(), attributes, parent, content)
    if recording is not None and recording.run is not None:
        recording.run.observations += 1


def _new_id() -> str:
    """Not from `random`, which the host may have seeded, nor from `os.urandom`, which would give up the GIL."""
    return f"{hash((os.getpid(), next(_serials), time.time_ns())) % 2**64:016x}"
