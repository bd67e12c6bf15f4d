"""OTLP JSON, and the near forms that protobuf's own JSON printer and Tempo write."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from otel_evidence._formats.fields import Json, hex_id, integer, member, objects, text
from otel_evidence._formats.json_stream import TOO_DEEP
from otel_evidence._formats.limits import admit_json
from otel_evidence._formats.otlp import (
    MAX_VALUE_DEPTH,
    STATUS_ERROR,
    Service,
    has_remote_parent,
    log_record,
    service_of,
)
from otel_evidence._formats.records import Batch, LogRecord
from otel_evidence._model import Span, SpanEvent, TraceFormatError

_ROOT_KEYS = frozenset({"resourceSpans", "resourceLogs", "resource_spans", "resource_logs", "batches"})

_ENUMS = {"STATUS_CODE_ERROR": STATUS_ERROR, "SPAN_KIND_SERVER": 2, "SPAN_KIND_CONSUMER": 5}
# The "_v" of "string_value", and nothing of "stringValue".
_LOWER_WORD = re.compile(r"_([a-z])")
# What a value of the wrong shape raises when it is used. Checking each one first would double the cost of reading.
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError, OverflowError)


def read_json_request(body: bytes, *, max_memory_bytes: int | None = None) -> Batch:
    """The body of an HTTP request or a Kafka message. Raises `TooLargeError` if it would take too much memory."""
    try:
        source = body.decode("utf-8-sig", "surrogatepass")
        admit_json(source, max_memory_bytes)
        request = json.loads(source or "{}")
    except TraceFormatError:
        raise
    except RecursionError:
        raise TraceFormatError(TOO_DEEP) from None
    except ValueError as error:
        raise TraceFormatError(f"not valid JSON: {error}") from None
    if not isinstance(request, dict):
        raise TraceFormatError('expected an object with "resourceSpans" or "resourceLogs"')
    return read_otlp_json(request)


def is_otlp(value: Json) -> bool:
    """Jaeger's /api/v3 has a request under "result", and the Collector's file exporter may write metrics too."""
    return "resourceMetrics" in value or not _ROOT_KEYS.isdisjoint(member(value, "result") or value)


def read_otlp_document(value: Json) -> list[Span | LogRecord]:
    """A file with a fault is refused whole."""
    batch = read_otlp_json(member(value, "result") or value)
    if batch.faults:
        raise TraceFormatError(batch.faults[0])
    return batch.records


def read_attributes(pairs: list[Any]) -> tuple[dict[str, Any], int]:
    """OTLP's list of keys and values, in either spelling, and how many could not be read."""
    return _attributes({"attributes": _camel_case(pairs)})


def read_otlp_json(request: Json) -> Batch:
    """The spans and log records of one export request."""
    if "resource_spans" in request or "resource_logs" in request:
        try:
            request = _camel_case(request)
        except RecursionError:
            raise TraceFormatError(TOO_DEEP) from None
    batch = Batch()
    for noun, items in (("span", _spans(request)), ("log record", _logs(request))):
        for number, (fields, read) in enumerate(items, 1):
            try:
                if record := read():
                    batch.records.append(record)
            except TraceFormatError as error:
                batch.faults.append(f"{noun} {number}: {error}")
                with suppress(TraceFormatError):
                    batch.damaged_traces.update(filter(None, [hex_id(fields, "traceId", 32)]))
    return batch


def _spans(request: Json) -> Iterator[tuple[Json, Callable[[], Span]]]:
    for resource in objects(request, "resourceSpans") or objects(request, "batches"):
        service = service_of(_attributes(_member(resource, "resource"))[0])
        for group in objects(resource, "scopeSpans") or objects(resource, "instrumentationLibrarySpans"):
            scope = text(_member(group, "scope") or _member(group, "instrumentationLibrary"), "name")
            for span in objects(group, "spans"):
                yield span, partial(_span, span, service, scope)


def _logs(request: Json) -> Iterator[tuple[Json, Callable[[], LogRecord | None]]]:
    for resource in objects(request, "resourceLogs"):
        for group in objects(resource, "scopeLogs"):
            for record in objects(group, "logRecords"):
                yield record, partial(_log, record)


