"""One span as one object: what the SDKs' consoles print, what JavaScript holds, and rows of a table of spans."""

import hashlib
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from otel_evidence._dialects.payloads import decode, first
from otel_evidence._formats.fields import Json, label, member, objects
from otel_evidence._formats.otlp import STATUS_ERROR, service_of
from otel_evidence._formats.otlp_json import read_attributes
from otel_evidence._formats.times import parse_time_ns
from otel_evidence._model import Span, SpanEvent, TraceFormatError

# The names under which producers keep each field.
_CONTEXT = ("context", "spanContext", "_spanContext", "span_context")
_TRACE_ID = ("trace_id", "traceId", "context.trace_id")
_SPAN_ID = ("span_id", "spanId", "context.span_id")
_PARENT = ("parent", "parentSpanContext")
_PARENT_ID = ("parent_span_id", "parentSpanId", "parent_id", "parentId")
_START = ("start_time", "startTime", "start_time_unix_nano", "startTimeUnixNano", "timestamp", "start_timestamp")
_END = ("end_time", "endTime", "end_time_unix_nano", "endTimeUnixNano", "end_timestamp")
_EVENT_TIME = ("timestamp", "time", "time_unix_nano", "timeUnixNano", "Timestamp")
_ATTRIBUTES = ("attributes", "span_attributes", "Attributes", "tags")
_DROPPED = ("droppedAttributesCount", "dropped_attributes_count", "_droppedAttributesCount")
_DROPPED_EVENTS = ("droppedEventsCount", "dropped_events_count", "_droppedEventsCount")
# "PT1M2.5S", but not "P1D".
_ISO_DURATION = re.compile(r"PT(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9}(?:\.\d{1,20})?)S)?")
# "0x00f0", "tr-00f0" or the digits of a UUID, but not "run-1".
_HEX_ID = re.compile(r"(?:0x|tr-)?([0-9a-f]{1,32})")


def is_span_object(value: Json) -> bool:
    is_timed = first(value, _START) is not None
    return (is_timed or "name" in value) and _span_id(value) is not None and not _is_something_said(value)


def read_span_objects(value: Json) -> Iterator[Span]:
    """The span, and those that it holds as its children."""
    yield read_span_object(value)
    for child in objects(value, "child_spans"):
        yield from read_span_objects(child)


def read_span_object(value: Json) -> Span:
    span_id = as_hex_id(_span_id(value), 16)
    if span_id is None:
        raise TraceFormatError("the span's id is missing or zero")
    parent = member(value, *_PARENT)
    attributes, dropped = _attributes(value)
    counts = [count for keys in (_DROPPED, _DROPPED_EVENTS) if type(count := first(value, keys)) is int]
    start_ns, end_ns = times_of(value)
    resource = member(value, "resource")
    service = service_of(_attributes(resource)[0] or member(value, "resource_attributes") or resource)
    events = objects(value, "span_events" if "span_events" in value else "events")
    return Span(
        as_hex_id(first(member(value, *_CONTEXT), _TRACE_ID) or first(value, _TRACE_ID), 32) or "",
        span_id,
        as_hex_id(first(value, _PARENT_ID) or first(parent, _SPAN_ID), 16),
        label(value, "name", "span_name") or "",
        start_ns,
        end_ns,
        attributes,
        tuple(_event(event, start_ns) for event in events),
        error=_error(value),
        remote_parent=first(parent, ("is_remote", "isRemote")) is True or _serves_a_caller(value),
        service=service.name or label(value, "service_name"),
        release=service.release,
        scope=label(member(value, "instrumentationScope", "instrumentationLibrary", "scope"), "name") or "",
        dropped=dropped + sum(map(abs, counts)) if dropped or counts else None,
    )


def as_hex_id(value: object, digits: int) -> str | None:
    """An id as OpenTelemetry has it. One that is none, such as a UUID for a span, gives its hash."""
    if value is None or value != value or value == "":  # pandas writes NaN for none
        return None
    text = f"{value:x}" if type(value) is int else str(value).strip()
    if text.endswith("="):
        with suppress(ValueError):
            text = b64decode(text, validate=True).hex()
    text = text.lower()
    found = _HEX_ID.fullmatch(text.replace("-", "") if len(text) == 36 else text)
    if found and len(found[1]) <= digits:
        return found[1].zfill(digits) if found[1].strip("0") else None
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=digits // 2).hexdigest()


def times_of(value: Json) -> tuple[int, int]:
    """When a span started and ended. One that has not ended is an instant."""
    start, end = first(value, _START), first(value, _END)
    start_ns, end_ns = parse_time_ns(start), parse_time_ns(end)
    if start_ns is None or (end and end_ns is None):
        which = "start" if start_ns is None else "end"
        raise TraceFormatError(f"the span's {which} time must be ISO 8601 or a number since the epoch")
    return start_ns, max(start_ns, start_ns + _duration_ns(value.get("duration")) if end_ns is None else end_ns)


def _span_id(value: Json) -> Any:
    own = first(member(value, *_CONTEXT), _SPAN_ID) or first(value, _SPAN_ID)
    return own or (value.get("id") if "traceId" in value and "duration" in value else None)  # Node's console, Zipkin


def _is_something_said(value: Json) -> bool:
    """A chat message or a log line may name the span that it was written in."""
    return first(value, _ATTRIBUTES) is None and first(value, _END) is None and "duration" not in value


def _duration_ns(duration: object) -> int:
    if isinstance(duration, str) and (found := _ISO_DURATION.fullmatch(duration)):
        hours, minutes, seconds = (float(part or 0) for part in found.groups())
        return round((hours * 3600 + minutes * 60 + seconds) * 1e9)
    return round(duration * 1000) if isinstance(duration, int | float) and 0 < duration < 2**53 else 0  # microseconds


def _attributes(owner: Json) -> tuple[dict[str, Any], int]:
    held = decode(first(owner, _ATTRIBUTES))
    if isinstance(held, list) and all(isinstance(pair, dict) for pair in held):
        return read_attributes(held)
    if held is not None and not isinstance(held, Mapping):
        raise TraceFormatError('"attributes" must be an object')
    return {str(key): item for key, item in (held or {}).items() if item is not None}, 0


def _event(event: Json, start_ns: int) -> SpanEvent:
    time_ns = parse_time_ns(first(event, _EVENT_TIME))
    return SpanEvent(label(event, "name", "Name") or "", time_ns or start_ns, _attributes(event)[0])


def _error(value: Json) -> str | None:
    status = member(value, "status")
    code = first(status, ("code", "status_code")) if status else first(value, ("status_code", "status"))
    if code != STATUS_ERROR and not (isinstance(code, str) and code.upper().endswith("ERROR")):
        return None
    return label(status, "message", "description") or label(value, "status_message") or ""


def _serves_a_caller(value: Json) -> bool:
    kind = value.get("kind")
    return isinstance(kind, str) and kind.upper().endswith(("SERVER", "CONSUMER")) and bool(first(value, _PARENT_ID))
