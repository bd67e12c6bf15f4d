"""OTLP protobuf: a request's body, or a file of them. Importing protobuf is slow, so this is imported when needed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from otel_evidence._formats.limits import MAX_DOCUMENT_BYTES, TOO_LARGE, admit_protobuf
from otel_evidence._formats.otlp import STATUS_ERROR, Service, has_remote_parent, log_record, service_of
from otel_evidence._formats.records import Batch, Record
from otel_evidence._model import Span, SpanEvent, TraceFormatError

_NOT_OTLP = "not valid OTLP protobuf, or nested too deeply"
_BAD_IDS = "needs a trace id of 16 bytes and span ids of 8, not all zero"
_NO_TRACE, _NO_SPAN = "0" * 32, "0" * 16
_EVENT_NAME_FIELD = 12
# A message too short for a trace id and a span id holds nothing.
_ID_BYTES = 24
_MAX_EMPTY_MESSAGES = 10_000


def read_proto_traces(body: bytes, *, max_memory_bytes: int | None = None) -> Batch:
    admit_protobuf(body, max_memory_bytes)
    batch = Batch()
    for resource in _parse(trace_pb2.TracesData, body).resource_spans:
        service = service_of(_attributes(resource.resource.attributes))
        for group in resource.scope_spans[:]:
            scope = group.scope.name
            for message in group.spans[:]:
                if span := _span(message, service, scope):
                    batch.records.append(span)
                else:
                    batch.faults.append(f"span {len(batch.records) + len(batch.faults) + 1}: {_BAD_IDS}")
                    batch.damaged_traces.update(filter(None, [_id(message.trace_id, 16)]))
    return batch


def read_proto_logs(body: bytes, *, max_memory_bytes: int | None = None) -> Batch:
    admit_protobuf(body, max_memory_bytes)
    batch = Batch()
    resources = _parse(logs_pb2.LogsData, body).resource_logs
    messages = (message for resource in resources for group in resource.scope_logs for message in group.log_records)
    for number, message in enumerate(messages, 1):
        if len(message.trace_id) not in (0, 16) or len(message.span_id) not in (0, 8):
            batch.faults.append(f"log record {number}: {_BAD_IDS}")
            batch.damaged_traces.update(filter(None, [_id(message.trace_id, 16)]))
        elif record := log_record(
            _id(message.trace_id, 16),
            _id(message.span_id, 8),
            _event_name(message),
            message.time_unix_nano or message.observed_time_unix_nano,
            _attributes(message.attributes),
            _value(message.body),
        ):
            batch.records.append(record)
    return batch


def read_proto(body: bytes, *, max_memory_bytes: int | None = None) -> Batch:
    """Spans or log records. The two look alike from outside, but only spans open with their ids."""
    admit_protobuf(body, max_memory_bytes)
    spans = None
    with suppress(TraceFormatError):
        spans = read_proto_traces(body)
        if spans.records or not spans.faults:
            return spans
    with suppress(TraceFormatError):
        groups = (group for resource in _parse(logs_pb2.LogsData, body).resource_logs for group in resource.scope_logs)
        if any(r.time_unix_nano or r.observed_time_unix_nano for group in groups for r in group.log_records):
            return read_proto_logs(body)
    if spans is None:
        raise TraceFormatError(_NOT_OTLP)
    return spans


def read_proto_stream(read: Callable[[int], bytes], *, framed: bool) -> Iterator[Record]:
    """Requests one after another: bare, or each behind four bytes of length as the Collector writes them."""
    offset = empty = 0
    while header := read(4 if framed else 2):
        try:
            if framed:
                size = int.from_bytes(header)
            else:  # one resource at a time: its tag and its length, then itself, is a whole request
                while header[-1] > 0x7F and len(header) < 7 and (more := read(1)):
                    header += more
                if header[0] != 0x0A:
                    raise TraceFormatError(_NOT_OTLP)
                size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1:]))
            if size > MAX_DOCUMENT_BYTES:
                raise TraceFormatError(f"the protobuf message is {TOO_LARGE}")
            empty = empty + 1 if size < _ID_BYTES else 0
            if empty > _MAX_EMPTY_MESSAGES:
                raise TraceFormatError("too many empty protobuf messages")
            body = read(size)
            if len(body) < size or len(header) < (4 if framed else 2):
                raise TraceFormatError("the file is cut short in the middle of a protobuf message")
            batch = read_proto(body if framed else header + body)
            if batch.faults:
                raise TraceFormatError(batch.faults[0])
        except TraceFormatError as error:
            raise TraceFormatError(f"byte {offset}: {error}") from None
        yield from batch.records
        offset += len(header) + size


def _parse(message: Any, body: bytes) -> Any:
    try:
        return message.FromString(body)
    except (DecodeError, RecursionError, UnicodeDecodeError):
        raise TraceFormatError(_NOT_OTLP) from None


def _span(span: trace_pb2.Span, service: Service, scope: str) -> Span | None:
    """Each read of a field builds a Python object, so none is read twice, and no empty list is walked."""
    trace_id, span_id, parent_id = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
    if len(trace_id) != 32 or len(span_id) != 16 or len(parent_id) not in (0, 16):
        return None
    if trace_id == _NO_TRACE or span_id == _NO_SPAN:
        return None
    start_ns, end_ns, status = span.start_time_unix_nano, span.end_time_unix_nano, span.status
    read = Span(
        trace_id, span_id, None, span.name, start_ns or end_ns, end_ns or start_ns, _attributes(span.attributes)
    )
    read.service, read.release = service
    read.scope = scope
    dropped = span.dropped_attributes_count + span.dropped_events_count
    if parent_id and parent_id != _NO_SPAN:
        read.parent_id, read.remote_parent = parent_id, has_remote_parent(span.flags, span.kind)
    if status.code == STATUS_ERROR:
        read.error = status.message
    if events := span.events[:]:
        read.events = tuple([SpanEvent(e.name, e.time_unix_nano, _attributes(e.attributes)) for e in events])
        dropped += sum([event.dropped_attributes_count for event in events])
    read.dropped = dropped
    return read


def _id(raw: bytes, size: int) -> str | None:
    return raw.hex() if len(raw) == size and any(raw) else None


def _event_name(record: logs_pb2.LogRecord) -> str:
    if hasattr(record, "event_name"):
        return record.event_name
    # opentelemetry-proto before 1.30 lacks the field, but keeps its bytes.
    from google.protobuf.unknown_fields import UnknownFieldSet

    unknown: Any = UnknownFieldSet(record)
    found = [f.data for f in unknown if f.field_number == _EVENT_NAME_FIELD and isinstance(f.data, bytes)]
    return found[0].decode(errors="replace") if found else ""


def _attributes(pairs: Sequence[KeyValue]) -> dict[str, Any]:
    # A slice, since walking the container itself ends in an exception.
    return {pair.key: (value := pair.value).string_value or value.int_value or _value(value) for pair in pairs[:]}


def _value(value: AnyValue) -> Any:
    """The parser's own limit on nesting bounds this recursion."""
    form = value.WhichOneof("value")
    if form == "array_value":
        return [item.string_value or _value(item) for item in value.array_value.values[:]]
    if form == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    return getattr(value, form) if form else None
