"""Judges each answer of a run against what came before it, and keeps the worst."""

from collections.abc import Sequence
from dataclasses import replace

from otel_evidence._checker.decision import UNKNOWN, Losses
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.readings import NOTHING, read_field
from otel_evidence._checker.scoring import Model, fitted
from otel_evidence._checker.sources import gather
from otel_evidence._checker.stages import run_stages
from otel_evidence._model import STATUS_ORDER, Call, Code, Event, Finding, Kind, Run, Status, Verdict
from otel_evidence._text.spelling import fold

TOO_MANY_ANSWERS = "the run has too many answers to check them all"
TOO_MUCH_EVIDENCE = "the evidence is too long to search in full"
MAX_OBSERVATIONS, MAX_EVIDENCE_CHARS = 2000, 8_000_000
_MAX_FINALS = 50
_MAX_UNSEEN_CHARS = 20_000
_SAMPLE = "On 5 March at 9:30, two orders (A-1) cost $5 more. Dr. Lee said so. 退款七天，已为您取消。"


def check_answer(run: Run, *, threshold: float | None = None, model: Model | None = None) -> Verdict:
    """The verdict on the run's worst answer. A score of `threshold` or more makes an answer unsupported."""
    model = model or fitted()
    threshold = model.threshold if threshold is None else threshold
    finals = [at for at, event in enumerate(run.events) if event.kind is Kind.FINAL]
    verdicts = [_check_final(run, at, model, threshold) for at in reversed(finals[-_MAX_FINALS:])]
    if len(finals) > _MAX_FINALS:
        verdicts.append(_unseen(run, finals[-_MAX_FINALS - 1], [TOO_MANY_ANSWERS]))
    if not verdicts:
        verdicts.append(Verdict(run, Status.NO_ANSWER, 0.0, findings=_gap_findings(_gaps(run, len(run.events)))))
    worst = min(verdicts, key=lambda verdict: STATUS_ORDER[verdict.status])
    return replace(worst, run=replace(run, unseen_replies=())) if run.unseen_replies else worst


def warm_up() -> None:
    """Loads everything lazy, so that the first check is as quick as the rest."""
    events = (Event(Kind.OBSERVATION, _SAMPLE, "sample"), Event(Kind.FINAL, _SAMPLE.replace("5", "6")))
    check_answer(Run("sample", events, (Call("sample", None, None, (0,)),)))


def _check_final(run: Run, at: int, model: Model, threshold: float) -> Verdict:
    final = run.events[at]
    gaps = _gaps(run, at + 1)
    if final.text is None:
        return _unseen(run, at, gaps or ["the answer was not recorded"])
    observed = [index for index in range(at) if run.events[index].kind is Kind.OBSERVATION]
    before = _within_limits(run, observed)
    unread = [run.events[index] for index in sorted({*observed} - {*before})]
    gaps += [TOO_MUCH_EVIDENCE] if unread else []
    cited = [index for index in before if _is_cited(run.events[index], final)]
    incomplete = [*unread, *(run.events[index] for index in before if run.events[index].gap)]
    lost = frozenset([None] if run.gaps else [event.source for event in incomplete])
    unseen = fold(" \n".join(run.unseen_replies)[-_MAX_UNSEEN_CHARS:])
    losses = Losses(gaps, lost, read_field.__wrapped__("", unseen).tokens if unseen else NOTHING)

    def against(observations: Sequence[int]) -> Verdict:
        evidence = EvidenceIndex(list(gather(run, at, observations)))
        made = run_stages(final.text or "", evidence, losses, model, threshold)
        return Verdict(run, made.status, made.score, final.text, at, made.claims, made.findings)

    verdict = against(cited)
    if final.gap and verdict.status is not Status.UNSUPPORTED:
        return replace(verdict, status=Status.UNVERIFIABLE)  # the part that we did not see may claim anything
    if verdict.claims and not run.gaps and (unknown := _unknown_citations(final, [run.events[i] for i in observed])):
        return _vetoed(verdict, Code.UNKNOWN_SOURCE, f"the answer cites {unknown}, which gave no result before it")
    if verdict.status in (Status.UNSUPPORTED, Status.UNCERTAIN) and len(cited) < len(before):
        elsewhere = against(before)
        quotes = [quote for claim in elsewhere.claims for quote in claim.quotes[:1] if quote.event not in cited]
        if quotes and STATUS_ORDER[elsewhere.status] > STATUS_ORDER[verdict.status]:
            named = ", ".join(final.cited_calls or final.cited_sources)
            actual = (quotes[0].source or "another call") + (f" ({quotes[0].call_id})" if quotes[0].call_id else "")
            return _vetoed(verdict, Code.WRONG_SOURCE, f"the answer cites {named}; it is {actual} that says so")
    return verdict


def _within_limits(run: Run, observations: Sequence[int]) -> list[int]:
    """The shortest results first, so that one huge result costs no other its place."""
    kept, room = [], MAX_EVIDENCE_CHARS
    for at in sorted(observations[-MAX_OBSERVATIONS:], key=lambda at: len(run.events[at].text or "")):
        room -= len(run.events[at].text or "")
        kept += [at] if room >= 0 else []
    return sorted(kept)


def _is_cited(observation: Event, final: Event) -> bool:
    return (not final.cited_sources or observation.source in final.cited_sources) and (
        not final.cited_calls or observation.call_id in final.cited_calls
    )


def _unknown_citations(final: Event, seen: Sequence[Event]) -> str:
    sources, calls = {event.source for event in seen}, {event.call_id for event in seen}
    unknown = [name for name in final.cited_sources if name not in sources]
    return ", ".join(unknown + [f"call {name}" for name in final.cited_calls if name not in calls])


def _vetoed(verdict: Verdict, code: Code, message: str) -> Verdict:
    findings = (Finding(code, message, rule=f"source.{code.partition('_')[0]}"), *verdict.findings)
    return replace(verdict, status=Status.UNSUPPORTED, score=1.0, findings=findings)


def _unseen(run: Run, at: int, gaps: list[str]) -> Verdict:
    return Verdict(run, Status.UNVERIFIABLE, UNKNOWN, run.events[at].text, at, findings=_gap_findings(gaps))


def _gaps(run: Run, end: int) -> list[str]:
    return list(dict.fromkeys([*run.gaps, *(event.gap for event in run.events[:end] if event.gap)]))


def _gap_findings(gaps: list[str]) -> tuple[Finding, ...]:
    return tuple(Finding(Code.EVIDENCE_GAP, gap, rule="evidence.gap") for gap in gaps)
