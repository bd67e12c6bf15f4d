"""The JSON that Jaeger's UI downloads and its /api/traces returns."""

import json
from contextlib import suppress
from typing import Any

from otel_evidence._formats.fields import Json, hex_id, integer, objects, text
from otel_evidence._formats.otlp import service_of
from otel_evidence._model import Span, SpanEvent, TraceFormatError, names

_DROPPED = ("otel.dropped_attributes_count", "otel.dropped_events_count")
# Jaeger has no list values and stores them as JSON text. These are the lists that are read as lists.
_LISTS = (names.SOURCE, names.CALL_ID, "source", "call_id", "gen_ai.response.finish_reasons")


def is_jaeger(value: Json) -> bool:
    """A download, one trace out of it, or Jaeger's error in place of one."""
    listed = value.get("data") or [value]
    spans = listed[0].get("spans") if isinstance(listed, list) and isinstance(listed[0], dict) else None
    if isinstance(spans, list) and spans and isinstance(spans[0], dict):
        return not spans[0].keys().isdisjoint(("traceID", "spanID", "operationName"))
    return "data" in value and not value["data"] and bool(value.get("errors"))


def read_jaeger(document: Json) -> list[Span]:
    """The spans of a download, or of one trace taken out of its "data"."""
    if not document.get("data") and (errors := objects(document, "errors")):
        raise TraceFormatError(f"Jaeger sent an error in place of a trace: {text(errors[0], 'msg')[:200]!r}")
    spans: list[Span] = []
    for trace in [document] if "spans" in document else objects(document, "data"):
        if "spans" not in trace:
            raise TraceFormatError('an item of "data" has no "spans", so this is not Jaeger JSON')
        processes = trace.get("processes")
        for span in objects(trace, "spans"):
            try:
                spans.append(_span(span, processes if isinstance(processes, dict) else {}))
            except TraceFormatError as error:
                raise TraceFormatError(f"span {len(spans) + 1}: {error}") from None
    return spans


def _span(span: Json, processes: Json) -> Span:
    trace_id, span_id = hex_id(span, "traceID", 32, pad=True), hex_id(span, "spanID", 16, pad=True)
    if trace_id is None or span_id is None:
        raise TraceFormatError(f'"{"spanID" if trace_id else "traceID"}" is missing or zero')
    parent_id = hex_id(span, "parentSpanID", 16, pad=True)
    for reference in objects(span, "references"):
        if reference.get("refType") == "CHILD_OF" and hex_id(reference, "traceID", 32, pad=True) in (trace_id, None):
            parent_id = parent_id or hex_id(reference, "spanID", 16, pad=True)

    tags = _tags(span, "tags")
    failed = tags.pop("otel.status_code", None) == "ERROR" or tags.get("error") in (True, "true")
    if tags.get("error") in (True, "true"):
        del tags["error"]
    description = str(tags.pop("otel.status_description", ""))
    kind = tags.pop("span.kind", None)
    scope = str(tags.pop("otel.scope.name", None) or tags.pop("otel.library.name", ""))
    process = span.get("process") or processes.get(text(span, "processID"))
    if span.get("startTime") is None:
        raise TraceFormatError('"startTime" is missing')
    process = process if isinstance(process, dict) else {}
    start_us = integer(span, "startTime")
    return Span(
        trace_id,
        span_id,
        parent_id,
        text(span, "operationName"),
        start_us * 1000,
        (start_us + integer(span, "duration")) * 1000,
        tags,
        tuple(_event(log) for log in objects(span, "logs")),
        error=description if failed else None,
        remote_parent=parent_id is not None and kind in ("server", "consumer"),
        service=text(process, "serviceName") or None,
        release=service_of(_tags(process, "tags")).release,
        scope=scope,
        dropped=sum(integer(tags, key) for key in _DROPPED) or None,  # Jaeger's own JSON has no counts
    )


def _event(log: Json) -> SpanEvent:
    fields = _tags(log, "fields")
    return SpanEvent(str(fields.pop("event", "")), integer(log, "timestamp") * 1000, fields)


def _tags(owner: Json, key: str) -> dict[str, Any]:
    tags = {text(tag, "key"): tag.get("value") for tag in objects(owner, key)}
    if (nested := next((name for name, value in tags.items() if _is_nested(value)), None)) is not None:
        raise TraceFormatError(f"the tag {nested[:80]!r} must be text, a number, a boolean or a list of them")
    for name in _LISTS:
        if isinstance(value := tags.get(name), str) and value.startswith("["):
            with suppress(ValueError, RecursionError):
                tags[name] = value if _is_nested(items := json.loads(value)) else items
    return tags


def _is_nested(value: object) -> bool:
    return any(isinstance(item, list | dict) for item in (value if isinstance(value, list) else [value]))
