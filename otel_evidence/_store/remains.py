"""What is left beside a store, which retention must reach too: damaged files, and the spools of stopped services."""

import glob
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from otel_evidence._model import Verdict
from otel_evidence._store import retention, rows
from otel_evidence._store.connections import SUFFIXES, Connection
from otel_evidence._store.database import DamageError, StoreError, transaction
from otel_evidence._store.documents import to_document

_LABEL = "identity, label, score, rule, written_s"
# The end of "evidence.db.damaged-20270131T093000.250000", and not of the same name with "-wal".
_TIME = re.compile(r"\d{8}T\d{6}\.\d{6}$")


def rescue(store: Connection) -> None:
    """Copies limits, labels and verdicts into the store. A file is marked as done last, so a crash loses nothing."""
    for path, _ in _set_aside(store):
        if not _is_rescued(path, store):
            with closing(Connection(path)) as old:
                _copy(old, store)
            store.query("INSERT OR IGNORE INTO settings VALUES (?, 'rescued')", path.name)


def erase(store: Connection, expired_s: float, *, has_pruned: bool) -> None:
    """A file goes when it is as old as a verdict may be, and a damaged one as soon as any of its verdicts may have."""
    gone = [path for path, at_s in _set_aside(store) if at_s <= expired_s or (has_pruned and _is_rescued(path, store))]
    gone += [path for path in _beside(store, ".spool-*[0-9]") if _is_abandoned(path, expired_s)]
    for path in gone:
        delete(path)


def delete(database: Path) -> None:
    """With SQLite's log, which has the newest text. That goes first, since nothing would look for it later."""
    for suffix in reversed(SUFFIXES):
        Path(f"{database}{suffix}").unlink(missing_ok=True)


def _is_abandoned(spool: Path, expired_s: float) -> bool:
    with suppress(OSError, sqlite3.Error):
        files = filter(Path.exists, (Path(f"{spool}{suffix}") for suffix in SUFFIXES))
        if all(file.stat().st_mtime <= expired_s for file in files):
            with closing(sqlite3.connect(spool, timeout=0)) as database:
                database.execute("PRAGMA user_version")  # a running service holds an exclusive lock
            return True
    return False


def _beside(store: Connection, pattern: str) -> list[Path]:
    return sorted(map(Path, glob.glob(glob.escape(str(store.path)) + pattern)))  # noqa: PTH207 (this one never raises)


def _set_aside(store: Connection) -> Iterator[tuple[Path, float]]:
    for path in _beside(store, ".damaged-*"):
        if time := _TIME.search(path.name):
            yield path, datetime.fromisoformat(time[0]).replace(tzinfo=UTC).timestamp()


def _is_rescued(path: Path, store: Connection) -> bool:
    return bool(store.query("SELECT 1 FROM settings WHERE name = ?", path.name))


def _copy(old: Connection, store: Connection) -> None:
    limits = _readable(old, "SELECT * FROM settings WHERE typeof(value) = 'real'")
    labels = _readable(old, f"SELECT {_LABEL} FROM labels")
    with store.open(write=True) as database, transaction(database):
        database.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", limits)
        database.executemany(f"INSERT OR IGNORE INTO labels ({_LABEL}) VALUES (?, ?, ?, ?, ?)", labels)
    found: list[int] = []
    with suppress(DamageError):
        found.extend(rows.reachable(old))
    for start in range(0, len(found), retention.BATCH):
        batch = list(_verdicts(old, found[start : start + retention.BATCH]))
        with store.open(write=True) as database, transaction(database):
            for verdict, written_s in batch:
                rows.insert(database, verdict, to_document(verdict), written_s, replace=False)


def _verdicts(old: Connection, wanted: list[int]) -> Iterator[tuple[Verdict, float]]:
    for row in wanted:
        with suppress(DamageError):
            for (written_s,) in old.query("SELECT CAST(written_s AS REAL) FROM verdicts WHERE id = ?", row):
                if verdict := rows.read(old, row):
                    yield verdict, written_s


def _readable(old: Connection, query: str) -> list[Any]:
    with suppress(StoreError):  # a store of format 1 has no labels
        return old.query(query)
    return []
