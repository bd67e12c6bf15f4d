"""Tells the format of one JSON value from its keys."""

from collections.abc import Iterable, Mapping
from typing import Any

from otel_evidence._formats.events import read_event
from otel_evidence._formats.jaeger import read_jaeger
from otel_evidence._formats.otlp_json import ROOT_KEYS, read_otlp_json
from otel_evidence._formats.records import Record
from otel_evidence._model import TraceFormatError


def read_document(value: Any, number: int) -> Iterable[Record]:
    """The records in the `number`th value of a file or list."""
    if not isinstance(value, Mapping):
        raise TraceFormatError(f"event {number} must be an object, not {type(value).__name__}")
    if "traceId" in value and "spanId" in value and "run_id" not in value:
        raise TraceFormatError(f'item {number} is a bare span; OTLP JSON keeps its spans under "resourceSpans"')
    if isinstance(value.get("context"), Mapping) and "span_id" in value["context"] and "run_id" not in value:
        raise TraceFormatError(f"item {number} is ConsoleSpanExporter's output, which is not read; export OTLP")
    if "kind" in value:
        return [read_event(value, number)]
    if isinstance(result := value.get("result"), Mapping) and not ROOT_KEYS.isdisjoint(result):
        value = result  # Jaeger's /api/v3
    if not ROOT_KEYS.isdisjoint(value):
        batch = read_otlp_json(value)
        if batch.faults:
            raise TraceFormatError(batch.faults[0])
        return batch.records
    if "resourceMetrics" in value:  # the Collector's file exporter can write every signal to one file
        return []
    if "spans" in value or ("data" in value and "run_id" not in value):
        return read_jaeger(value)
    if isinstance(events := value.get("events"), list):
        shared = {"run_id": value["run_id"]} if "run_id" in value else {}
        return [_read_listed(event, shared, place) for place, event in enumerate(events, 1)]
    return [read_event(value, number)]


def _read_listed(event: Any, shared: dict[str, Any], number: int) -> Record:
    if not isinstance(event, Mapping):
        raise TraceFormatError(f"event {number} must be an object")
    return read_event({**shared, **event}, number)
