"""How long and how much a store keeps."""

import sqlite3
from dataclasses import dataclass

from otel_evidence._store.database import transaction

#: A full store is cut to this share of its limit, so that the next write does not prune again.
_LOW_WATER = 0.9
#: What one transaction deletes or copies, which bounds how long other writers wait.
BATCH = 200


@dataclass(frozen=True, slots=True)
class Retention:
    """The field names are keys of the `settings` table."""

    max_age_days: float = 30
    max_bytes: float = 1_000_000_000


def chosen(**limits: float | None) -> dict[str, float]:
    """The limits that were given, checked."""
    for name, value in limits.items():
        if value is not None and (isinstance(value, bool) or not isinstance(value, int | float) or not value >= 0):
            raise ValueError(f"{name} must be a number, 0 or more (math.inf for no limit), not {value!r}")
    return {name: float(value) for name, value in limits.items() if value is not None}


def save(database: sqlite3.Connection, limits: dict[str, float]) -> None:
    with transaction(database):
        database.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", limits.items())


def load(database: sqlite3.Connection) -> Retention:
    query = "SELECT name, value FROM settings WHERE name IN ('max_age_days', 'max_bytes')"
    return Retention(**dict(database.execute(query)))


def size_bytes(database: sqlite3.Connection) -> int:
    """The size of the file once free pages are given back, which every commit does."""
    pages, free, page_bytes = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * page_bytes)


def has_room(database: sqlite3.Connection) -> bool:
    """Whether the file may grow a little without costing its oldest runs."""
    return size_bytes(database) < load(database).max_bytes * _LOW_WATER


def delete_expired(database: sqlite3.Connection, expired_s: float, max_bytes: float) -> int:
    """Deletes what is too old, then the oldest of the rest while the file is too large. Returns how many went."""
    deleted = 0
    old = "DELETE FROM verdicts WHERE id IN (SELECT id FROM verdicts WHERE written_s <= ? LIMIT ?)"
    while count := database.execute(old, (expired_s, BATCH)).rowcount:
        deleted += count
    if size_bytes(database) > max_bytes:
        while count := _delete_oldest(database, max_bytes * _LOW_WATER):
            deleted += count
    return deleted


def empty_log(database: sqlite3.Connection) -> bool:
    """Deleted text lingers in the write-ahead log until this succeeds; a reader in mid-query prevents it."""
    return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _delete_oldest(database: sqlite3.Connection, target_bytes: float) -> int:
    oldest = "DELETE FROM verdicts WHERE id = (SELECT min(id) FROM verdicts)"
    count = 0
    with transaction(database):
        while count < BATCH and size_bytes(database) > target_bytes:
            if not database.execute(oldest).rowcount:
                break
            count += 1
    return count
