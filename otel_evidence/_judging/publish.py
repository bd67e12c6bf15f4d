"""From a run to its published verdict: the one path that the processor, the service and the file commands share."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, Protocol

from otel_evidence._health.metrics import count_check, count_verdict
from otel_evidence._judging.review_queue import ReviewQueue
from otel_evidence._judging.reviews import is_for_judge
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.verdicts import linked, verdict_on
from otel_evidence._model import Run, Verdict

#: How far a stream is read past a verdict that waits for the judge.
_READ_AHEAD = 256


class ExportLike(Protocol):
    def add_verdict(self, verdict: Verdict, parents: Any, /) -> str | None:
        """Sends the verdict as a span below one of `parents`. Returns its id, if a provider gave it one."""


class DeliveryLike(Protocol):
    def submit(self, verdict: Verdict, /) -> None: ...


def publish(
    run: Run | Verdict,
    settings: Settings,
    reviews: ReviewQueue,
    delivery: DeliveryLike,
    export: ExportLike | None = None,
    parents: object = None,
    *,
    lost: str | None = None,
    check_s: float = 0.0,
) -> Verdict:
    """Checks a run, unless another process did in `check_s`, and sends the verdict. Returns it as the rules gave it."""
    started_s = time.perf_counter()
    verdict = run if isinstance(run, Verdict) else verdict_on(run, settings, lost=lost)
    count_check(check_s + time.perf_counter() - started_s)
    if is_for_judge(verdict, settings):
        reviews.add(verdict, settings, partial(_send, settings, delivery, export, parents))
    else:
        _send(settings, delivery, export, parents, verdict)
    return verdict


def _send(
    settings: Settings, delivery: DeliveryLike, export: ExportLike | None, parents: object, verdict: Verdict
) -> None:
    try:
        count_verdict(verdict)
        if export and (span_id := export.add_verdict(verdict, parents)):
            verdict = linked(verdict, span_id, settings)
    finally:
        delivery.submit(verdict)


class _Awaited(Future[Verdict]):
    submit = Future.set_result


def publish_each(runs: Iterable[Run | Verdict], settings: Settings) -> Iterator[Verdict]:
    """For a caller that waits: the verdicts in the order of their runs, with several at the judge at once."""
    waiting: deque[_Awaited] = deque()
    reviews = ReviewQueue(sheds=False)
    try:
        for run in runs:
            waiting.append(_Awaited())
            publish(run, settings, reviews, waiting[-1])
            while waiting and (waiting[0].done() or len(waiting) > _READ_AHEAD):
                yield waiting.popleft().result()
        yield from map(Future.result, waiting)
    finally:
        reviews.close(0)
