"""What OTLP means, whether it came as JSON or as protobuf."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from otel_evidence._formats.records import LogRecord
from otel_evidence._model import SpanEvent

STATUS_ERROR = 2
#: Lists and maps inside one attribute. Protobuf's own limit is lower for maps, and about this for lists.
MAX_VALUE_DEPTH = 50

_KNOWS_REMOTE, _IS_REMOTE = 0x100, 0x200
_SERVER, _CONSUMER = 2, 5


class Service(NamedTuple):
    name: str | None
    release: str | None


def has_remote_parent(flags: int, kind: int) -> bool:
    """Older senders set no flags, and then the span's kind is the best sign."""
    return bool(flags & _IS_REMOTE) if flags & _KNOWS_REMOTE else kind in (_SERVER, _CONSUMER)


def service_of(resource: Mapping[str, Any]) -> Service:
    name, release = resource.get("service.name"), resource.get("service.version")
    return Service(
        name if isinstance(name, str) else None, str(release) if type(release) in (str, int, float) else None
    )


def log_record(
    trace_id: str | None, span_id: str | None, name: str, time_ns: int, attributes: dict[str, Any], body: Any
) -> LogRecord | None:
    """None for an ordinary log line: only a named event that is tied to a span can hold a run's content."""
    event_name = name or attributes.get("event.name")
    if not (trace_id and span_id and event_name and isinstance(event_name, str)):
        return None
    if body is not None:
        attributes["body"] = body
    return LogRecord(trace_id, span_id, SpanEvent(event_name, time_ns, attributes))
