"""The sink that keeps verdicts, and the ways to read them back."""

import errno
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

from otel_evidence._health import count_loss, warn_once
from otel_evidence._health.wording import escape_surrogates
from otel_evidence._model import Event, Verdict, names
from otel_evidence._store import retention
from otel_evidence._store.database import PAGE_BYTES, StoreError, connect, error_code, transaction
from otel_evidence._store.documents import from_document, to_document

_PRUNE_EVERY_S = 60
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

    def __init__(
        self, path: str | os.PathLike[str], *, max_age_days: float | None = None, max_bytes: float | None = None
    ) -> None:
        self._path = Path(path).expanduser().absolute()
        self._unsaved = retention.chosen(max_age_days=max_age_days, max_bytes=max_bytes)
        self._lock = threading.RLock()
        self._database: sqlite3.Connection | None = None
        self._prune_at_s = float("-inf")
        self._log_holds_deleted = False
        with _registry_lock:
            _stores.add(self)
        try:
            with self._open():
                pass
        except StoreError as error:
            # A full or busy disk is no reason to stop the host from starting; each write tries again.
            if not _is_full(error) and error_code(error.__cause__) not in _PASSING:
                raise
            warn_once(str(error))

    def __call__(self, verdict: Verdict) -> None:
        """Keeps the verdict. A write that fails is counted and logged, not raised."""
        document = to_document(verdict)
        try:
            with self._open() as database:
                limits = retention.load(database)
                if len(document.encode()) > limits.max_bytes / 2:
                    raise StoreError(f"{self._path}: a run takes over half of max_bytes; raise that limit")
                _insert(database, verdict, document)
        except StoreError as error:
            count_loss("store_full" if _is_full(error) else "store_error")
            warn_once(f"{error}; verdicts are not being stored")
            return
        try:
            with self._open() as database:
                if time.monotonic() >= self._prune_at_s or retention.size_bytes(database) > limits.max_bytes:
                    self._prune(database, limits)
        except StoreError as error:
            warn_once(f"{error}; old verdicts are not being pruned")

    def verdicts(self, trace_id: str | None = None, limit: int | None = None) -> Iterator[Verdict]:
        """The verdicts with their runs, oldest first; with `limit`, only that many of the newest."""
        where, values = ("", []) if trace_id is None else ("WHERE trace_id = ?", [_trace_key(trace_id)])
        rows = self._query(
            f"SELECT id FROM verdicts {where} ORDER BY id DESC LIMIT ?", *values, -1 if limit is None else max(limit, 0)
        )
        # One query a verdict: a cursor left open by a slow reader would keep pruned text in the log.
        for (row,) in reversed(rows):
            for (document,) in self._query("SELECT document FROM verdicts WHERE id = ?", row):
                yield self._decode(document)

    def lookup(self, ref: str) -> Event | None:
        """The observation with this ref: the newest, if several share it."""
        digest = _ref_digest(ref)
        query = "SELECT document FROM verdicts WHERE id = (SELECT max(verdict) FROM refs WHERE digest = ?)"
        for (document,) in self._query(query, digest):
            for event in reversed(self._decode(document).run.events):
                if event.ref is not None and _ref_digest(event.ref) == digest:
                    return event
        return None

    def prune(self, *, max_age_days: float | None = None, max_bytes: float | None = None) -> int:
        """Applies the store's limits, or this once the given ones. Returns how many verdicts were erased."""
        limits = retention.chosen(max_age_days=max_age_days, max_bytes=max_bytes)
        with self._open() as database:
            self._log_holds_deleted = True  # another process may have left some there
            deleted = self._prune(database, replace(retention.load(database), **limits))
            if self._log_holds_deleted:
                raise StoreError(
                    f"{self._path}: {deleted} verdicts were deleted, but their text stays on disk "
                    "while another program is reading; prune again when it has finished"
                )
        return deleted

    def close(self) -> None:
        """Releases the file. Using the store again reopens it."""
        with self._lock:
            database, self._database = self._database, None
            if database is not None:
                database.close()

    # Until it is closed, the newest verdicts are only in the -wal file, and a copy of the store would lack them.
    _at_shutdown = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store({str(self._path)!r})"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if self._database is None:
                    self._database = connect(self._path)
                if self._unsaved:
                    retention.save(self._database, self._unsaved)
                    self._unsaved = {}
                yield self._database
            except (sqlite3.Error, OSError) as error:
                self.close()
                cause = "not an evidence store" if error_code(error) == sqlite3.SQLITE_NOTADB else error
                raise StoreError(f"{self._path}: {cause}") from error

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._open() as database:
            return database.execute(query, values).fetchall()

    def _decode(self, document: str) -> Verdict:
        try:
            return from_document(document)
        except (ValueError, TypeError) as error:
            raise StoreError(f"{self._path}: a verdict is damaged, or was written by a newer release") from error

    def _prune(self, database: sqlite3.Connection, limits: retention.Retention) -> int:
        self._prune_at_s = time.monotonic() + _PRUNE_EVERY_S
        deleted = retention.delete_expired(database, limits, time.time())
        if deleted or self._log_holds_deleted:
            self._log_holds_deleted = not retention.empty_log(database)
        return deleted


def _insert(database: sqlite3.Connection, verdict: Verdict, document: str) -> None:
    """A run that arrives twice is kept once, in its fuller form."""
    run = verdict.run
    # Seeding `random` repeats ids but not times, and event lists reuse run ids freely.
    time_ns = run.end_ns if verdict.final is None else run.events[verdict.final].time_ns
    identity = _digest(f"{run.trace_id} {run.run_id} {verdict.span_id} {time_ns}" if run.trace_id else document)
    refs = {_ref_digest(event.ref) for event in run.events if event.ref is not None}
    with transaction(database):
        database.execute("DELETE FROM verdicts WHERE identity = ? AND events < ?", (identity, len(run.events)))
        added = database.execute(
            "INSERT OR IGNORE INTO verdicts (identity, trace_id, written_s, events, padding, document)"
            " VALUES (?, ?, ?, ?, zeroblob(?), ?)",
            (identity, run.trace_id and _trace_key(run.trace_id), time.time(), len(run.events), PAGE_BYTES, document),
        )
        if added.rowcount:
            database.executemany("INSERT INTO refs VALUES (?, ?)", [(ref, added.lastrowid) for ref in refs])


def _ref_digest(ref: str) -> bytes:
    """A secret inside a ref has one placeholder on the span and another in the verdict."""
    return _digest(names.PLACEHOLDER.sub("[REDACTED]", ref))


def _digest(text: str) -> bytes:
    return blake2b(escape_surrogates(text).encode(), digest_size=16).digest()


def _trace_key(trace_id: str) -> str:
    return escape_surrogates(trace_id).lower()


def _is_full(error: StoreError) -> bool:
    return error_code(error.__cause__) == sqlite3.SQLITE_FULL or getattr(error.__cause__, "errno", None) in _NO_ROOM


# A connection carried across a fork can corrupt the file, so each store closes before one and reopens on its next use.
_stores: WeakSet[Store] = WeakSet()
_registry_lock = threading.RLock()
_held: list[Store] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for store in list(_stores):
        store._lock.acquire()
        _held.append(store)
        store.close()


def _after_fork() -> None:
    while _held:
        _held.pop()._lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
