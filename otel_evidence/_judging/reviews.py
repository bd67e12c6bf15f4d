"""A second opinion on the rules' verdict: for one, or for a stream of them."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from otel_evidence._checker import check_answer
from otel_evidence._diagnosis import diagnose
from otel_evidence._health import report_bug
from otel_evidence._health.metrics import count_review
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.weighing import weigh
from otel_evidence._model import STATUS_ORDER, Event, Kind, Review, Status, Verdict
from otel_evidence._model.opinions import Outcome
from otel_evidence._redaction import redact_text

#: How far a stream is read past a verdict that waits for the judge.
_READ_AHEAD = 256


def is_for_judge(verdict: Verdict, settings: Settings) -> bool:
    if settings.judge is None or not (verdict.answer or "").strip():
        return False
    return settings.judge_when == "always" or verdict.status in (Status.UNCERTAIN, Status.UNSUPPORTED)


def review(verdict: Verdict, settings: Settings) -> Verdict:
    """The redacted verdict as it stands after the judge, for which it waits. Without a reply it is the rules'."""
    if not is_for_judge(verdict, settings):
        return verdict
    try:
        reviewed = [_review_one(verdict, settings)]
        while other := _worse_answer(reviewed, settings):
            reviewed.append(_review_one(other, settings))
        worst = min(reviewed, key=lambda each: STATUS_ORDER[each.status])
    except Exception:
        report_bug("weighing a judge's opinions")
        return unreviewed(verdict, settings, Outcome.ERROR)
    worst = replace(worst, muted=None)
    return worst if settings.mutes is None else settings.mutes.apply(worst)


def unreviewed(verdict: Verdict, settings: Settings, outcome: Outcome) -> Verdict:
    assert settings.judge is not None
    count_review(outcome.value)
    return replace(verdict, judge=Review(settings.judge.name, outcome, verdict.status.value))


def _review_one(verdict: Verdict, settings: Settings) -> Verdict:
    if settings.judge is None or not is_for_judge(verdict, settings):
        return verdict
    reply = settings.judge.ask(verdict, settings.judge_per_minute)
    count_review(reply.outcome.value)
    # The judge saw redacted text only, but a callable has other things to hand.
    opinions = [replace(each, reason=redact_text(each.reason, settings.privacy)) for each in reply.opinions]
    weighed, rejected = weigh(verdict, opinions)
    tokens = (reply.input_tokens, reply.output_tokens)
    return replace(weighed, judge=Review(settings.judge.name, reply.outcome, verdict.status.value, *tokens, rejected))


def _worse_answer(reviewed: list[Verdict], settings: Settings) -> Verdict | None:
    """A run's verdict is on its worst answer. Once the judge has cleared that, another may be the worst."""
    first, seen = reviewed[0], {each.final for each in reviewed}
    events = tuple(Event(Kind.STOP) if at in seen else event for at, event in enumerate(first.run.events))
    if all(event.kind is not Kind.FINAL for event in events):
        return None
    other = check_answer(replace(first.run, events=events), threshold=settings.threshold)
    if STATUS_ORDER[other.status] >= min(STATUS_ORDER[each.status] for each in reviewed):
        return None
    return diagnose(replace(other, run=first.run, link=first.link))


def review_each(verdicts: Iterable[Verdict], settings: Settings) -> Iterator[Verdict]:
    """In their order, with several at the judge at once. One that has had its opinion is not sent again."""
    if settings.judge is None:
        yield from verdicts
        return
    pool = ThreadPoolExecutor(settings.judge.concurrency)
    waiting: deque[Future[Verdict] | Verdict] = deque()

    def ready(keep: int) -> Iterator[Verdict]:
        while waiting and (len(waiting) > keep or isinstance(waiting[0], Verdict) or waiting[0].done()):
            first = waiting.popleft()
            yield first if isinstance(first, Verdict) else first.result()

    try:
        for verdict in verdicts:
            is_due = is_for_judge(verdict, settings) and (verdict.judge is None or verdict.judge.outcome.is_failure)
            waiting.append(pool.submit(review, verdict, settings) if is_due else verdict)
            yield from ready(_READ_AHEAD)
        yield from ready(0)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
