"""Has closed runs judged, keeps, forwards and alerts on their verdicts, and knows when that is done."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from otel_evidence._checker import check_answer
from otel_evidence._dialects import RunMemory, is_blank, read_runs
from otel_evidence._health import catching_bugs, count_closed
from otel_evidence._judging.delivery import Delivery
from otel_evidence._judging.publish import publish
from otel_evidence._judging.review_queue import ReviewQueue
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.span_encoder import encode_verdict
from otel_evidence._model import Code, Run, Status, Verdict
from otel_evidence._redaction import redact_id
from otel_evidence._service.forward import Forwarder
from otel_evidence._service.traces import ClosedRun
from otel_evidence._store import Store
from otel_evidence._store.sessions import StoredSessions

#: How long a mark waits for alerts. A dead webhook must not stop progress; what it loses is counted.
ALERT_WAIT_S = 30.0
_RUNS_PER_WRITE = 200


@dataclass(slots=True)
class Mark:
    """The end of the queues at one moment, or once the verdicts that were then with the judge have joined them."""

    made_s: float
    forwarded: int = 0
    is_with_judge: bool = True


class Publisher:
    """Thread-safe. The store is written at once, so that it needs no queue that could overflow."""

    def __init__(
        self,
        settings: Settings,
        delivery: Delivery,
        store: Store,
        forwarder: Forwarder | None = None,
    ) -> None:
        self.settings = settings
        self.forwarder = forwarder
        self.read_runs = partial(read_runs, prompt_evidence=settings.prompt_evidence, ignore=settings.ignore)
        self.reviews = ReviewQueue()
        self._delivery = delivery
        self._store = store
        #: How often the store could not be written, so that spans must be kept to judge them again.
        self.failed_writes = 0
        self._memory = RunMemory()
        self._stored = StoredSessions(store.connection, self._memory.max_age_s)
        self._lock = threading.Lock()

    def publish(self, runs: Iterable[ClosedRun]) -> None:
        # A follow-up needs the turn before it to be remembered already.
        ordered = sorted(runs, key=lambda closed: (is_blank(closed.run), closed.run.end_ns or 0))
        for start in range(0, len(ordered), _RUNS_PER_WRITE):
            verdicts: list[Verdict] = []
            for closed in ordered[start : start + _RUNS_PER_WRITE]:
                with catching_bugs("checking a run"):
                    self._judge(closed, verdicts.append)
            self._deliver(verdicts)

    def is_certain(self, run: Run) -> bool:
        """Whether the run's verdict rests on the evidence that it has, and not on any that it lacks."""
        verdict = check_answer(run, threshold=self.settings.threshold)
        has_conflict = any(finding.code in (Code.VALUE_MISMATCH, Code.CONTRADICTION) for finding in verdict.findings)
        return has_conflict or verdict.status in (Status.SUPPORTED, Status.ABSTAINED)

    def mark(self) -> Mark:
        mark = Mark(time.monotonic())

        def place() -> None:
            mark.made_s, mark.forwarded = time.monotonic(), self.forwarder.worker.queued if self.forwarder else 0
            mark.is_with_judge = False

        self.reviews.then(place)
        return mark

    def has_delivered(self, mark: Mark) -> bool:
        if mark.is_with_judge or (self.forwarder and self.forwarder.worker.finished < mark.forwarded):
            return False
        return self._delivery.flush(0) or time.monotonic() > mark.made_s + ALERT_WAIT_S

    def close(self, timeout_s: float) -> bool:
        """Whether everything was delivered."""
        deadline = time.monotonic() + timeout_s
        self.reviews.close(timeout_s / 2)
        alerted = self._delivery.shutdown(max(deadline - time.monotonic(), timeout_s / 2))
        forwarded = self.forwarder is None or self.forwarder.close(deadline - time.monotonic())
        return alerted and forwarded

    def _judge(self, closed: ClosedRun, deliver: Callable[[Verdict], object]) -> None:
        count_closed(closed.reason)
        # Judged before the session's earlier results are added, since any result that was lost would overrule them.
        lost = closed.lost or (closed.doubt if closed.doubt and not self.is_certain(closed.run) else None)
        with self._lock:
            self._recall_stored(closed.run)
            run = self._memory.admit(closed.run, time.monotonic(), lost=lost is not None)
        if run is not None:
            publish(
                run,
                self.settings,
                self.reviews,
                lost=lost,
                send_span=partial(self._forward, closed),
                deliver=deliver,
                deliver_late=lambda verdict: self._deliver([verdict]),
            )

    def _recall_stored(self, run: Run) -> None:
        """The first turn of a session that we see may follow others from before the start."""
        for earlier in self._stored.take(redact_id(run.session, self.settings.privacy)) if run.session else ():
            if (earlier.end_ns or 0) < (run.end_ns or 0):
                self._memory.admit(replace(earlier, session=run.session), time.monotonic())

    def _forward(self, closed: ClosedRun, verdict: Verdict) -> None:
        if self.forwarder and (parent := closed.spans.get(verdict.span_id or "")):
            self.forwarder.put(encode_verdict(verdict, parent, self.settings.privacy.content))

    def _deliver(self, verdicts: list[Verdict]) -> None:
        try:
            self.failed_writes += not self._store.try_add(verdicts)
        finally:
            for verdict in verdicts:
                self._delivery.submit(verdict)
