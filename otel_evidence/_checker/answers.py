"""Judges each answer of a run against what came before it, and keeps the worst."""

from dataclasses import replace

from otel_evidence._checker.budget import JUDGING, READING, Budget, Pace
from otel_evidence._checker.finals import ANSWER_TOO_LONG, Judgement
from otel_evidence._model import STATUS_ORDER, Call, Code, Event, Finding, Kind, Run, Status, Verdict

DEFAULT_THRESHOLD = 0.7
_MAX_FINALS = 50
_SAMPLE = "On 5 March at 9:30, two orders (A-1) cost $5. Dr. Lee said so. 退款七天，已为您取消。"


def check_answer(run: Run, *, threshold: float | None = None, pace: Pace | None = None) -> Verdict:
    """The verdict on the run's worst answer. A score of `threshold` or more makes an answer unsupported."""
    finals = [at for at, event in enumerate(run.events) if event.kind is Kind.FINAL]
    if not finals:
        return Verdict(run, Status.NO_ANSWER, 0.0, findings=_gap_findings(_gaps(run, len(run.events))))
    reading, judging = Budget(READING, pace), Budget(JUDGING, pace)
    verdicts: list[Verdict] = []
    for at in reversed(finals):
        if len(verdicts) == _MAX_FINALS or min(reading.left, judging.left) <= 0:
            verdicts.append(_unseen(run, at, [ANSWER_TOO_LONG]))
            break
        judging.left -= len(run.events) / 2
        verdicts.append(_check_final(run, at, DEFAULT_THRESHOLD if threshold is None else threshold, reading, judging))
    return min(verdicts, key=lambda verdict: STATUS_ORDER[verdict.status])


def warm_up() -> None:
    """Loads everything lazy, so that the first check is as quick as the rest."""
    events = (Event(Kind.OBSERVATION, _SAMPLE, "sample"), Event(Kind.FINAL, _SAMPLE))
    check_answer(Run("sample", events, (Call("sample", None, None, (0,)),)))


def _check_final(run: Run, at: int, threshold: float, reading: Budget, judging: Budget) -> Verdict:
    final = run.events[at]
    gaps = _gaps(run, at + 1)
    if final.text is None:
        return _unseen(run, at, gaps or ["the answer was not recorded"])
    before = [index for index in range(at) if run.events[index].kind is Kind.OBSERVATION]
    cited = [index for index in before if _is_cited(run.events[index], final)]
    verdict = Judgement(run, at, cited, reading, judging).verdict(gaps, threshold)

    if final.gap and verdict.status is not Status.UNSUPPORTED:
        return replace(verdict, status=Status.UNVERIFIABLE)  # the part that we did not see may claim anything
    if verdict.claims and (unknown := _unknown_citations(run, at)) and not run.gaps:
        return _with_fault(verdict, Code.UNKNOWN_SOURCE, f"the answer cites {unknown}, which gave no result before it")
    if verdict.status is Status.UNSUPPORTED and len(cited) < len(before):
        elsewhere = Judgement(run, at, before, reading, judging).verdict(gaps, threshold)
        quotes = [quote for claim in elsewhere.claims for quote in claim.quotes if quote.event not in cited]
        if elsewhere.status is Status.SUPPORTED and quotes:
            named = ", ".join(final.cited_calls or final.cited_sources)
            actual = (quotes[0].source or "another call") + (f" ({quotes[0].call_id})" if quotes[0].call_id else "")
            return _with_fault(verdict, Code.WRONG_SOURCE, f"the answer cites {named}; it is {actual} that says so")
    return verdict


def _is_cited(observation: Event, final: Event) -> bool:
    return (not final.cited_sources or observation.source in final.cited_sources) and (
        not final.cited_calls or observation.call_id in final.cited_calls
    )


def _unknown_citations(run: Run, at: int) -> str:
    final = run.events[at]
    if not final.cited_sources and not final.cited_calls:
        return ""
    seen = [event for event in run.events[:at] if event.kind is Kind.OBSERVATION]
    sources, calls = {event.source for event in seen}, {event.call_id for event in seen}
    unknown = [name for name in final.cited_sources if name not in sources]
    return ", ".join(unknown + [f"call {name}" for name in final.cited_calls if name not in calls])


def _with_fault(verdict: Verdict, code: Code, message: str) -> Verdict:
    findings = (Finding(code, message), *verdict.findings)
    return replace(verdict, status=Status.UNSUPPORTED, score=max(verdict.score, 0.9), findings=findings)


def _unseen(run: Run, at: int, gaps: list[str]) -> Verdict:
    return Verdict(run, Status.UNVERIFIABLE, 0.5, run.events[at].text, at, findings=_gap_findings(gaps))


def _gaps(run: Run, end: int) -> list[str]:
    return list(dict.fromkeys([*run.gaps, *(event.gap for event in run.events[:end] if event.gap)]))


def _gap_findings(gaps: list[str]) -> tuple[Finding, ...]:
    return tuple(Finding(Code.EVIDENCE_GAP, gap) for gap in gaps)
