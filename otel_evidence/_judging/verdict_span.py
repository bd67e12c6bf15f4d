"""The verdict as one more span in its trace."""

import json
from typing import Any

from otel_evidence._health.wording import clip
from otel_evidence._judging.judge import verdict_span_id
from otel_evidence._model import Claim, Quote, Span, SpanEvent, Status, Verdict, names
from otel_evidence._model.verdicts import MEANINGS
from otel_evidence._redaction import Content, encodable

# Some of Jaeger's stores index no longer value.
_MAX_EXPLANATION_CHARS = 250
_MAX_QUOTES = 16
_MAX_QUOTE_CHARS = 200


def verdict_span(verdict: Verdict, parent: Span, content: Content) -> Span:
    """A child of `parent` with the same start and end, since any other times stretch the trace in Jaeger."""
    codes = list(dict.fromkeys(finding.code.value for finding in verdict.findings))
    if content == "none":
        explanation = MEANINGS[verdict.status] + (f" ({', '.join(codes)})" if codes else "")
    else:
        explanation = clip(verdict.explanation, _MAX_EXPLANATION_CHARS)
    claims = sorted(verdict.claims, key=lambda claim: claim.status is not Status.UNSUPPORTED)
    quotes = [(claim, quote) for claim in claims for quote in claim.quotes]

    attributes: dict[str, Any] = {
        names.KIND: names.VERDICT_KIND,
        names.STATUS: verdict.status.value,
        names.SCORE: float(verdict.score),
        names.EXPLANATION: explanation,
        names.RUN_ID: verdict.run_id,
    }
    if codes:
        attributes[names.FINDINGS] = codes
    if verdict.stop_reason:
        attributes[names.STOP_REASON] = verdict.stop_reason
    if quotes and content != "none":
        shown = [_pair(claim, quote) for claim, quote in quotes[:_MAX_QUOTES]]
        attributes[names.QUOTES] = json.dumps(shown, ensure_ascii=False)
    evaluation = {
        "gen_ai.evaluation.name": "evidence",
        "gen_ai.evaluation.score.value": float(verdict.score),
        "gen_ai.evaluation.score.label": verdict.status.value,
        "gen_ai.evaluation.explanation": explanation,
    }
    quoted_spans = (verdict.run.events[quote.event].span_id for _, quote in quotes)
    return Span(
        trace_id=parent.trace_id,
        span_id=verdict_span_id(verdict),
        parent_id=parent.span_id,
        name=f"verdict {verdict.status}",
        start_ns=parent.start_ns,
        end_ns=parent.end_ns,
        attributes={key: encodable(value) if isinstance(value, str) else value for key, value in attributes.items()},
        events=(SpanEvent("gen_ai.evaluation.result", parent.end_ns, evaluation),),
        error=explanation if verdict.status is Status.UNSUPPORTED else None,
        service=parent.service,
        scope=names.VERDICT_SCOPE,
        links=tuple(dict.fromkeys(filter(None, quoted_spans)))[:_MAX_QUOTES],
    )


def _pair(claim: Claim, quote: Quote) -> dict[str, str | None]:
    texts = {"claim": clip(claim.text, _MAX_QUOTE_CHARS), "quote": clip(quote.text, _MAX_QUOTE_CHARS)}
    return {**texts, "source": quote.source, "call_id": quote.call_id}
