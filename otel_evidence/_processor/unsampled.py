"""Holds the spans that the sampler did not choose, in case their trace is flagged."""

import threading
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from opentelemetry.sdk.trace import ReadableSpan

from otel_evidence._health import count_loss
from otel_evidence._health.process import PerProcess
from otel_evidence._live.nodes import SPAN_BYTES, content_bytes
from otel_evidence._redaction import Privacy

_MAX_FLAGGED_TRACES = 1_000


@dataclass(slots=True, weakref_slot=True)
class _Trace:
    spans: list[tuple[ReadableSpan, Privacy]] = field(default_factory=list)
    size_bytes: int = 0

    def take(self) -> list[tuple[ReadableSpan, Privacy]]:
        spans, self.spans, self.size_bytes = self.spans, [], 0
        return spans


class Unsampled(PerProcess):
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        super().__init__()

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._traces: WeakValueDictionary[int, _Trace] = WeakValueDictionary()
        self._flagged: dict[int, None] = {}
        self._most_bytes = 0  # it still counts the traces that have gone

    def watch(self, trace_id: int) -> object:
        """The trace's spans are held for as long as anyone keeps the result."""
        with self._lock:
            return self._traces.get(trace_id) or self._traces.setdefault(trace_id, _Trace())

    def hold(self, span: ReadableSpan, privacy: Privacy) -> bool:
        """False if its trace is flagged, so that it should go out at once."""
        with self._lock:
            if span.context.trace_id in self._flagged:
                return False
            if held := self._traces.get(span.context.trace_id):
                size_bytes = SPAN_BYTES + content_bytes(span)
                held.spans.append((span, privacy))
                held.size_bytes += size_bytes
                self._most_bytes += size_bytes
                if self._most_bytes > self._max_bytes:
                    self._make_room()
        return True

    def flag(self, trace_id: int) -> list[tuple[ReadableSpan, Privacy]]:
        """All of this trace is to go out, past and future. Returns the spans that were held."""
        with self._lock:
            self._flagged[trace_id] = None
            if len(self._flagged) > _MAX_FLAGGED_TRACES:
                del self._flagged[next(iter(self._flagged))]
            return held.take() if (held := self._traces.get(trace_id)) else []

    def _make_room(self) -> None:
        traces = sorted(self._traces.values(), key=lambda held: held.size_bytes)
        self._most_bytes = sum(held.size_bytes for held in traces)
        while self._most_bytes > 0.9 * self._max_bytes:
            self._most_bytes -= traces[-1].size_bytes
            count_loss("unsampled_trace_evicted", len(traces.pop().take()))
