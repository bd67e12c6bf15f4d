"""A second opinion on the rules' verdict."""

from dataclasses import replace

from otel_evidence._checker import check_answer
from otel_evidence._diagnosis import diagnose
from otel_evidence._health import report_bug
from otel_evidence._health.metrics import count_review
from otel_evidence._judging.review_queue import unreviewed
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.weighing import weigh
from otel_evidence._model import STATUS_ORDER, Event, Kind, Review, Status, Verdict
from otel_evidence._model.opinions import Outcome
from otel_evidence._redaction import redact_text


def is_for_judge(verdict: Verdict, settings: Settings) -> bool:
    if settings.judge is None or not (verdict.answer or "").strip():
        return False
    if verdict.judge is not None and not verdict.judge.outcome.is_failure:  # from a store, with its opinion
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
