"""Judges closed runs, and keeps, forwards and alerts on their verdicts."""

import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable

from otel_evidence._delivery.delivery import Delivery
from otel_evidence._health import count_closed, count_verdict, report_bug
from otel_evidence._health.metrics import CHECK_BUCKETS_S
from otel_evidence._judging.judge import judge
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.verdict_span import verdict_span
from otel_evidence._model import Verdict
from otel_evidence._service.forward import Forwarder
from otel_evidence._service.traces import Closed
from otel_evidence._store import Store

MAX_RECENT_VERDICTS = 10_000
MAX_RECENT_CHARS = 32_000_000


class Outlet:
    """Thread-safe. The store is written at once, so that it needs no queue that could overflow."""

    def __init__(
        self, settings: Settings, delivery: Delivery, *, store: Store | None = None, forwarder: Forwarder | None = None
    ) -> None:
        self.settings = settings
        self.delivery = delivery
        self.forwarder = forwarder
        self.kept = _Recent() if store is None else store
        #: Checks by the first bucket that holds their time, with one more for the slowest.
        self.check_counts = [0] * (len(CHECK_BUCKETS_S) + 1)
        self.check_total_s = 0.0
        self._lock = threading.Lock()

    def send(self, runs: Iterable[Closed]) -> None:
        for closed in runs:
            try:
                self._send(closed)
            except Exception:
                report_bug("checking a run")

    def close(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        self.delivery.shutdown(timeout_s)
        if self.forwarder:
            self.forwarder.close(deadline - time.monotonic())
        if isinstance(self.kept, Store):
            self.kept.close()

    def _send(self, closed: Closed) -> None:
        count_closed(closed.reason)
        started = time.perf_counter()
        verdict = judge(closed.run, self.settings, lost=closed.lost)
        check_s = time.perf_counter() - started
        self.kept(verdict)
        self.delivery.submit(verdict)
        if self.forwarder and (parent := closed.spans.get(verdict.span_id or "")):
            self.forwarder.put(verdict_span(verdict, parent, self.settings.privacy.content))
        count_verdict(verdict, check_s)
        with self._lock:
            self.check_counts[bisect_left(CHECK_BUCKETS_S, check_s)] += 1
            self.check_total_s += check_s


class _Recent:
    """The newest verdicts, in place of a store."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._verdicts: deque[tuple[Verdict, int]] = deque()
        self._chars = 0

    def __call__(self, verdict: Verdict) -> None:
        chars = sum(300 + len(e.text or "") + len(e.arguments or "") + len(e.error or "") for e in verdict.run.events)
        with self._lock:
            self._verdicts.append((verdict, chars))
            self._chars += chars
            while len(self._verdicts) > MAX_RECENT_VERDICTS or (self._chars > max(MAX_RECENT_CHARS, chars)):
                self._chars -= self._verdicts.popleft()[1]

    def verdicts(self, trace_id: str | None = None, limit: int | None = None) -> list[Verdict]:
        with self._lock:
            found = [verdict for verdict, _ in self._verdicts if trace_id in (None, verdict.trace_id)]
        return found if limit is None else found[max(0, len(found) - limit) :]
