"""Takes the place of BatchSpanProcessor, which drops spans uncounted and ignores the timeout of a flush."""

import os
import threading
from collections import deque

from opentelemetry import context
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from otel_evidence._health import count_loss, report_bug, warn_once
from otel_evidence._live.watchers import secrets_of
from otel_evidence._processor.sdk_spans import for_export
from otel_evidence._redaction import Privacy, Secrets

MAX_HELD_SPANS = 10_000
_MAX_FLAGGED_TRACES = 1_000


class Export:
    """Redacts and exports spans in the background. Unsampled ones wait, in case their trace is flagged."""

    def __init__(self, exporter: SpanExporter, privacy: Privacy) -> None:
        self.exporter = exporter
        self.privacy = privacy
        self._max_queued = _positive("OTEL_BSP_MAX_QUEUE_SIZE", 2048)
        self._max_batch = min(self._max_queued, _positive("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512))
        self._delay_s = _positive("OTEL_BSP_SCHEDULE_DELAY", 5000) / 1000
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._queue: deque[tuple[ReadableSpan, Secrets]] = deque()
        self._flushes: deque[threading.Event] = deque()
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._stopping = False
        self._held: dict[int, list[ReadableSpan]] = {}
        self._held_spans = 0
        self._flagged: dict[int, None] = {}

    def add(self, span: ReadableSpan) -> None:
        trace_id = span.context.trace_id
        if span.context.trace_flags.sampled or trace_id in self._flagged:
            self._enqueue(span, trace_id)
            return
        with self._lock:
            self._held.setdefault(trace_id, []).append(span)
            self._held_spans += 1
            if self._held_spans > MAX_HELD_SPANS:
                count_loss("unsampled_trace_evicted", len(self.release(next(iter(self._held)))))

    def flag(self, trace_id: int) -> None:
        """Exports all of this trace, past and future, sampled or not."""
        with self._lock:
            self._flagged[trace_id] = None
            if len(self._flagged) > _MAX_FLAGGED_TRACES:
                del self._flagged[next(iter(self._flagged))]
        for span in self.release(trace_id):
            self._enqueue(span, trace_id)

    def release(self, trace_id: int) -> list[ReadableSpan]:
        """Lets go of the unsampled spans of a trace."""
        with self._lock:
            spans = self._held.pop(trace_id, [])
            self._held_spans -= len(spans)
        return spans

    def start_flush(self, *, stop: bool = False) -> threading.Event:
        """Returns an event that is set once all spans queued so far have been handed to the exporter."""
        done = threading.Event()
        self._flushes.append(done)
        self._stopping |= stop
        self._ensure_thread()
        self._wake.set()
        return done

    def discard(self) -> None:
        if self._queue:
            count_loss("export_timed_out", len(self._queue))
            self._queue.clear()

    def _enqueue(self, span: ReadableSpan, trace_id: int) -> None:
        if len(self._queue) >= self._max_queued:
            count_loss("export_queue_full")
            warn_once("spans are being dropped: the exporter is too slow for OTEL_BSP_MAX_QUEUE_SIZE")
            return
        self._queue.append((span, secrets_of(trace_id)))
        if self._thread is None:
            self._ensure_thread()
        if len(self._queue) >= self._max_batch and not self._wake.is_set():
            self._wake.set()

    def _ensure_thread(self) -> None:
        with self._lock:
            if self._thread is not None:
                return
            self._thread = threading.Thread(target=self._work, name="otel_evidence export", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:  # from Python 3.12, no thread starts once the interpreter is exiting
            self._thread = None
            self._export_queued()

    def _work(self) -> None:
        context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True, context.Context()))
        while True:
            self._wake.wait(self._delay_s)
            self._wake.clear()
            if self._export_queued():
                return

    def _export_queued(self) -> bool:
        """Returns whether that was the last time."""
        stopping = self._stopping
        flushes = [self._flushes.popleft() for _ in range(len(self._flushes))]
        for _ in range(0, len(self._queue), self._max_batch):
            self._export([self._queue.popleft() for _ in range(min(len(self._queue), self._max_batch))])
        if stopping:
            try:
                self.exporter.shutdown()
            except Exception as error:
                warn_once(f"the span exporter raised {type(error).__name__} on shutdown")
        for done in flushes:
            done.set()
        return stopping

    def _export(self, spans: list[tuple[ReadableSpan, Secrets]]) -> None:
        batch = []
        for span, secrets in spans:
            try:
                batch.append(for_export(span, self.privacy, secrets))
            except Exception:
                report_bug("redacting a span")
        try:
            if not batch or self.exporter.export(batch) is not SpanExportResult.FAILURE:
                return
        except Exception as error:
            warn_once(f"the span exporter raised {type(error).__name__}; its spans are lost")
        count_loss("export_failed", len(batch))


def _positive(variable: str, default: int) -> int:
    text = os.environ.get(variable, "").strip() or str(default)
    if not text.isdecimal() or int(text) == 0:
        raise ValueError(f"{variable} must be a positive whole number, not {text!r}")
    return int(text)
