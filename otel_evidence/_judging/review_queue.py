"""The verdicts that wait for the judge."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from otel_evidence._delivery import Worker
from otel_evidence._health import warn_once
from otel_evidence._health.process import PerProcess, countdown
from otel_evidence._model import Verdict
from otel_evidence._model.opinions import Outcome


class Job(NamedTuple):
    #: The verdict with the judge's opinion, and without it.
    review: Callable[[], Verdict]
    give_up: Callable[[Outcome], Verdict]
    finish: Callable[[Verdict], object]
    #: On the monotonic clock. An alert that has waited behind a slow judge must still be of use.
    start_by_s: float


class ReviewQueue(PerProcess):
    """Each job is finished exactly once, with an opinion or without. Unless it `sheds`, every one waits its turn."""

    def __init__(self, *, sheds: bool = True, max_jobs: int = 1_000, max_chars: int = 64_000_000) -> None:
        self._sheds, self._max_jobs, self._max_chars = sheds, max_jobs, max_chars
        self._workers: list[Worker[int]] = []
        super().__init__()

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        #: A job leaves the first when its finishing begins, and the second when that is over.
        self._jobs: dict[int, Job] = {}
        self._unfinished: set[int] = set()
        self._afterwards: deque[tuple[int, Callable[[], object]]] = deque()

    def add(self, job: Job, chars: int, concurrency: int) -> None:
        """Never waits."""
        with self._lock:
            self._workers += [Worker("reviews", self._work) for _ in range(len(self._workers), concurrency)]
            has_room = len(self._jobs) < self._max_jobs and sum(w.bytes for w in self._workers) < self._max_chars
            if has_room or not self._sheds:
                self._jobs[number := next(self._numbers)] = job
                self._unfinished.add(number)
                min(self._workers[:concurrency], key=lambda each: each.queued - each.finished).put(number, chars)
                return
        job.finish(_busy(job))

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
            self._finish(number, lambda job: job.give_up(Outcome.SHUTDOWN))

    def close(self, timeout_s: float) -> None:
        self.finish(timeout_s)
        for worker in self._workers:
            worker.close(0)

    def _work(self, numbers: list[int]) -> None:
        if job := self._jobs.get(numbers[0]):
            verdict = None
            try:
                verdict = _busy(job) if self._sheds and time.monotonic() > job.start_by_s else job.review()
            finally:
                self._finish(numbers[0], lambda job: verdict or job.give_up(Outcome.ERROR))

    def _finish(self, number: int, decide: Callable[[Job], Verdict]) -> None:
        if job := self._jobs.pop(number, None):
            try:
                job.finish(decide(job))
            finally:
                due = []
                with self._lock:
                    self._unfinished.discard(number)
                    while self._afterwards and self._afterwards[0][0] < min(self._unfinished, default=math.inf):
                        due.append(self._afterwards.popleft()[1])
                for action in due:
                    action()


def _busy(job: Job) -> Verdict:
    warn_once("answers come faster than the judge replies, so some keep the rules' verdict; raise judge_concurrency")
    return job.give_up(Outcome.BUSY)
