"""A run becomes a verdict: checked and diagnosed on the raw text, then redacted."""

import hashlib
import json
from dataclasses import replace
from typing import Unpack

from otel_evidence._checker import check_answer
from otel_evidence._diagnosis import diagnose
from otel_evidence._judging.reviews import review
from otel_evidence._judging.settings import CheckOptions, Settings
from otel_evidence._model import Code, Finding, Run, Status, Verdict
from otel_evidence._model.feedback import without_feedback
from otel_evidence._redaction import redact_verdict, with_named_addresses

_DEFAULTS = Settings()


def check(run: Run, **options: Unpack[CheckOptions]) -> Verdict:
    """The verdict on one run from `read`. It holds redacted text only and, without a `judge`, is always the same.

    >>> import otel_evidence as ev
    >>> [run] = ev.read([{"run_id": "r1", "kind": "final", "text": "Refunds take 3 days."}])
    >>> print(ev.check(run).findings[0].code)
    no_observation
    """
    if not isinstance(run, Run):
        raise TypeError(f"check() takes one run from read(), not a {type(run).__name__}")
    settings = Settings.of(options) if options else _DEFAULTS
    return review(verdict_on(run, settings), settings)


def verdict_on(run: Run, settings: Settings, *, lost: str | None = None) -> Verdict:
    """`lost` says what we dropped of this run ourselves. It could have been anything, so the agent is not blamed."""
    if lost:
        run = replace(run, gaps=(lost, *run.gaps))
    verdict = check_answer(with_named_addresses(without_feedback(run), settings.privacy), threshold=settings.threshold)
    if lost and verdict.status is Status.UNSUPPORTED:
        verdict = _doubt(verdict, lost)
    verdict = redact_verdict(diagnose(verdict), settings.privacy)
    if settings.mutes is not None:
        verdict = settings.mutes.apply(verdict)
    return linked(verdict, verdict_span_id(verdict), settings) if verdict.trace_id else verdict


def verdict_span_id(verdict: Verdict) -> str:
    """Derived from the run, so that judging it again after a replay sends the same span."""
    identity = json.dumps([verdict.trace_id, verdict.span_id, verdict.run_id])
    return hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()


def linked(verdict: Verdict, span_id: str, settings: Settings) -> Verdict:
    """The verdict with a link to its span. A link to the answer's span would make Jaeger fold the verdict away."""
    if not (verdict.trace_id and settings.trace_url):
        return verdict
    link = settings.trace_url.format(trace_id=verdict.trace_id, span_id=span_id)
    return verdict if link == verdict.link else replace(verdict, link=link)


def _doubt(verdict: Verdict, lost: str) -> Verdict:
    claims = (replace(c, status=Status.UNVERIFIABLE) if c.status is Status.UNSUPPORTED else c for c in verdict.claims)
    findings = tuple(finding for finding in verdict.findings if not finding.code.on_answer)
    return replace(
        verdict,
        status=Status.UNVERIFIABLE,
        score=min(verdict.score, 0.5),
        claims=tuple(claims),
        findings=findings or (Finding(Code.EVIDENCE_GAP, lost),),
    )
