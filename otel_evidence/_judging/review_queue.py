"""The verdicts that wait for the judge."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from otel_evidence._delivery import Worker
from otel_evidence._health import warn_once
from otel_evidence._health.metrics import count_review
from otel_evidence._health.process import PerProcess, countdown
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Review, Verdict
from otel_evidence._model.opinions import Outcome

_BUSY = "answers come faster than the judge replies, so some keep the rules' verdict; raise judge_concurrency"


class _Job(NamedTuple):
    verdict: Verdict
    settings: Settings
    send: Callable[[Verdict], object]
    #: On the monotonic clock. An alert that has waited behind a slow judge must still be of use.
    start_by_s: float


class ReviewQueue(PerProcess):
    """Each verdict is sent exactly once, with an opinion or without. Unless it `sheds`, every one waits its turn."""

    def __init__(self, *, sheds: bool = True, max_jobs: int = 1_000, max_chars: int = 64_000_000) -> None:
        self._sheds, self._max_jobs, self._max_chars = sheds, max_jobs, max_chars
        self._workers: list[Worker[Any]] = []
        super().__init__()

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        #: A job leaves the first when its finishing begins, and the second when that is over.
        self._jobs: dict[int, _Job] = {}
        self._unfinished: set[int] = set()
        self._afterwards: deque[tuple[int, Callable[[], object]]] = deque()

    def add(self, verdict: Verdict, settings: Settings, send: Callable[[Verdict], object]) -> None:
        """Never waits."""
        assert settings.judge is not None
        job = _Job(verdict, settings, send, time.monotonic() + settings.judge.timeout_s)
        chars, concurrency = sum(len(event.text or "") for event in verdict.run.events), settings.judge.concurrency
        with self._lock:
            self._workers += [Worker("reviews") for _ in range(len(self._workers), concurrency)]
            has_room = len(self._jobs) < self._max_jobs and sum(w.bytes for w in self._workers) < self._max_chars
            if has_room or not self._sheds:
                self._jobs[number := next(self._numbers)] = job
                self._unfinished.add(number)
                worker = min(self._workers[:concurrency], key=lambda each: each.queued - each.finished)
                worker.submit(self._review, number, size_bytes=chars)
                return
        send(unreviewed(verdict, settings, Outcome.BUSY))

    def then(self, action: Callable[[], object]) -> None:
        """Calls `action` once the jobs that wait now are finished."""
        with self._lock:
            if self._unfinished:
                self._afterwards.append((max(self._unfinished), action))
                return
        action()

    def flush(self, timeout_s: float) -> bool:
        """False if time ran out."""
        left = countdown(timeout_s)
        flushed = [worker.flush(left()) for worker in self._workers]
        return all(flushed)

    def finish(self, timeout_s: float, *, while_moving: bool = False) -> None:
        """What the judge has not answered in this time keeps the rules' verdict.

        With `while_moving`, the time starts again if one of the jobs that wait now was finished within it.
        """
        waiting = self._unfinished.copy()
        while not self.flush(timeout_s) and while_moving and (rest := waiting & self._unfinished) < waiting:
            waiting = rest
        for number in list(self._jobs):
            self._finish(number, Outcome.SHUTDOWN)

    def close(self, timeout_s: float) -> None:
        self.finish(timeout_s)
        for worker in self._workers:
            worker.close(0)

    def _review(self, number: int) -> None:
        from otel_evidence._judging.reviews import review  # it loads the checker

        result: Verdict | Outcome = Outcome.ERROR
        try:
            if job := self._jobs.get(number):
                is_late = self._sheds and time.monotonic() > job.start_by_s
                result = Outcome.BUSY if is_late else review(job.verdict, job.settings)
        finally:
            self._finish(number, result)

    def _finish(self, number: int, result: Verdict | Outcome) -> None:
        if job := self._jobs.pop(number, None):
            try:
                job.send(result if isinstance(result, Verdict) else unreviewed(job.verdict, job.settings, result))
            finally:
                due = []
                with self._lock:
                    self._unfinished.discard(number)
                    while self._afterwards and self._afterwards[0][0] < min(self._unfinished, default=math.inf):
                        due.append(self._afterwards.popleft()[1])
                for action in due:
                    action()


def unreviewed(verdict: Verdict, settings: Settings, outcome: Outcome) -> Verdict:
    """The rules' verdict, with the reason why it has no opinion."""
    assert settings.judge is not None
    if outcome is Outcome.BUSY:
        warn_once(_BUSY)
    count_review(outcome.value)
    return replace(verdict, judge=Review(settings.judge.name, outcome, verdict.status.value))
