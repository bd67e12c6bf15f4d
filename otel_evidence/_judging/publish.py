"""From a run to its published verdict: the one path that the processor, the service and the file commands share."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial

from otel_evidence._health.metrics import count_verdict
from otel_evidence._judging.review_queue import Job, ReviewQueue
from otel_evidence._judging.reviews import is_for_judge, review, unreviewed
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.verdicts import linked, verdict_on
from otel_evidence._model import Run, Verdict

#: How far a stream is read past a verdict that waits for the judge.
_READ_AHEAD = 256


def publish(
    run: Run | Verdict,
    settings: Settings,
    reviews: ReviewQueue,
    *,
    lost: str | None = None,
    check_s: float = 0.0,
    send_span: Callable[[Verdict], str | None] = lambda _: None,
    deliver: Callable[[Verdict], object],
    deliver_late: Callable[[Verdict], object] | None = None,
) -> None:
    """Judges a run, counts the verdict, adds it to the trace and hands it on. A verdict is not checked again.

    `lost` says what we dropped of the run, and `check_s` how long another process took to check it. `send_span`
    returns the span's id if a provider gave it one of its own. A verdict that goes to the judge is published later, on
    a thread of `reviews`, and by `deliver_late` if given.
    """
    started = time.perf_counter()
    by_rules = run if isinstance(run, Verdict) else verdict_on(run, settings, lost=lost)
    check_s += time.perf_counter() - started

    def finish(verdict: Verdict, deliver: Callable[[Verdict], object] = deliver_late or deliver) -> None:
        try:
            count_verdict(verdict, check_s)
            if span_id := send_span(verdict):
                verdict = linked(verdict, span_id, settings)
        finally:
            deliver(verdict)

    if settings.judge is not None and is_for_judge(by_rules, settings):
        start_by_s = time.monotonic() + settings.judge.timeout_s
        job = Job(partial(review, by_rules, settings), partial(unreviewed, by_rules, settings), finish, start_by_s)
        reviews.add(job, sum(len(event.text or "") for event in by_rules.run.events), settings.judge.concurrency)
    else:
        finish(by_rules, deliver)


def publish_each(runs: Iterable[Run | Verdict], settings: Settings) -> Iterator[Verdict]:
    """For a caller that waits: the verdicts in the order of their runs, with several at the judge at once."""
    waiting: deque[Future[Verdict]] = deque()
    reviews = ReviewQueue(sheds=False)
    try:
        for run in runs:
            waiting.append(Future())
            publish(run, settings, reviews, deliver=waiting[-1].set_result)
            while waiting and (waiting[0].done() or len(waiting) > _READ_AHEAD):
                yield waiting.popleft().result()
        yield from map(Future.result, waiting)
    finally:
        reviews.close(0)
