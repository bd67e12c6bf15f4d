"""One connection to a store, which outlives what happens to its file: a fork, deletion, replacement or damage."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakSet

from otel_evidence._health import log
from otel_evidence._store import retention
from otel_evidence._store.database import (
    BUSY_TIMEOUT_S,
    DamageError,
    StoreError,
    connect,
    error_code,
    is_cut,
    is_damage,
    migrate,
)

SUFFIXES = ("", "-wal", "-shm")


class Connection:
    """Thread-safe. It opens the file when it is used, and turns every failure into a `StoreError`."""

    def __init__(self, path: Path, limits: dict[str, float] | None = None, timeout_s: float = BUSY_TIMEOUT_S) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._timeout_s = timeout_s
        self._limits = limits or {}
        self._unsaved = bool(limits)
        self._database: sqlite3.Connection | None = None
        self._inodes: list[int | None] = []
        self._is_ready_to_write = False
        with _registry_lock:
            _connections.add(self)

    @contextmanager
    def open(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Only writing migrates the file, so that reading leaves it as it was."""
        with self.lock:
            try:
                database = self._connected()
                if write and not self._is_ready_to_write:
                    self._prepare(database)
                yield database
            except (sqlite3.Error, OSError) as error:
                if is_damage(error, self.path):
                    raise DamageError(f"{self.path}: the store is damaged ({error})") from error
                self.close()
                cause = "not an evidence store" if error_code(error) == sqlite3.SQLITE_NOTADB else error
                raise StoreError(f"{self.path}: {cause}") from error

    def query(self, query: str, /, *values: object, **named: object) -> list[Any]:
        with self.open() as database:
            return database.execute(query, named or values).fetchall()

    def set_aside(self) -> None:
        """Renames a damaged file, so that the next write begins a new one and what is left can still be read."""
        with self.lock:
            self.close()
            self._unsaved = bool(self._limits)
            if self._inodes[:1] != _inodes(self.path)[:1]:
                return  # another writer was quicker
            kept = f"{self.path}.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
            try:
                for suffix in reversed(SUFFIXES):
                    with suppress(FileNotFoundError):
                        Path(f"{self.path}{suffix}").rename(kept + suffix)
            except OSError as error:
                raise StoreError(f"{self.path}: the store is damaged, and cannot be moved: {error.strerror}") from error
            log.warning("%s was damaged, and is now %s; what can be read of it goes to a new store", self.path, kept)

    def close(self) -> None:
        with self.lock:
            database, self._database = self._database, None
            self._is_ready_to_write = False
            if database is not None:
                database.close()

    def _connected(self) -> sqlite3.Connection:
        # SQLite would go on writing to a file that no longer has a name, and report no error.
        if self._database is not None and (found := _inodes(self.path))[:2] != self._inodes[:2]:
            self._let_go(found)
        if self._database is None:
            self._inodes = _inodes(self.path)
            self._database = connect(self.path, self._timeout_s)
            self._inodes = _inodes(self.path)
        return self._database

    def _let_go(self, found: list[int | None]) -> None:
        was_writing = self._is_ready_to_write
        self.close()
        if found[0] == self._inodes[0]:
            return
        self._unsaved = bool(self._limits)
        for suffix, old, now in zip(SUFFIXES, self._inodes, _inodes(self.path), strict=True):
            if suffix and old == now:  # the log of the file that is gone would corrupt the one that takes its place
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        if was_writing:
            log.warning("%s was deleted or replaced; verdicts now go to a new file of that name", self.path)

    def _prepare(self, database: sqlite3.Connection) -> None:
        if is_cut(database):
            raise DamageError(f"{self.path}: the store is damaged")
        migrate(database, self.path)
        if self._unsaved:
            retention.save(database, self._limits)
            self._unsaved = False
        self._is_ready_to_write = True


class MemoryConnection(Connection):
    """A database that lives as long as this object does."""

    def __init__(self, limits: dict[str, float]) -> None:
        super().__init__(Path("memory"), limits)
        self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._memory.executescript("PRAGMA page_size = 1024; PRAGMA foreign_keys = ON")

    def __del__(self) -> None:
        self._memory.close()

    def _connected(self) -> sqlite3.Connection:
        return self._memory


def _inodes(path: Path) -> list[int | None]:
    return [_inode(f"{path}{suffix}") for suffix in SUFFIXES]


def _inode(name: str) -> int | None:
    try:
        return os.stat(name).st_ino  # noqa: PTH116 (this runs for every write, and a Path costs more than the call)
    except FileNotFoundError:
        return None


# A connection carried across a fork can corrupt the file, so each closes before one and reopens on its next use.
_connections: WeakSet[Connection] = WeakSet()
_registry_lock = threading.RLock()
_held: list[Connection] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for connection in list(_connections):
        connection.lock.acquire()
        _held.append(connection)
        connection.close()


def _after_fork() -> None:
    while _held:
        _held.pop().lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
