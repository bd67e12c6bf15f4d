"""The spans that wait for their verdict, redacted, in an SQLite file beside the store."""

import glob
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from pathlib import Path
from typing import Any, TypeVar

from otel_evidence._formats import LogRecord
from otel_evidence._health import count_loss, log
from otel_evidence._model import Span
from otel_evidence._redaction import Privacy
from otel_evidence._service.packing import Packer, Row, unpack
from otel_evidence._service.patience import Refusal
from otel_evidence._service.traces import Past
from otel_evidence._store.database import DAMAGE_CODES, create_private, error_code
from otel_evidence._store.remains import delete

T = TypeVar("T")

_FORMAT = 1
# An exclusive lock keeps a second worker out. NORMAL loses nothing to a killed process. `held` has a row for each
# trace of each request. `notes` has, as JSON, the pasts of those traces and what the service has missed.
_SETUP = f"""
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS held (id INTEGER PRIMARY KEY, trace_id TEXT, records BLOB);
    CREATE TABLE IF NOT EXISTS progress (written_ns INTEGER PRIMARY KEY, released TEXT);
    CREATE TABLE IF NOT EXISTS notes (kind TEXT, trace_id TEXT, value TEXT, PRIMARY KEY (kind, trace_id));
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""
_ROW = "SELECT records FROM held WHERE id = ?"
_to_json = json.JSONEncoder(separators=(",", ":"), default=vars).encode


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
        self.packer = Packer(privacy)
        #: The rows of each trace. An index on disk would be written at random.
        self._rows: dict[str, list[int]] = {}
        #: By trace, the last row in which an earlier process hid a credential that only its name gave away.
        self._secret_rows: dict[str, int] = {}
        #: Whether spans that an earlier process took are not here.
        self.has_lost_spans = False
        self.damaged_traces: set[str] = set()
        own = store.with_name(f"{store.name}.spool-{port}")
        others = sorted(store.parent.glob(f"{glob.escape(store.name)}.spool-*[0-9]"))
        new = (own.with_name(f"{own.name}-{number}") for number in count(2))
        for self.path in chain([own] if own in others else [], others, [own], new):
            with self._errors():
                if database := self._open():
                    self._database = database
                    break
        with self._errors():
            self.last_row = 0
            self._index(self._database.execute("SELECT id, trace_id FROM held ORDER BY id"))
            #: When the last process was last seen alive, or 0, and until when it had missed spans.
            [(self.alive_ns,)] = self._database.execute("SELECT coalesce(max(written_ns), 0) FROM progress")
            self.blind_until_ns = dict(self._notes("blind", int)).get("", 0)
        self.has_lost_spans |= not (self.alive_ns or is_new_store)

    def add(self, records: Sequence[Span | LogRecord], blind_until_ns: int) -> None:
        """When this returns, the records survive the death of the process."""
        held = self._rows.keys() & {record.trace_id for record in records}
        known = {trace_id: self.packer.credentials(trace_id) for trace_id in held}
        packed = self.packer.pack(records, blind_until_ns)
        rows = [(row, *one) for row, one in enumerate(packed, self.last_row + 1)]
        with self._errors(), self._database as database:
            database.executemany("INSERT INTO held (id, trace_id, records) VALUES (?, ?, ?)", rows)
            for trace_id in held:
                self._redact_again(trace_id, self.packer.credentials(trace_id) - known[trace_id])
        self._index(rows)

    def with_forgotten_secrets(self, trace_ids: Iterable[str]) -> set[str]:
        """Those whose new spans may repeat such a credential, which nothing can recognise any more."""
        found = self._secret_rows.keys() & trace_ids if self._secret_rows else ()
        return {trace_id for trace_id in found if self._secret_rows[trace_id] in self._rows.get(trace_id, ())}

    def save(self, changes: Changes, *, now_ns: int, remember_s: float) -> None:
        """Drops the spans that are no longer needed, and keeps what stops their runs from being judged again."""
        gone = {trace_id: self._needless(trace_id, changes) for trace_id in changes.traces}
        released = {trace_id: past for trace_id, (past, held) in changes.traces.items() if past and not held}
        with self._errors(), self._database as database:
            database.executemany("DELETE FROM held WHERE id = ?", zip(chain(*gone.values())))
            self._note("past", {trace_id: past if held else None for trace_id, (past, held) in changes.traces.items()})
            database.execute("DELETE FROM progress WHERE written_ns < ?", (now_ns - int(remember_s * 1e9),))
            database.execute("REPLACE INTO progress (written_ns, released) VALUES (?, ?)", (now_ns, _to_json(released)))
        for trace_id, rows in gone.items():
            if left := [row for row in self._rows.pop(trace_id, ()) if row not in rows]:
                self._rows[trace_id] = left
            else:
                self.packer.forget(trace_id)

    def save_losses(self, blind_until_ns: int, refusals: Mapping[str, Refusal | None]) -> None:
        """None stands for a trace whose refused records have all come again."""
        with self._errors(), self._database:
            self._note("blind", {"": blind_until_ns})
            self._note("refusal", refusals)
        self.blind_until_ns = blind_until_ns

    def refusals(self) -> Iterator[tuple[str, Refusal]]:
        return self._notes("refusal", Refusal._make)

    def pasts(self) -> Iterator[tuple[str, Past]]:
        """Oldest first."""
        with self._reading():
            for (released,) in self._database.execute("SELECT released FROM progress ORDER BY written_ns"):
                yield from ((trace_id, Past(**past)) for trace_id, past in json.loads(released).items())
        yield from self._notes("past", lambda past: Past(**past))

    def records(self) -> Iterator[tuple[int, list[Span | LogRecord]]]:
        """In the order in which they came, each behind the `blind_until_ns` of that time."""
        for row, trace_id in sorted((row, trace_id) for trace_id, rows in self._rows.items() for row in rows):
            if found := self._read(row):
                if found.hides_credential:
                    self._secret_rows[trace_id] = row
                yield found.note, found.records
            else:
                self.damaged_traces.add(trace_id)

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._database.executescript("VACUUM")
        self._database.close()

    def _open(self) -> sqlite3.Connection | None:
        """None if another worker has the file."""
        create_private(self.path)
        database = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        try:
            if database.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise sqlite3.OperationalError("it was written by a newer release; upgrade otel-evidence")
            database.executescript(_SETUP)
            if database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
                return database
        except sqlite3.Error as error:
            database.close()
            if error_code(error) == sqlite3.SQLITE_BUSY:
                return None
            if error_code(error) not in DAMAGE_CODES:
                raise
        database.close()
        delete(self.path)  # nothing could read it, and retention would not reach it
        self._lose("a new one begins")
        return self._open()

    def _redact_again(self, trace_id: str, credentials: set[bytes]) -> None:
        """Earlier rows may repeat what has only now been named, and after a restart nothing would recognise it."""
        for row in self._rows[trace_id] if credentials else ():
            for (packed,) in self._database.execute(_ROW, (row,)).fetchall():
                if any(form in packed for form in credentials) and (found := self._read(row)):
                    [(_, again)] = self.packer.pack(found.records, found.note)
                    self._database.execute("UPDATE held SET records = ? WHERE id = ?", (again, row))

    def _index(self, rows: Iterable[tuple[Any, ...]]) -> None:
        for row, trace_id, *_ in rows:
            self._rows.setdefault(trace_id, []).append(row)
            self.last_row = row

    def _note(self, kind: str, values: Mapping[str, object]) -> None:
        """None erases a note."""
        self._database.executemany("DELETE FROM notes WHERE kind = ? AND trace_id = ?", zip(repeat(kind), values))
        rows = ((kind, trace_id, _to_json(value)) for trace_id, value in values.items() if value is not None)
        self._database.executemany("INSERT INTO notes VALUES (?, ?, ?)", rows)

    def _notes(self, kind: str, make: Callable[[Any], T]) -> Iterator[tuple[str, T]]:
        """Oldest first."""
        with self._reading():
            for _, trace_id, value in self._database.execute(
                "SELECT * FROM notes WHERE kind = ? ORDER BY rowid", [kind]
            ):
                yield trace_id, make(json.loads(value))

    def _needless(self, trace_id: str, changes: Changes) -> set[int]:
        (past, held), rows = changes.traces[trace_id], self._rows.get(trace_id, [])
        if not held:
            return {row for row in rows if row <= changes.last_row}
        # A trace that never goes quiet lets go of its runs one by one.
        released = set(past.released.split() if past else ())
        found = ((row, self._read(row)) for row in rows if released)
        return {row for row, read in found if read and all(record.span_id in released for record in read.records)}

    def _read(self, row: int) -> Row | None:
        with self._reading():
            for (packed,) in self._database.execute(_ROW, (row,)).fetchall():
                return unpack(packed)
            return None
        with suppress(sqlite3.Error), self._database as database:  # or each later start would doubt its runs too
            database.execute("DELETE FROM held WHERE id = ?", (row,))
        return None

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
