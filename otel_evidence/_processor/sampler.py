"""A sampler that lets us check every answer while the user's ratio is exported."""

from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace.sampling import DEFAULT_ON, Decision, ParentBasedTraceIdRatio, Sampler, SamplingResult
from opentelemetry.trace import SpanKind
from opentelemetry.util.types import Attributes

from otel_evidence._health import warn_once


class EvidenceSampler(Sampler):
    """Samples what `inner` samples, and records the rest for processors alone. It must be the outermost sampler.

    >>> EvidenceSampler(ParentBasedTraceIdRatio(0)).should_sample(None, 1, "span").decision.name
    'RECORD_ONLY'
    """

    def __init__(self, inner: Sampler = DEFAULT_ON) -> None:
        if not isinstance(inner, Sampler):
            raise TypeError(f"EvidenceSampler takes a sampler, such as ParentBasedTraceIdRatio(0.1), not {inner!r}")
        self._inner = inner

    def should_sample(
        self,
        parent_context: Context | None,
        trace_id: int,
        name: str,
        kind: SpanKind | None = None,
        attributes: Attributes = None,
        *more: Any,
        **named: Any,
    ) -> SamplingResult:
        result = self._inner.should_sample(parent_context, trace_id, name, kind, attributes, *more, **named)
        if result.decision is Decision.DROP:
            return SamplingResult(Decision.RECORD_ONLY, attributes, result.trace_state)
        return result

    def get_description(self) -> str:
        return f"EvidenceSampler{{{self._inner.get_description()}}}"


def from_ratio(ratio: str | None) -> EvidenceSampler:
    """The entry point behind OTEL_TRACES_SAMPLER=otel_evidence; OTEL_TRACES_SAMPLER_ARG is the ratio to export."""
    try:
        return EvidenceSampler(ParentBasedTraceIdRatio(float(ratio or 1)))
    except ValueError:
        warn_once(f"OTEL_TRACES_SAMPLER_ARG must be a ratio from 0 to 1, not {ratio!r}; using 1, as the SDK does")
        return EvidenceSampler(ParentBasedTraceIdRatio(1))
