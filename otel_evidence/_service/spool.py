"""The spans that wait for their verdict, redacted, in an SQLite file beside the store."""

import glob
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from otel_evidence._formats import LogRecord
from otel_evidence._health import count_loss, log
from otel_evidence._model import Span
from otel_evidence._redaction import Privacy
from otel_evidence._service.packing import Packer, unpack
from otel_evidence._service.patience import Refusal
from otel_evidence._service.traces import Past

_FORMAT = 1
# An exclusive lock keeps a second worker out. NORMAL loses nothing to a killed process. A row of `held` has either
# one request's records of a trace, or that trace's past.
_SETUP = f"""
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS held (id INTEGER PRIMARY KEY, trace_id TEXT, records BLOB, past TEXT);
    CREATE TABLE IF NOT EXISTS progress (written_ns INTEGER PRIMARY KEY, blind_until_ns INTEGER, released TEXT);
    CREATE TABLE IF NOT EXISTS refusals (trace_id TEXT PRIMARY KEY, refusal TEXT);
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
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
        self._packer = Packer(privacy)
        #: The rows of each trace's records, and that of its past. An index on disk would be written at random.
        self._rows: dict[str, list[int]] = {}
        self._past_rows: dict[str, int] = {}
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
            listed = "SELECT id, trace_id, records IS NULL FROM held ORDER BY id"
            for self.last_row, trace_id, is_past in self._database.execute(listed):  # noqa: B020
                if is_past:
                    self._past_rows[trace_id] = self.last_row
                else:
                    self._rows.setdefault(trace_id, []).append(self.last_row)
            newest = "SELECT written_ns, blind_until_ns FROM progress ORDER BY written_ns DESC"
            alive_ns, blind_until_ns = self._database.execute(newest).fetchone() or (0, 0)
        #: When the last process was last seen alive, or 0, and until when it had missed spans.
        self.alive_ns: int = alive_ns
        self.blind_until_ns: int = blind_until_ns
        self.has_lost_spans |= not (self.alive_ns or is_new_store)

    def add(self, records: Iterable[Span | LogRecord], blind_until_ns: int) -> None:
        """When this returns, the records survive the death of the process."""
        rows = [
            (row, *packed) for row, packed in enumerate(self._packer.pack(records, blind_until_ns), self.last_row + 1)
        ]
        with self._errors(), self._database as database:
            database.executemany("INSERT INTO held (id, trace_id, records) VALUES (?, ?, ?)", rows)
        for self.last_row, trace_id, _ in rows:
            self._rows.setdefault(trace_id, []).append(self.last_row)

    def save(self, changes: Changes, *, now_ns: int, remember_s: float) -> None:
        """Drops the spans that are no longer needed, and keeps what stops their runs from being judged again."""
        gone = {trace_id: self._needless(trace_id, changes) for trace_id in changes.traces}
        deleted = [*chain(*gone.values()), *filter(None, map(self._past_rows.get, gone))]
        released = {trace_id: past for trace_id, (past, held) in changes.traces.items() if past and not held}
        held = [(trace_id, _to_json(past)) for trace_id, (past, held) in changes.traces.items() if past and held]
        pasts = [(row, *past) for row, past in enumerate(held, self.last_row + 1)]
        with self._errors(), self._database as database:
            database.executemany("DELETE FROM held WHERE id = ?", zip(deleted))
            database.executemany("INSERT INTO held (id, trace_id, past) VALUES (?, ?, ?)", pasts)
            database.execute("DELETE FROM progress WHERE written_ns < ?", (now_ns - int(remember_s * 1e9),))
            database.execute(
                "REPLACE INTO progress VALUES (?, ?, ?)", (now_ns, self.blind_until_ns, _to_json(released))
            )
        for trace_id, rows in gone.items():
            self._past_rows.pop(trace_id, None)
            if left := [row for row in self._rows.pop(trace_id, ()) if row not in rows]:
                self._rows[trace_id] = left
            else:
                self._packer.forget(trace_id)
        self._past_rows |= {trace_id: row for row, trace_id, _ in pasts}
        self.last_row += len(pasts)

    def save_losses(self, blind_until_ns: int, refusals: Mapping[str, Refusal | None]) -> None:
        """None stands for a trace whose refused records have all come again."""
        with self._errors(), self._database as database:
            newest = "written_ns = (SELECT max(written_ns) FROM progress)"
            database.execute(f"UPDATE progress SET blind_until_ns = ? WHERE {newest}", (blind_until_ns,))
            database.executemany("DELETE FROM refusals WHERE trace_id = ?", zip(refusals))
            rows = ((trace_id, _to_json(refusal)) for trace_id, refusal in refusals.items() if refusal)
            database.executemany("INSERT INTO refusals VALUES (?, ?)", rows)
        self.blind_until_ns = blind_until_ns

    def refusals(self) -> Iterator[tuple[str, Refusal]]:
        """Oldest first."""
        with self._reading():
            for trace_id, refusal in self._database.execute("SELECT * FROM refusals ORDER BY rowid"):
                yield trace_id, Refusal(*json.loads(refusal))

    def pasts(self) -> Iterator[tuple[str, Past]]:
        """Oldest first."""
        with self._reading():
            for (released,) in self._database.execute("SELECT released FROM progress ORDER BY written_ns"):
                yield from ((trace_id, Past(**past)) for trace_id, past in json.loads(released).items())
            for trace_id, past in self._database.execute("SELECT trace_id, past FROM held WHERE past IS NOT NULL"):
                yield trace_id, Past(**json.loads(past))

    def records(self) -> Iterator[tuple[int, list[Span | LogRecord]]]:
        """In the order in which they came, each behind the `blind_until_ns` of that time."""
        for row, trace_id in sorted((row, trace_id) for trace_id, rows in self._rows.items() for row in rows):
            if found := self._read(row):
                yield found
            else:
                self.damaged_traces.add(trace_id)

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._database.executescript("VACUUM")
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

    def _needless(self, trace_id: str, changes: Changes) -> set[int]:
        (past, held), rows = changes.traces[trace_id], self._rows.get(trace_id, [])
        if not held:
            return {row for row in rows if row <= changes.last_row}
        # A trace that never goes quiet lets go of its runs one by one.
        released = set(past.released.split() if past else ())
        found = ((row, self._read(row)) for row in rows if released)
        return {row for row, read in found if read and all(record.span_id in released for record in read[1])}

    def _read(self, row: int) -> tuple[int, list[Span | LogRecord]] | None:
        with self._reading():
            for (packed,) in self._database.execute("SELECT records FROM held WHERE id = ?", (row,)).fetchall():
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
