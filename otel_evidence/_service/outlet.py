"""Judges closed runs, and keeps, forwards and alerts on their verdicts."""

import threading
import time
from bisect import bisect_left
from collections.abc import Iterable

from otel_evidence._delivery.delivery import Delivery
from otel_evidence._health import count_closed, count_verdict, report_bug
from otel_evidence._health.metrics import CHECK_BUCKETS_S
from otel_evidence._judging.judge import judge
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.verdict_span import verdict_span
from otel_evidence._service.forward import Forwarder
from otel_evidence._service.pages import Pages
from otel_evidence._service.traces import Closed
from otel_evidence._store import Store


class Outlet:
    """Thread-safe. The store is written at once, so that it needs no queue that could overflow."""

    def __init__(
        self,
        settings: Settings,
        delivery: Delivery,
        *,
        store: Store | None = None,
        forwarder: Forwarder | None = None,
        has_token: bool = False,
    ) -> None:
        self.settings = settings
        self.delivery = delivery
        self.forwarder = forwarder
        self.pages = Pages(store, has_token=has_token)
        self.kept = self.pages.keep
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