def _span(span: Json, service: Service, scope: str) -> Span:
    trace_id, span_id = hex_id(span, "traceId", 32), hex_id(span, "spanId", 16)
    if trace_id is None or span_id is None:
        raise TraceFormatError(f'"{"spanId" if trace_id else "traceId"}" is missing or zero')
    parent_id = hex_id(span, "parentSpanId", 16)
    attributes, dropped = _attributes(span)
    events = []
    for event in objects(span, "events"):
        about, lost = _attributes(event)
        events.append(SpanEvent(text(event, "name"), integer(event, "timeUnixNano"), about))
        dropped += lost
    start_ns, end_ns = integer(span, "startTimeUnixNano"), integer(span, "endTimeUnixNano")
    status = _member(span, "status")
    return Span(
        trace_id,
        span_id,
        parent_id,
        text(span, "name"),
        start_ns or end_ns,
        end_ns or start_ns,
        attributes,
        tuple(events),
        error=text(status, "message") if _enum(status, "code") == STATUS_ERROR else None,
        remote_parent=parent_id is not None and has_remote_parent(integer(span, "flags"), _enum(span, "kind")),
        service=service.name,
        release=service.release,
        scope=scope,
        dropped=dropped + integer(span, "droppedEventsCount"),
    )


def _log(record: Json) -> LogRecord | None:
    try:
        body = _value(record.get("body") or {}, 0)
    except _MALFORMED:
        raise TraceFormatError('"body" is malformed or nested too deeply') from None
    return log_record(
        hex_id(record, "traceId", 32),
        hex_id(record, "spanId", 16),
        text(record, "eventName"),
        integer(record, "timeUnixNano") or integer(record, "observedTimeUnixNano"),
        _attributes(record)[0],
        body,
    )


def _attributes(owner: Json) -> tuple[dict[str, Any], int]:
    """The attributes, and how many were lost. A malformed one counts as dropped and costs nothing else."""
    pairs = owner.get("attributes") or []
    if not isinstance(pairs, list):
        raise TraceFormatError('"attributes" must be a list of objects')
    attributes = {}
    dropped = integer(owner, "droppedAttributesCount")
    for pair in pairs:
        try:
            value = pair.get("value") or {}
            string = value.get("stringValue")
            attributes[str.__str__(pair["key"])] = string if type(string) is str else _value(value, 0)
        except _MALFORMED:
            dropped += 1
    return attributes, dropped


def _value(value: Json, depth: int) -> Any:
    if depth > MAX_VALUE_DEPTH:
        raise ValueError
    for form, held in value.items():
        if held is None:
            continue
        if (form == "stringValue" and isinstance(held, str)) or (form == "boolValue" and isinstance(held, bool)):
            return held
        if form == "intValue":
            return int(held)
        if form == "doubleValue":
            return float(held)
        if form == "arrayValue":
            return [_value(item, depth + 1) for item in held.get("values") or ()]
        if form == "kvlistValue":
            pairs = held.get("values") or ()
            return {str.__str__(pair.get("key", "")): _value(pair.get("value") or {}, depth + 1) for pair in pairs}
        if form == "bytesValue":
            return base64.b64decode(held)
    if any(held is not None for held in value.values()):
        raise ValueError
    return None


def _member(owner: Json, key: str) -> Json:
    member = owner.get(key) or {}
    if not isinstance(member, dict):
        raise TraceFormatError(f'"{key}" must be an object')
    return member


def _enum(owner: Json, key: str) -> int:
    value = owner.get(key)
    return _ENUMS.get(value, 0) if isinstance(value, str) and not value.isdecimal() else integer(owner, key)


def _camel_case(value: Any) -> Any:
    """Users' own keys are safe from this: OTLP holds them as values."""
    if isinstance(value, list):
        return [_camel_case(item) for item in value]
    if isinstance(value, Mapping):
        return {_LOWER_WORD.sub(lambda word: word[1].upper(), key): _camel_case(item) for key, item in value.items()}
    return value
