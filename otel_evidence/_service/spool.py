"""The spans that wait for their verdict, redacted, in an SQLite file beside the store."""

import glob
import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from otel_evidence._formats import LogRecord
from otel_evidence._health import count_loss, log
from otel_evidence._model import Span, SpanEvent
from otel_evidence._redaction import Privacy, Secrets, is_harmless, redact_attributes, redact_text
from otel_evidence._service.traces import Past

_FORMAT = 1
# An exclusive lock keeps a second worker out. NORMAL loses nothing to a killed process.
_SETUP = f"""
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS held (id INTEGER PRIMARY KEY AUTOINCREMENT, trace_id TEXT, records TEXT, past TEXT);
    CREATE INDEX IF NOT EXISTS held_by_trace ON held (trace_id);
    CREATE TABLE IF NOT EXISTS progress (written_ns INTEGER PRIMARY KEY, blind_until_ns INTEGER, released TEXT);
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class SpoolError(ValueError):
    """The file cannot be used. The message names it and the cause."""


@dataclass(frozen=True, slots=True)
class Changes:
    """What was judged or released among the rows up to `last_row`: each trace's past, and whether it is still held."""

    last_row: int = 0
    traces: Mapping[str, tuple[Past | None, bool]] = field(default_factory=dict)


class Spool:
    """For one thread at a time. Workers that share a store each take a file, by preference that of their own port."""

    def __init__(self, store: Path, port: int, privacy: Privacy, *, is_new_store: bool) -> None:
        # The store holds the whole text whatever `content` says, and a run cannot be checked without it.
        self._privacy = privacy if privacy.content == "full" else replace(privacy, content="full")
        self._secrets: dict[str, Secrets] = {}
        #: Whether spans that an earlier process took are not here.
        self.has_lost_spans = False
        own = store.with_name(f"{store.name}.spool-{port}")
        others = sorted(store.parent.glob(f"{glob.escape(store.name)}.spool-*[0-9]"))
        new = (own.with_name(f"{own.name}-{number}") for number in count(2))
        for self.path in chain([own] if own in others else [], others, [own], new):
            with self._errors():
                if database := self._open():
                    self._database = database
                    break
        with self._errors():
            [(self.last_row,)] = self._database.execute("SELECT coalesce(max(id), 0) FROM held")
            newest = "SELECT written_ns, blind_until_ns FROM progress ORDER BY written_ns DESC"
            alive_ns, blind_until_ns = self._database.execute(newest).fetchone() or (0, 0)
        #: When the last process was last seen alive, or 0, and until when it had missed spans.
        self.alive_ns: int = alive_ns
        self.blind_until_ns: int = blind_until_ns
        self.has_lost_spans |= not (self.alive_ns or is_new_store)

    def add(self, records: Iterable[Span | LogRecord]) -> None:
        """When this returns, the records survive the death of the process."""
        traces = defaultdict(list)
        for record in records:
            traces[record.trace_id].append(record)
        rows = [(trace_id, _dump(self._redact(trace_id, of_one))) for trace_id, of_one in traces.items()]
        with self._errors(), self._database as database:
            database.executemany("INSERT INTO held (trace_id, records) VALUES (?, ?)", rows)
            [(self.last_row,)] = database.execute("SELECT coalesce(max(id), 0) FROM held")

    def save(self, changes: Changes, *, now_ns: int, blind_until_ns: int, remember_s: float) -> None:
        """Drops the spans that are no longer needed, and keeps what stops their runs from being judged again."""
        released = {trace_id: past for trace_id, (past, held) in changes.traces.items() if not held}
        for trace_id in released:
            self._secrets.pop(trace_id, None)
        with self._errors(), self._database as database:
            delete = "DELETE FROM held WHERE trace_id = ? AND (id <= ? OR past IS NOT NULL)"
            database.executemany(delete, [(trace_id, changes.last_row) for trace_id in released])
            for trace_id, (past, held) in changes.traces.items():
                if held and past:
                    self._save_held(trace_id, past)
            database.execute("DELETE FROM progress WHERE written_ns < ?", (now_ns - int(remember_s * 1e9),))
            pasts = _dump({trace_id: past for trace_id, past in released.items() if past})
            database.execute("REPLACE INTO progress VALUES (?, ?, ?)", (now_ns, blind_until_ns, pasts))

    def pasts(self) -> Iterator[tuple[str, Past]]:
        """Oldest first."""
        with self._reading():
            for (released,) in self._database.execute("SELECT released FROM progress ORDER BY written_ns"):
                yield from ((trace_id, Past(**past)) for trace_id, past in json.loads(released).items())
            for trace_id, past in self._database.execute("SELECT trace_id, past FROM held WHERE past IS NOT NULL"):
                yield trace_id, Past(**json.loads(past))

    def records(self) -> Iterator[list[Span | LogRecord]]:
        """In the order in which they came."""
        with self._reading():
            for (records,) in self._database.execute("SELECT records FROM held WHERE past IS NULL ORDER BY id"):
                with self._reading():
                    yield list(map(_record, json.loads(records)))

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._database.executescript("PRAGMA incremental_vacuum")
        self._database.close()

    def _open(self) -> sqlite3.Connection | None:
        """None if another worker has the file."""
        with suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        database = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        try:
            if database.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise sqlite3.OperationalError("it was written by a newer release; upgrade otel-evidence")
            database.executescript(_SETUP)
            if database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
                return database
        except sqlite3.Error as error:
            database.close()
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                return None
            if code not in _DAMAGED:
                raise
        database.close()
        self._lose(f"it is kept as {self.path.replace(f'{self.path}.damaged').name}")
        return self._open()

    def _save_held(self, trace_id: str, past: Past) -> None:
        database = self._database
        database.execute("DELETE FROM held WHERE trace_id = ? AND past IS NOT NULL", (trace_id,))
        if released := set(past.released.split()):  # a trace that never goes quiet lets go of its runs one by one
            for row, records in database.execute(
                "SELECT id, records FROM held WHERE trace_id = ?", (trace_id,)
            ).fetchall():
                with self._reading():
                    if all(record["span_id"] in released for record in json.loads(records)):
                        database.execute("DELETE FROM held WHERE id = ?", (row,))
        database.execute("INSERT INTO held (trace_id, past) VALUES (?, ?)", (trace_id, _dump(past)))

    def _redact(self, trace_id: str, records: list[Span | LogRecord]) -> list[Span | LogRecord]:
        privacy, secrets = self._privacy, self._secrets.get(trace_id) or Secrets()
        if not privacy.redacts:
            return records
        # A later span may name a secret that an earlier one only repeats, so those are read a second time.
        redacted = [one if _is_harmless(one, privacy) else _redacted(one, privacy, secrets) for one in records]
        if not secrets:
            return redacted
        self._secrets[trace_id] = secrets
        return [_redacted(one, privacy, secrets) for one in records]

    def _lose(self, what_now: str) -> None:
        self.has_lost_spans = True
        count_loss("store_spool_damaged")
        log.warning("%s is damaged, so spans that were waiting are lost; %s", self.path, what_now)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError, TypeError, LookupError, AttributeError):
            self._lose("the rest is read")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise SpoolError(f"{self.path}: {error}") from None


def _is_harmless(record: Span | LogRecord, privacy: Privacy) -> bool:
    if isinstance(record, LogRecord):
        return is_harmless(record.event.name, record.event.attributes, privacy)
    return is_harmless(f"{record.name}\n{record.error or ''}", record.attributes, privacy) and all(
        is_harmless(event.name, event.attributes, privacy) for event in record.events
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


def _fields(value: Any) -> object:
    """By name, so that a later release can add fields."""
    return repr(value) if isinstance(value, bytes) else {name: getattr(value, name) for name in value.__slots__}


_dump = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_fields).encode


def _record(fields: Any) -> Span | LogRecord:
    if "event" in fields:
        return LogRecord(**fields | {"event": SpanEvent(**fields["event"])})
    events = tuple(SpanEvent(**event) for event in fields["events"])
    return Span(**fields | {"events": events, "links": tuple(fields["links"])})
