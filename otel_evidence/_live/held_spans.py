"""Keeps the spans of an open run from leaving, since a later call may name a secret that they merely repeat."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from otel_evidence._health.process import PerProcess
from otel_evidence._redaction import Secrets, SessionSecrets

#: Few enough to leave at once beside a waiting batch, without overflowing the 2,048 of a BatchSpanProcessor.
MAX_SPANS = 1500
_MAX_BYTES, _MAX_AGE_S = 64 << 20, 60.0


@dataclass(slots=True)
class HeldSpan:
    trace_id: int
    secrets: Secrets
    size_bytes: int
    sessions: Callable[[], Iterable[str]]
    #: `send` takes what `redact` gave, or None if that failed.
    redact: Callable[[], Any]
    send: Callable[[Any], object]
    _shown: Any = None
    _known_forms: int = -1

    def refresh(self) -> None:
        if self._known_forms != len(self.secrets):
            self._shown = None
            self._shown, self._known_forms = self.redact(), len(self.secrets)

    def leave(self) -> None:
        try:
            self.refresh()
        finally:
            self.send(self._shown)


class HeldSpans(PerProcess):
    """For the thread `spans`, although any may add to `watched` and set `flushed`."""

    def __init__(self, open_traces: Callable[[], Iterable[int]], clock: Callable[[], float] = time.monotonic) -> None:
        self._open_traces, self.clock = open_traces, clock
        self.sessions, self.max_spans = SessionSecrets(), MAX_SPANS
        super().__init__()

    def _reset(self) -> None:
        #: The traces in which a run may be open.
        self.watched: set[int] = set()
        #: How many of the thread's jobs a flush has waited for. Their spans must leave.
        self.flushed = 0
        # From the oldest.
        self._traces: dict[int, tuple[float, list[HeldSpan]]] = {}
        self._spans = self._bytes = 0

    def add(self, span: HeldSpan) -> None:
        self.watched.add(span.trace_id)
        self._traces.setdefault(span.trace_id, (self.clock(), []))[1].append(span)
        self._spans, self._bytes = self._spans + 1, self._bytes + span.size_bytes
        span.refresh()

    def due(self, jobs_done: int) -> Iterator[HeldSpan]:
        """The spans of the traces with no open run, and of those that can wait no longer."""
        watched, is_flushed, oldest_s = self.watched.copy(), jobs_done < self.flushed, self.clock() - _MAX_AGE_S
        closed = watched.difference(self._open_traces())
        self.watched -= closed
        for trace_id, (since_s, spans) in sorted(self._traces.items(), key=lambda held: held[0] not in closed):
            is_full = self._spans > self.max_spans or self._bytes > _MAX_BYTES
            if trace_id in closed or is_flushed or is_full or since_s < oldest_s:
                del self._traces[trace_id]
                self._spans, self._bytes = self._spans - len(spans), self._bytes - sum(s.size_bytes for s in spans)
                if self.sessions or spans[0].secrets:
                    for session in {name for named in {span.sessions for span in spans} for name in named()}:
                        self.sessions.share(session, spans[0].secrets)
                yield from spans
