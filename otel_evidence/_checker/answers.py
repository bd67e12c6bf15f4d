"""Judges each answer of a run against the evidence that came before it."""

import re

from otel_evidence._model import Claim, Code, Finding, Kind, Quote, Run, Status, Verdict

_SENTENCE = re.compile(r"\S(?:[^\n.!?。！？]|\.(?=\S))*[.!?。！？]?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_NO_CLAIM = re.compile(r"[?？]$|sorry|could(?:n't| not)|unable|hello|抱歉|无法|你好", re.IGNORECASE)


def check_answer(run: Run, *, threshold: float | None = None) -> Verdict:
    """The verdict on the run's worst answer."""
    verdicts = [_check_final(run, at) for at, event in enumerate(run.events) if event.kind is Kind.FINAL]
    return min(
        reversed(verdicts), key=lambda v: list(Status).index(v.status), default=Verdict(run, Status.NO_ANSWER, 0.0)
    )


def warm_up() -> None:
    """Loads everything lazy, so that the first check is as quick as the rest."""


def _check_final(run: Run, at: int) -> Verdict:
    final = run.events[at]
    gaps = [*run.gaps, *(event.gap for event in run.events[: at + 1] if event.gap)]
    findings = [Finding(Code.EVIDENCE_GAP, gap) for gap in dict.fromkeys(gaps)]
    if final.text is None:
        return Verdict(run, Status.UNVERIFIABLE, 0.5, final=at, findings=tuple(findings))
    quotes = [
        Quote(n, 0, len(e.text), e.text, e.source, e.call_id, e.document, e.position, e.version, e.ref)
        for n, e in enumerate(run.events[:at])
        if e.kind is Kind.OBSERVATION and e.text and e.error is None
        if not final.cited_sources or e.source in final.cited_sources
    ]
    known = {number for quote in quotes for number in _NUMBER.findall(quote.text)}
    claims: list[Claim] = []
    for match in _SENTENCE.finditer(final.text):
        missing = [number for number in _NUMBER.findall(match[0]) if number not in known]
        if _NO_CLAIM.search(match[0]):
            status = Status.ABSTAINED
        elif quotes and not missing:
            status = Status.SUPPORTED
        elif gaps:
            status = Status.UNVERIFIABLE
        elif quotes:
            status, near = Status.UNSUPPORTED, quotes[0]
            message = f"the answer says {match[0]}; {near.source} ({near.call_id}) says {near.text[:80]}"
            findings.insert(0, Finding(Code.VALUE_MISMATCH, message, near.source, near.call_id, len(claims)))
        else:
            status = Status.UNSUPPORTED
            findings.insert(0, Finding(Code.NO_OBSERVATION, f"no evidence for {match[0]}", claim=len(claims)))
        claims.append(Claim(match[0], match.start(), match.end(), status, tuple(quotes[:1])))
    status = min((claim.status for claim in claims), key=list(Status).index, default=Status.ABSTAINED)
    score = 0.99 if status is Status.UNSUPPORTED else 0.0
    return Verdict(run, status, score, final.text, at, tuple(claims), tuple(findings))
