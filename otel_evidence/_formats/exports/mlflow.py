"""MLflow's traces, from `Trace.to_json()`. Its spans on their own are plain span objects."""

from dataclasses import replace

from otel_evidence._formats.exports.span_objects import read_span_object
from otel_evidence._formats.fields import Json, label, member, objects
from otel_evidence._model import Span, names


def is_mlflow_trace(value: Json) -> bool:
    return "info" in value and "spans" in member(value, "data")


def read_mlflow_trace(value: Json) -> list[Span]:
    spans = [read_span_object(one) for one in objects(member(value, "data"), "spans")]
    metadata = member(member(value, "info"), "trace_metadata", "request_metadata")
    if session := label(metadata, "mlflow.trace.session"):
        return [replace(span, attributes={**span.attributes, names.SESSION: session}) for span in spans]
    return spans
