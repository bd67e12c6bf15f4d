"""The sink that keeps verdicts, and the ways to read them back."""

import errno
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from otel_evidence._health import count_loss, warn_once
from otel_evidence._model import Event, Verdict
from otel_evidence._store import remains, retention, rows
from otel_evidence._store.connections import Connection, MemoryConnection
from otel_evidence._store.database import BUSY_TIMEOUT_S, DamageError, StoreError, error_code, is_cut, transaction
from otel_evidence._store.documents import to_document
from otel_evidence._store.packs import Packer

_PRUNE_EVERY_S, _DAY_S = 60, 86_400
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_PASSING = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)


class Store:
    """A sink that keeps verdicts with their whole redacted runs, in an SQLite file that only its owner can read.

    Writing applies the limits. They are saved in the file, so leaving one out keeps what the file has: at first 30 days
    and 1 GB. A file that is not a store, or is from a newer release, raises `ValueError`.

    >>> import tempfile, otel_evidence as ev
    >>> [run] = ev.read([{"run_id": "r1", "kind": "observation", "text": "退款7天", "ref": "policy-1"}])
    >>> with tempfile.TemporaryDirectory() as folder, ev.Store(f"{folder}/evidence.db") as store:
    ...     store(ev.check(run))
    ...     print(store.lookup("policy-1").text)
    退款7天
    """

    #: Whether reading has had to skip something.
    is_damaged = False
    _prune_at_s = float("-inf")
    _log_holds_deleted = False
    #: Whether a damaged file may wait to be rescued, as after a crash in the middle of that.
    _may_have_remains = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        max_age_days: float | None = None,
        max_bytes: float | None = None,
        timeout_s: float = BUSY_TIMEOUT_S,
        clock: Callable[[], float] = time.time,
    ) -> None:
        limits = retention.chosen(max_age_days=max_age_days, max_bytes=max_bytes)
        self.connection = Connection(Path(path).expanduser().absolute(), limits, timeout_s)
        #: For slow reading, which must not hold up the writes. It opens only if it is used.
        self.second_connection = Connection(self.path, timeout_s=timeout_s)
        self._clock = clock
        self._packer = Packer()
        try:
            with self.connection.open(write=bool(limits)):
                pass
        except DamageError:
            pass  # reading takes what is left, and writing begins a new file; each says so
        except StoreError as error:
            # A full or busy disk is no reason to stop the host from starting; each write tries again.
            if not _is_full(error) and error_code(error.__cause__) not in _PASSING:
                raise
            warn_once(str(error))

    @property
    def path(self) -> Path:
        return self.connection.path

    def __call__(self, verdict: Verdict) -> None:
        """Keeps the verdict. A write that fails is counted and logged, not raised."""
        self.try_add([verdict])

    def try_add(self, verdicts: Sequence[Verdict]) -> bool:
        """As `add`, but a failure is counted and logged, and gives False."""
        try:
            self.add(verdicts)
        except StoreError as error:
            count_loss("store_full" if _is_full(error) else "store_error", len(verdicts))
            warn_once(f"{error}; verdicts are not being stored")
            return False
        return True

    def add(self, verdicts: Iterable[Verdict], *, replace: bool = False) -> None:
        """Keeps all in one transaction, or raises `StoreError`. With `replace`, a run judged anew is overwritten."""
        documents = [(verdict, to_document(verdict)) for verdict in verdicts]
        self._rescue()
        with self.connection.lock:
            try:
                return self._write(documents, replace)
            except DamageError:
                self.connection.set_aside()
                self._may_have_remains = True
        self._rescue()  # without the lock, which a fork waits for
        return self._write(documents, replace)

    def verdicts(self, trace_id: str | None = None, limit: int | None = None) -> Iterator[Verdict]:
        """The verdicts with their runs, oldest first; with `limit`, only that many of the newest."""
        key = None if trace_id is None else rows.trace_key(trace_id)
        # One query a verdict: a cursor left open by a slow reader would keep pruned text in the log.
        for row in self._rows(key, -1 if limit is None else max(limit, 0)):
            if verdict := self._read(row):
                yield verdict

    def lookup(self, ref: str) -> Event | None:
        """The observation with this ref: the newest, if several share it."""
        digest = rows.ref_digest(ref)
        for (row,) in self.connection.query("SELECT verdict FROM refs WHERE digest = ? ORDER BY verdict DESC", digest):
            verdict = self._read(row)
            for event in reversed(verdict.run.events if verdict else ()):
                if event.ref is not None and rows.ref_digest(event.ref) == digest:
                    return event
        return None

    def prune(self, *, max_age_days: float | None = None, max_bytes: float | None = None) -> int:
        """Applies the store's limits, or this once the given ones. Returns how many verdicts were erased."""
        limits = retention.chosen(max_age_days=max_age_days, max_bytes=max_bytes)
        self._rescue()
        with self.connection.open(write=True) as database:
            self._log_holds_deleted = True  # another process may have left some there
            deleted = self._prune(database, replace(retention.load(database), **limits))
            if self._log_holds_deleted:
                raise StoreError(
                    f"{self.path}: {deleted} verdicts were deleted, but their text stays on disk "
                    "while another program is reading; prune again when it has finished"
                )
        return deleted

    def prune_if_due(self) -> None:
        """For a writer that may be idle for long. It prunes once a minute, and logs a failure."""
        if time.monotonic() >= self._prune_at_s:
            self._prune_at_s = time.monotonic() + _PRUNE_EVERY_S
            try:
                with self.connection.open(write=True) as database:
                    self._prune(database, retention.load(database))
            except StoreError as error:
                warn_once(f"{error}; old verdicts are not being pruned")

    def close(self) -> None:
        """Releases the file. Using the store again reopens it."""
        self.second_connection.close()
        self.connection.close()

    # Until it is closed, the newest verdicts are only in the -wal file, and a copy of the store would lack them.
    _at_shutdown = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def _write(self, documents: list[tuple[Verdict, str]], replace: bool) -> None:
        with self.connection.open(write=True) as database, transaction(database):
            limits = retention.load(database)
            for verdict, document in documents:
                if len(document.encode()) <= limits.max_bytes / 2:
                    if row := rows.insert(database, verdict, document, now_s := self._clock(), replace=replace):
                        self._packer.add(database, row, verdict, now_s)
                else:
                    count_loss("store_error")
                    warn_once(f"{self.path}: a run takes over half of max_bytes and was not stored; raise that limit")
            is_due = time.monotonic() >= self._prune_at_s or retention.size_bytes(database) > limits.max_bytes
        try:
            if is_due:
                with self.connection.open(write=True) as database:
                    self._prune(database, limits)
        except DamageError:
            raise  # it would grow for ever
        except StoreError as error:
            warn_once(f"{error}; old verdicts are not being pruned")

    def _rescue(self) -> None:
        if self._may_have_remains:
            self._may_have_remains = False
            try:
                remains.rescue(self.connection)
            except StoreError as error:
                warn_once(f"{error}; the verdicts of a damaged file were not copied")

    def _rows(self, trace_key: str | None, limit: int) -> list[int]:
        where, values = ("", []) if trace_key is None else ("WHERE trace_id = ?", [trace_key])
        try:
            with self.connection.open() as database:
                if is_cut(database):
                    self._note_damage()
                found = database.execute(f"SELECT id FROM verdicts {where} ORDER BY id DESC LIMIT ?", [*values, limit])
                return [row for (row,) in reversed(found.fetchall())]
        except DamageError:
            left = list(rows.reachable(self.connection))
        self._note_damage()
        if trace_key is not None:
            left = [row for row in left if (v := self._read(row)) and rows.trace_key(v.trace_id or "") == trace_key]
        return left if limit < 0 else left[max(0, len(left) - limit) :]

    def _read(self, row: int) -> Verdict | None:
        try:
            return rows.read(self.connection, row)
        except DamageError:
            self._note_damage()
            return None

    def _note_damage(self) -> None:
        self.is_damaged = True
        warn_once(f"{self.path}: part of the store is damaged; the verdicts in that part were skipped")

    def _prune(self, database: sqlite3.Connection, limits: retention.Retention) -> int:
        self._prune_at_s = time.monotonic() + _PRUNE_EVERY_S
        expired_s = self._clock() - limits.max_age_days * _DAY_S
        deleted = retention.delete_expired(database, expired_s, limits.max_bytes)
        remains.erase(self.connection, expired_s, has_pruned=deleted > 0)
        if deleted or self._log_holds_deleted:
            self._log_holds_deleted = not retention.empty_log(database)
        return deleted


class MemoryStore(Store):
    """The newest verdicts, for a service that was given no file."""

    def __init__(self, *, max_bytes: float = 64_000_000) -> None:
        self.connection = self.second_connection = MemoryConnection(retention.chosen(max_bytes=max_bytes))
        self._clock = time.time
        self._packer = Packer()
        with self.connection.open(write=True):
            pass


def _is_full(error: StoreError) -> bool:
    return error_code(error.__cause__) == sqlite3.SQLITE_FULL or getattr(error.__cause__, "errno", None) in _NO_ROOM
