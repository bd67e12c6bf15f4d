"""From a run to its published verdict: the one path that the processor and the service share."""

import time
from collections.abc import Callable
from functools import partial

from otel_evidence._health import count_verdict
from otel_evidence._judging.judge import judge, linked
from otel_evidence._judging.review_queue import Job, ReviewQueue
from otel_evidence._judging.reviews import is_for_judge, review, unreviewed
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Run, Verdict


def publish(
    run: Run,
    settings: Settings,
    reviews: ReviewQueue,
    *,
    lost: str | None,
    send_span: Callable[[Verdict], str | None],
    deliver: Callable[[Verdict], object],
    deliver_late: Callable[[Verdict], object] | None = None,
) -> None:
    """Judges a run, counts the verdict, adds it to the trace and hands it on.

    `lost` says what we dropped of the run. `send_span` returns the span's id if a provider gave it one of its own.
    A verdict that goes to the judge is published later, on a thread of `reviews`, and by `deliver_late` if given.
    """
    started = time.perf_counter()
    by_rules = judge(run, settings, lost=lost)
    check_s = time.perf_counter() - started

    def finish(verdict: Verdict, deliver: Callable[[Verdict], object] = deliver_late or deliver) -> None:
        count_verdict(verdict, check_s)
        try:
            if span_id := send_span(verdict):
                verdict = linked(verdict, span_id, settings)
        finally:
            deliver(verdict)

    if settings.judge is not None and is_for_judge(by_rules, settings):
        start_by_s = time.monotonic() + settings.judge.timeout_s
        job = Job(partial(review, by_rules, settings), partial(unreviewed, by_rules, settings), finish, start_by_s)
        reviews.add(job, sum(len(event.text or "") for event in run.events), settings.judge.concurrency)
    else:
        finish(by_rules, deliver)
