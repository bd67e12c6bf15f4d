"""Has closed runs judged, keeps, forwards and alerts on their verdicts, and knows when that is done."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from otel_evidence._checker import check_answer
from otel_evidence._delivery import Worker
from otel_evidence._dialects import is_blank, read_runs
from otel_evidence._health import catching_bugs, count_closed
from otel_evidence._judging.delivery import Delivery
from otel_evidence._judging.publish import publish
from otel_evidence._judging.review_queue import ReviewQueue
from otel_evidence._judging.reviews import is_for_judge
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.span_encoder import encode_verdict
from otel_evidence._judging.verdicts import verdict_on
from otel_evidence._model import Code, Kind, Run, Span, Status, Verdict
from otel_evidence._service.children import Children
from otel_evidence._service.conversations import Conversations, Turn
from otel_evidence._service.forward import Forwarder
from otel_evidence._service.limits import Limits
from otel_evidence._service.traces import ClosedRun
from otel_evidence._store import Store

#: How long a mark waits for alerts. A dead webhook must not stop progress; what it loses is counted.
ALERT_WAIT_S = 30.0
_RUNS_PER_WRITE = 200
_RUN_BYTES, _EVENT_BYTES = 1000, 400
_SOUND = (Status.SUPPORTED, Status.ABSTAINED)


@dataclass(slots=True)
class Mark:
    """The end of the queues, once the runs that were with a child or the judge when it was made have joined them."""

    made_s: float
    forwarded: int = 0
    is_stored: bool = False


class _Admitted(NamedTuple):
    turn: Turn
    #: The spans that its verdict span may hang from.
    parents: dict[str, Span]


class _Batch(list[Verdict]):
    """Verdicts that share one write to the store."""

    submit = list.append


class Publisher:
    """Thread-safe. Verdicts leave in the order of their runs. None is shed: when checks fall behind, callers wait."""

    def __init__(
        self,
        settings: Settings,
        delivery: Delivery,
        store: Store,
        forwarder: Forwarder | None = None,
        *,
        children: int = 0,
        limits: Limits,
    ) -> None:
        self.settings = settings
        self.forwarder = forwarder
        self.read_runs = partial(read_runs, prompt_evidence=settings.prompt_evidence, ignore=settings.ignore)
        self.reviews = ReviewQueue()
        self.children = Children(children, limits)
        #: It waits for the children, so that the caller can take in more spans meanwhile.
        self.worker: Worker[Callable[[], object]] = Worker("publisher", lambda jobs: jobs[0]())
        self._max_waiting_bytes = limits.max_waiting_bytes
        # The judge and the mutes do I/O and have state, so they stay in this process.
        self._check = partial(_check, replace(settings, judge=None, mutes=None))
        self._delivery = delivery
        self._store = store
        #: How often the store could not be written, so that spans must be kept to judge them again.
        self.failed_writes = 0
        self.began_empty = not any(store.verdicts(limit=1))
        self._conversations = Conversations(store, settings.privacy)

    def publish(self, runs: Iterable[ClosedRun], must_stop: Callable[[], bool] = lambda: False) -> list[ClosedRun]:
        """Returns the runs that were left when it had to stop."""
        # A follow-up needs the turn before it to be remembered already.
        ordered = sorted(runs, key=lambda closed: (is_blank(closed.run), closed.run.end_ns or 0))
        for start in range(0, len(ordered), _RUNS_PER_WRITE):
            if must_stop():
                return ordered[start:]
            admitted = [*filter(None, map(self._admit, ordered[start : start + _RUNS_PER_WRITE]))]
            sizes = [_size_of(one.turn.run) for one in admitted]
            checks = self.children.map(self._check, [one.turn for one in admitted], sizes)
            self._in_turn(partial(self._finish, admitted, checks), sum(sizes))
            while self.worker.bytes > self._max_waiting_bytes:
                self.worker.flush(math.inf, up_to=self.worker.finished + 1)
        return []

    @catching_bugs("checking a run")
    def publish_if_certain(self, runs: list[ClosedRun]) -> bool:
        """At shutdown: all of these runs, or none if a span or a turn that is still to come could change a verdict."""
        early = (replace(closed, missed_until_ns=(closed.run.end_ns or 0) + 1) for closed in runs)
        admitted = [*filter(None, map(self._admit, early))]
        checks: list[Callable[[], tuple[Verdict, float]]] = [cache(partial(self._check, one.turn)) for one in admitted]
        if is_certain := all(_is_certain(check()[0]) for check in checks):
            self._in_turn(partial(self._finish, admitted, checks))
        return is_certain

    def tidy(self) -> None:
        self._in_turn(self._store.prune_if_due)

    def mark(self) -> Mark:
        mark = Mark(time.monotonic())

        def place() -> None:
            mark.made_s, mark.forwarded = time.monotonic(), self.forwarder.worker.queued if self.forwarder else 0
            mark.is_stored = True

        self._in_turn(partial(self.reviews.then, place))
        return mark

    def has_delivered(self, mark: Mark) -> bool:
        if not mark.is_stored or (self.forwarder and self.forwarder.worker.finished < mark.forwarded):
            return False
        return self._delivery.flush(0) or time.monotonic() > mark.made_s + ALERT_WAIT_S

    def close(self, timeout_s: float) -> bool:
        """Finishes the checks, and then allows this long for delivery. Says whether everything was delivered."""
        self.worker.close(math.inf)
        self.children.close()
        deadline = time.monotonic() + timeout_s
        self.reviews.close(timeout_s / 2)
        alerted = self._delivery.shutdown(max(deadline - time.monotonic(), timeout_s / 2))
        forwarded = self.forwarder is None or self.forwarder.close(deadline - time.monotonic())
        return alerted and forwarded

    def _in_turn(self, job: Callable[[], object], size_bytes: int = 0) -> None:
        if self.children.count:
            self.worker.put(job, size_bytes)
        else:
            job()

    @catching_bugs("checking a run")
    def _admit(self, closed: ClosedRun) -> _Admitted | None:
        count_closed(closed.reason)
        turn = self._conversations.admit(closed)
        return None if turn is None else _Admitted(turn, _parents(closed) if self.forwarder else {})

    def _finish(self, admitted: list[_Admitted], checks: list[Callable[[], tuple[Verdict, float]]]) -> None:
        mutes = self.settings.mutes
        batch = _Batch()
        for one, check in zip(admitted, checks, strict=True):
            with catching_bugs("checking a run"):
                verdict, check_s = check()
                verdict = mutes.apply(verdict) if mutes else verdict
                delivery = self if is_for_judge(verdict, self.settings) else batch
                publish(verdict, self.settings, self.reviews, delivery, self, one.parents, check_s=check_s)
        self._deliver(batch)

    def submit(self, verdict: Verdict) -> None:
        """One that comes from the judge is stored alone."""
        self._deliver([verdict])

    def add_verdict(self, verdict: Verdict, parents: dict[str, Span]) -> None:
        if self.forwarder and (parent := parents.get(verdict.span_id or "")):
            self.forwarder.put(encode_verdict(verdict, parent, self.settings.privacy.content))

    def _deliver(self, verdicts: list[Verdict]) -> None:
        is_stored = False
        try:
            is_stored = self._store.try_add(verdicts)
        finally:
            if not is_stored:
                self.failed_writes += 1
            for verdict in verdicts:
                self._delivery.submit(verdict)


def _check(settings: Settings, turn: Turn) -> tuple[Verdict, float]:
    started = time.perf_counter()
    verdict = verdict_on(turn.run, settings, lost=turn.lost)
    if turn.doubt and not turn.lost and verdict.status not in _SOUND:
        sure = verdict if turn.sure is turn.run else check_answer(turn.sure, threshold=settings.threshold)
        if not _is_certain(sure):
            verdict = verdict_on(turn.run, settings, lost=turn.doubt)
    return verdict, time.perf_counter() - started


def _is_certain(verdict: Verdict) -> bool:
    """Whether it rests on the evidence that the run has, and not on any that it lacks."""
    has_conflict = any(finding.code in (Code.VALUE_MISMATCH, Code.CONTRADICTION) for finding in verdict.findings)
    return has_conflict or verdict.status in _SOUND


def _parents(closed: ClosedRun) -> dict[str, Span]:
    """Without their content, which no limit counts once their trace is released."""
    ids = {closed.run.span_id, *(event.span_id for event in closed.run.events if event.kind is Kind.FINAL)}
    return {i: replace(closed.spans[i], attributes={}, events=()) for i in ids if i and i in closed.spans}


def _size_of(run: Run) -> int:
    return _RUN_BYTES + sum([_EVENT_BYTES + len(e.text or "") + len(e.arguments or "") for e in run.events])
