"""MLflow's traces, from `Trace.to_json()` or the rows of `search_traces()`."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from otel_evidence._formats.exports.span_objects import read_span_object
from otel_evidence._formats.exports.steps import step_attributes
from otel_evidence._formats.fields import Json, label, member, objects
from otel_evidence._model import Span

_TYPE = "mlflow.spanType"
_KINDS = {"CHAT_MODEL": "LLM", "WORKFLOW": "CHAIN", "MEMORY": "RETRIEVER"}


def is_mlflow_trace(value: Json) -> bool:
    return "info" in value and "spans" in member(value, "data")


def is_mlflow_span(value: Json) -> bool:
    attributes = member(value, "attributes")
    return _TYPE in attributes or "mlflow.traceRequestId" in attributes


def read_mlflow_trace(value: Json) -> list[Span]:
    session = label(member(member(value, "info"), "trace_metadata", "request_metadata"), "mlflow.trace.session")
    return [span for one in objects(member(value, "data"), "spans") for span in read_mlflow_span(one, session)]


def read_mlflow_span(value: Json, session: str | None = None) -> list[Span]:
    span = read_span_object(value)
    held = {key: _load(item) for key, item in span.attributes.items()}
    kind = label(held, _TYPE) or "UNKNOWN"
    if kind == "UNKNOWN" and span.parent_id is None:
        kind = "CHAIN"  # a function under a bare @mlflow.trace
    attributes = step_attributes(
        _KINDS.get(kind, kind),
        span.name,
        held.get("mlflow.spanInputs"),
        held.get("mlflow.spanOutputs"),
        session=label(held, "session.id") or session,
        model=label(held, "mlflow.llm.model", "model"),
    )
    # Spans that other instrumentations made keep their own convention.
    return [replace(span, attributes=held if kind == "UNKNOWN" else attributes)]


def _load(value: Any) -> Any:
    """MLflow writes every attribute as JSON."""
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value
