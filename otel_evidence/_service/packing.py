"""Spans and log records as the redacted bytes that wait on disk."""

import io
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any, NamedTuple, NoReturn

from otel_evidence._dialects import sessions_in, without_unread
from otel_evidence._dialects.payloads import strings_in
from otel_evidence._formats import LogRecord
from otel_evidence._model import Span, SpanEvent
from otel_evidence._redaction import Privacy, Secrets, SessionSecrets, is_harmless, redact_attributes, redact_text

# A row holds these by position, so a later release may add fields only at the end.
_SPAN_FIELDS = [field.name for field in fields(Span) if field.name != "events"]
_values_of = attrgetter(*_SPAN_FIELDS)
_event_values_of = attrgetter("name", "time_ns", "attributes")


class Row(NamedTuple):
    note: int
    records: list[Span | LogRecord]
    #: Whether they held a credential that only its name gave away.
    hides_credential: bool


class Packer:
    """Remembers the secrets of each trace and session, which later spans may repeat without naming them."""

    def __init__(self, privacy: Privacy) -> None:
        # The store holds the whole text whatever `content` says, and a run cannot be checked without it.
        self._privacy = replace(privacy, content="full")
        self._secrets: dict[str, Secrets] = {}
        self._sessions = SessionSecrets()

    def pack(self, records: Iterable[Span | LogRecord], note: int) -> Iterator[tuple[str, bytes]]:
        """The records of each trace with the `note`, as a pickle of plain values: JSON takes four times as long."""
        traces = defaultdict(list)
        for record in records:
            traces[record.trace_id].append(without_unread(record) if isinstance(record, Span) else record)
        for trace_id, of_one in traces.items():
            plain = [*map(_plain, self._redact(trace_id, of_one))]
            yield trace_id, pickle.dumps((note, plain, _holds_credential(of_one, self._secrets.get(trace_id))), 5)

    def without_text(self, record: Span | LogRecord) -> Span | LogRecord:
        if isinstance(record, Span) and record.error:
            record = replace(record, error="failed")
        return _redacted(record, replace(self._privacy, content="none"), Secrets())

    def credentials(self, trace_id: str) -> set[bytes]:
        """Those that are known in the trace, as a row would hold them."""
        secrets = self._secrets.get(trace_id)
        return {form.encode("utf-8", "surrogatepass") for form, _ in secrets.credentials()} if secrets else set()

    def forget(self, trace_id: str) -> None:
        self._secrets.pop(trace_id, None)

    def _redact(self, trace_id: str, records: list[Span | LogRecord]) -> list[Span | LogRecord]:
        privacy, secrets = self._privacy, self._secrets.get(trace_id) or Secrets()
        if not privacy.redacts:
            return records
        # A later span may name a secret that an earlier one only repeats, so those are read a second time.
        redacted = [one if _is_harmless(one, privacy) else _redacted(one, privacy, secrets) for one in records]
        if secrets or self._sessions:
            for session in sessions_in(*(one.attributes for one in records if isinstance(one, Span))):
                self._sessions.share(session, secrets)
        if not secrets:
            return redacted
        self._secrets[trace_id] = secrets
        return [_redacted(one, privacy, secrets) for one in records]


def unpack(packed: bytes) -> Row:
    """Raises `ValueError` if the bytes are damaged."""
    try:
        note, records, *hides = _PlainUnpickler(io.BytesIO(packed)).load()
        return Row(int(note), [*map(_record, records)], any(hides))
    except Exception as error:  # pickle may raise anything
        raise ValueError(error) from None


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError("a row may hold only plain values")


def _plain(record: Span | LogRecord) -> tuple[Any, ...]:
    if isinstance(record, LogRecord):
        return record.trace_id, record.span_id, _event_values_of(record.event)
    return _values_of(record), [*map(_event_values_of, record.events)]


def _record(plain: tuple[Any, ...]) -> Span | LogRecord:
    if len(plain) == 3:
        return LogRecord(plain[0], plain[1], SpanEvent(*plain[2]))
    values, events = plain
    return Span(**dict(zip(_SPAN_FIELDS, values, strict=False)), events=tuple(SpanEvent(*event) for event in events))


def _holds_credential(records: list[Span | LogRecord], secrets: Secrets | None) -> bool:
    """Personal data, which has a hint, is known again by its form."""
    if secrets is None:
        return False
    texts = strings_in([*map(_plain, records)])
    return any(not repeat.hint for text in texts for repeat in secrets.repeats(text))


def _is_harmless(record: Span | LogRecord, privacy: Privacy) -> bool:
    if isinstance(record, LogRecord):
        return is_harmless(record.event.name, record.event.attributes, privacy)
    name = f"{record.name}\n{record.error}" if record.error else record.name
    return is_harmless(name, record.attributes, privacy) and (
        not record.events or all(is_harmless(event.name, event.attributes, privacy) for event in record.events)
    )


def _redacted(record: Span | LogRecord, privacy: Privacy, secrets: Secrets) -> Span | LogRecord:
    def event(one: SpanEvent) -> SpanEvent:
        attributes = redact_attributes(one.attributes, privacy, secrets)
        return SpanEvent(redact_text(one.name, privacy, secrets), one.time_ns, attributes)

    if isinstance(record, LogRecord):
        return replace(record, event=event(record.event))
    return replace(
        record,
        attributes=redact_attributes(record.attributes, privacy, secrets),
        events=tuple(map(event, record.events)),
        name=redact_text(record.name, privacy, secrets),
        error=record.error and redact_text(record.error, privacy, secrets),
    )
