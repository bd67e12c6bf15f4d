"""The verdict as one more span in its trace."""

import json
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, StatusCode, TraceFlags

from otel_evidence._health.wording import clip
from otel_evidence._judging.verdicts import verdict_span_id
from otel_evidence._model import STATUS_ORDER, Claim, Quote, Span, Status, Verdict, names
from otel_evidence._model.verdicts import MEANINGS
from otel_evidence._redaction import Content, encodable

# Some of Jaeger's stores index no longer value.
_MAX_EXPLANATION_CHARS = 250
_MAX_QUOTES = 16
_MAX_QUOTE_CHARS = 200
_SCOPE = InstrumentationScope(names.VERDICT_SCOPE)


def encode_verdict(verdict: Verdict, parent: Span | ReadableSpan, content: Content) -> ReadableSpan:
    """A child of `parent` with the same start and end, since any other times stretch the trace in Jaeger."""
    parent = _as_sdk_span(parent) if isinstance(parent, Span) else parent
    attributes = _attributes(verdict, content)
    evaluation = {
        "gen_ai.evaluation.name": "evidence",
        "gen_ai.evaluation.score.value": attributes[names.SCORE],
        "gen_ai.evaluation.score.label": attributes[names.STATUS],
        "gen_ai.evaluation.explanation": attributes[names.EXPLANATION],
    }
    above, end_ns = parent.context, parent.end_time or parent.start_time

    def context_of(span_id: str) -> SpanContext:
        return SpanContext(above.trace_id, int(span_id, 16), False, above.trace_flags, above.trace_state)

    quoted = dict.fromkeys(filter(None, (verdict.run.events[quote.event].span_id for _, quote in _quotes(verdict))))
    is_error = verdict.status is Status.UNSUPPORTED and not verdict.muted
    return ReadableSpan(
        f"verdict {verdict.status}",
        context_of(verdict_span_id(verdict)),
        above,
        parent.resource,
        attributes,
        [Event("gen_ai.evaluation.result", evaluation, end_ns)],
        [Link(context_of(span_id), {}) for span_id in list(quoted)[:_MAX_QUOTES]],
        status=trace.Status(StatusCode.ERROR, attributes[names.EXPLANATION]) if is_error else trace.Status(),
        start_time=parent.start_time,
        end_time=end_ns,
        instrumentation_scope=_SCOPE,
    )


def _as_sdk_span(span: Span) -> ReadableSpan:
    """Under the agent's own service, which is where people search."""
    about = {"service.name": span.service or "unknown_service", "service.version": span.release}
    resource = Resource({key: encodable(value) for key, value in about.items() if value})
    context = SpanContext(int(span.trace_id, 16), int(span.span_id, 16), False, TraceFlags(TraceFlags.SAMPLED))
    return ReadableSpan(span.name, context, None, resource, start_time=span.start_ns, end_time=span.end_ns)


def _attributes(verdict: Verdict, content: Content) -> dict[str, Any]:
    codes = tuple(dict.fromkeys(finding.code.value for finding in verdict.findings))
    if content == "none":
        explanation, quotes = MEANINGS[verdict.status] + (f" ({', '.join(codes)})" if codes else ""), []
    else:
        explanation = clip(verdict.explanation, _MAX_EXPLANATION_CHARS)
        quotes = [_pair(claim, quote) for claim, quote in _quotes(verdict)[:_MAX_QUOTES]]
    attributes: dict[str, Any] = {
        names.KIND: names.VERDICT_KIND,
        names.STATUS: verdict.status.value,
        names.SCORE: float(verdict.score),
        names.EXPLANATION: explanation,
        names.RUN_ID: verdict.run_id,
        "gen_ai.evaluation.name": "evidence",  # Langfuse takes only spans with a `gen_ai` attribute
        names.FINDINGS: codes or None,
        names.STOP_REASON: verdict.stop_reason,
        names.MUTED: verdict.muted,
        names.QUOTES: json.dumps(quotes, ensure_ascii=False) if quotes else None,
    }
    if verdict.judge is not None:
        attributes[names.DECIDED_BY] = verdict.decided_by
        attributes |= {f"{names.JUDGE}.{key}": value for key, value in verdict.judge.to_dict().items()}
    return {key: encodable(v) if isinstance(v, str) else v for key, v in attributes.items() if v is not None}


def _quotes(verdict: Verdict) -> list[tuple[Claim, Quote]]:
    """Those of the worst claims first."""
    claims = sorted(verdict.claims, key=lambda claim: STATUS_ORDER[claim.status])
    return [(claim, quote) for claim in claims for quote in claim.quotes]


def _pair(claim: Claim, quote: Quote) -> dict[str, str | None]:
    texts = {"claim": clip(claim.text, _MAX_QUOTE_CHARS), "quote": clip(quote.text, _MAX_QUOTE_CHARS)}
    return {**texts, "source": quote.source, "call_id": quote.call_id}
