"""LangSmith's runs, each of which is a span: from `list_runs()`, its API or a bulk export."""

from collections.abc import Iterator
from typing import Any

from otel_evidence._dialects.payloads import as_text, decode
from otel_evidence._formats.exports.span_objects import as_hex_id, times_of
from otel_evidence._formats.fields import Json, label, member, objects
from otel_evidence._model import Span, TraceFormatError


def is_langsmith_run(value: Json) -> bool:
    return "run_type" in value and "start_time" in value


def read_langsmith_run(value: Json, above: Span | None = None) -> Iterator[Span]:
    """The run, and those that it holds as its children."""
    span_id = as_hex_id(value.get("id") or value.get("run_id"), 16)
    if span_id is None:
        raise TraceFormatError('the LangSmith run has no "id"')
    # The run's own "session_id" is its project.
    metadata = member(member(value, "extra"), "metadata") or member(value, "metadata", "custom_metadata")
    # The names under which LangSmith's SDK exports a run to OpenTelemetry.
    attributes = {
        "langsmith.span.kind": label(value, "run_type"),
        "gen_ai.prompt": as_text(value.get("inputs")),
        "gen_ai.completion": as_text(_returned(decode(value.get("outputs")))),
        **{f"langsmith.metadata.{key}": label(metadata, key) for key in metadata},
    }
    span = Span(
        as_hex_id(value.get("trace_id"), 32) or (above.trace_id if above else ""),
        span_id,
        as_hex_id(value.get("parent_run_id"), 16) or (above.span_id if above else None),
        label(value, "name") or "",
        *times_of(value),
        {key: item for key, item in attributes.items() if item is not None},
        error=label(value, "error") or ("" if value.get("status") == "error" else None),
        release=label(metadata, "revision_id"),
    )
    yield span
    for child in objects(value, "child_runs"):
        yield from read_langsmith_run(child, span)


def _returned(outputs: Any) -> Any:
    """LangSmith wraps what is not a dict, and leaves an empty one where outputs are hidden."""
    if isinstance(outputs, dict) and len(outputs) == 1 and not outputs.keys().isdisjoint(("output", "documents")):
        return next(iter(outputs.values()))
    return outputs or None
