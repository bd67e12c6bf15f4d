"""The span record that the processor, the file readers and the service all produce."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class SpanEvent:
    """A span event, or a log record tied to the span; a record's body is under the attribute `body`."""

    name: str
    time_ns: int
    attributes: Mapping[str, Any]


# Not frozen, which would make each of the many spans three times as dear to build. Treat it as a value.
@dataclass(slots=True)
class Span:
    """Ids are lower-case hex. Attribute values are whatever the sender wrote."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    attributes: Mapping[str, Any]
    events: tuple[SpanEvent, ...] = ()
    #: The status description when the status is ERROR, so possibly "", and otherwise None.
    error: str | None = None
    remote_parent: bool = False
    service: str | None = None
    #: The name of the instrumentation scope.
    scope: str = ""
    #: How many attributes and events the sender's limits dropped. None where the format does not say.
    dropped: int | None = 0
    #: The length at which the sender cuts attribute values, where we know it.
    max_attribute_chars: int | None = None
    #: The resource's `service.version`.
    release: str | None = None
