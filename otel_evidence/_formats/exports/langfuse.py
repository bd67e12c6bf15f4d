"""Langfuse's observations, each of which is a span: from its UI, its API or an export to blob storage."""

from dataclasses import replace

from otel_evidence._dialects.payloads import as_text, decode, first
from otel_evidence._formats.exports.span_objects import as_hex_id, times_of
from otel_evidence._formats.fields import Json, label, member
from otel_evidence._formats.unknown import WHAT_WE_READ
from otel_evidence._model import Span, TraceFormatError

_TYPES = frozenset(
    {"SPAN", "GENERATION", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"}
)
_INPUT, _OUTPUT = "langfuse.observation.input", "langfuse.observation.output"


def is_langfuse_observation(value: Json) -> bool:
    return label(value, "type") in _TYPES and "id" in value and first(value, ("startTime", "start_time")) is not None


def is_langfuse_trace(value: Json) -> bool:
    trace = member(value, "trace") or value
    listed = value.get("observations") or trace.get("observations")
    if isinstance(listed, list) and any(isinstance(one, dict) and is_langfuse_observation(one) for one in listed[:1]):
        return True
    return "timestamp" in trace and ("htmlPath" in trace or "bookmarked" in trace)


def read_langfuse_trace(value: Json) -> list[Span]:
    trace = member(value, "trace") or value
    owner = value if value.get("observations") else trace
    if not isinstance(listed := owner.get("observations"), list) or not all(isinstance(one, dict) for one in listed):
        raise TraceFormatError(
            f"looks like a Langfuse trace without its observations, which hold the evidence; {WHAT_WE_READ}"
        )
    if not listed:
        return []
    spans = [span for one in listed for span in read_langfuse_observation(one, trace)]
    said = as_text(trace.get("output"))
    if said is None or any(
        span.parent_id == _top(span.trace_id) and span.attributes.get(_OUTPUT) == said for span in spans
    ):
        return spans
    # Before version 3 of the SDK, the outermost function was the trace itself.
    start_ns, end_ns = min(span.start_ns for span in spans), max(span.end_ns for span in spans)
    whole = {**trace, "type": "SPAN", "traceId": spans[0].trace_id, "id": _top(spans[0].trace_id), "startTime": 0}
    return [*spans, replace(read_langfuse_observation(whole)[0], parent_id=None, start_ns=start_ns, end_ns=end_ns)]


def read_langfuse_observation(value: Json, trace: Json | None = None) -> list[Span]:
    trace = trace or {}
    trace_id = as_hex_id(first(value, ("traceId", "trace_id")) or trace.get("id"), 32)
    span_id = as_hex_id(value.get("id"), 16)
    if trace_id is None or span_id is None:
        raise TraceFormatError(f'the Langfuse observation has no "{"id" if trace_id else "traceId"}"')
    metadata = decode(value.get("metadata"))  # the UI's download has it as JSON text
    metadata = metadata if isinstance(metadata, dict) else {}
    attributes = {
        "langfuse.observation.type": (label(value, "type") or "").lower(),
        _INPUT: as_text(value.get("input")) or None,
        _OUTPUT: as_text(value.get("output")) or None,
        "langfuse.observation.model.name": label(value, "model", "providedModelName", "provided_model_name"),
        "langfuse.observation.metadata.langgraph_node": label(metadata, "langgraph_node"),
        "session.id": label(value, "sessionId", "session_id") or label(trace, "sessionId", "session_id"),
    }
    # A span that came through OpenTelemetry keeps its attributes here, and has a name such as "execute_tool search".
    tool = label(member(metadata, "attributes"), "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    span = Span(
        trace_id,
        span_id,
        as_hex_id(first(value, ("parentObservationId", "parent_observation_id")), 16) or _top(trace_id),
        (tool if value.get("type") == "TOOL" else None) or label(value, "name") or "",
        *times_of(value),
        {key: item for key, item in attributes.items() if item is not None},
        error=label(value, "statusMessage", "status_message") or "" if value.get("level") == "ERROR" else None,
        service=label(member(metadata, "resourceAttributes"), "service.name"),
        release=label(value, "release") or label(trace, "release"),
    )
    return [span]


def _top(trace_id: str) -> str | None:
    """The id that stands for the trace, so that observations without a parent stay together."""
    return as_hex_id(f"t-{trace_id}", 16)
