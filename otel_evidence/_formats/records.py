"""What the readers return, whatever the format."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from operator import length_hint
from sys import getsizeof
from typing import Any

from otel_evidence._model import Event, Span, SpanEvent


@dataclass(slots=True)
class LogRecord:
    trace_id: str
    span_id: str
    event: SpanEvent


@dataclass(slots=True)
class ListedEvent:
    run_id: str
    event: Event
    #: Fields of its run, such as ("agent", "support").
    about: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Chat:
    """What a log says of a conversation. Its id is local to the file."""

    chat_id: str
    session: str | None = None
    model: str | None = None
    agent: str | None = None
    release: str | None = None
    #: The messages are one request and its response, so the earlier replies have records of their own.
    is_one_request: bool = False


@dataclass(slots=True)
class Message:
    chat: Chat
    #: The message as its provider has it, for the dialects' reader.
    value: Any
    time_ns: int | None = None


_FLAT = frozenset({str, int, float, bool})

Record = Span | LogRecord | ListedEvent | Message


@dataclass(slots=True)
class Batch:
    """One OTLP request. A file with a fault is refused whole, while the service keeps the rest of a request."""

    records: list[Span | LogRecord] = field(default_factory=list)
    #: One phrase for each span or log record that could not be read.
    faults: list[str] = field(default_factory=list)
    #: The traces of those, where their ids could be read.
    damaged_traces: set[str] = field(default_factory=set)


def join_logs(records: Iterable[Record]) -> list[Span]:
    """The spans of one trace, each with its log records as events. A record that was sent twice counts once."""
    spans = []
    logged: dict[str, dict[tuple[int, str, str], SpanEvent]] = defaultdict(dict)
    for record in records:
        if isinstance(record, Span):
            spans.append(record)
        elif isinstance(record, LogRecord):
            event = record.event
            logged[record.span_id][event.time_ns, event.name, repr(event.attributes)] = event
    events = {span_id: sorted(seen.values(), key=lambda event: event.time_ns) for span_id, seen in logged.items()}
    return [replace(s, events=(*s.events, *events[s.span_id])) if s.span_id in events else s for s in spans]


def size_of(record: Record) -> int:
    """Roughly the bytes of memory that a record holds."""
    if isinstance(record, ListedEvent):
        event = record.event
        return 500 + getsizeof(event.text) + getsizeof(event.arguments) + getsizeof(event.error)
    if isinstance(record, Message):
        return 200 + _size_of_value(record.value)
    if isinstance(record, LogRecord):
        return 400 + _size_of_value(record.event.attributes)
    size = 600 + len(record.name) + len(record.error or "")
    for seen in record.events:
        size += 200 + len(seen.name) + _size_of_value(seen.attributes)
    return size + _size_of_value(record.attributes)


def _size_of_value(value: Any) -> int:
    size = getsizeof(value)
    if isinstance(value, dict):
        size += 50 * len(value) + sum(map(length_hint, value))
        value = value.values()
    elif not isinstance(value, list):
        return size
    return size + sum([item.__sizeof__() if type(item) in _FLAT else _size_of_value(item) for item in value])
