"""The SQLite file: creating it, recognising it and refusing what is not ours."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"OTEV")
BUSY_TIMEOUT_S = 10.0
PAGE_BYTES = 1024

# `secure_delete` zeroes the pages that it frees, but not the stale copies that SQLite leaves when it moves rows between
# pages. A page of `padding` pushes `document` into overflow pages, which belong to one row and are freed whole.
_SCHEMA = (
    """CREATE TABLE verdicts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        identity BLOB NOT NULL UNIQUE,
        trace_id TEXT,
        written_s REAL NOT NULL,
        events INTEGER NOT NULL,
        padding BLOB NOT NULL,
        document TEXT NOT NULL
    )""",
    "CREATE INDEX verdicts_by_trace ON verdicts (trace_id)",
    "CREATE INDEX verdicts_by_age ON verdicts (written_s)",
    """CREATE TABLE refs (
        digest BLOB NOT NULL,
        verdict INTEGER NOT NULL REFERENCES verdicts ON DELETE CASCADE,
        PRIMARY KEY (digest, verdict)
    ) WITHOUT ROWID""",
    "CREATE INDEX refs_by_verdict ON refs (verdict)",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class StoreError(ValueError):
    """A store that cannot be used. The message is one line with the file and the cause."""


def connect(path: Path) -> sqlite3.Connection:
    """Opens the store, and creates it if the file is missing or empty. Any other file is left untouched."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        # SQLite gives its -wal and -shm files the same mode.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    if not path.is_file():
        raise StoreError(f"{path}: not a file; a store is one file, such as evidence.db")
    database = sqlite3.connect(path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)
    try:
        if _is_blank(database, path):
            _create(database, path)
        # NORMAL loses nothing to a killed process; a power cut may cost the last writes but not the file.
        for pragma in ("synchronous = NORMAL", "secure_delete = ON", "foreign_keys = ON", "temp_store = MEMORY"):
            database.execute(f"PRAGMA {pragma}")
    except BaseException:
        database.close()
        raise
    return database


def is_store(path: str | os.PathLike[str]) -> bool:
    """Is this an SQLite file? Opening it then says whether it is ours, whole and of a known format."""
    path = Path(path)
    try:
        if not path.is_file() or not path.stat().st_size:
            return False
        # Not `open`: on POSIX, closing any handle to a file drops the locks that this process holds on it.
        with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_S)) as database:
            return bool(database.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error_code(error) not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    except OSError:
        return False


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock first: SQLite waits for it there, but not halfway through."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def error_code(error: BaseException | None) -> int:
    """SQLite's primary result code, or 0."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _is_blank(database: sqlite3.Connection, path: Path) -> bool:
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StoreError(f"{path}: another program's SQLite database, not an evidence store")
    if version > FORMAT:
        raise StoreError(
            f"{path}: the store has format {version}, newer than format {FORMAT} of this release; upgrade otel-evidence"
        )
    return not tables


def _create(database: sqlite3.Connection, path: Path) -> None:
    path.chmod(0o600)
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            for pragma in (f"page_size = {PAGE_BYTES}", "auto_vacuum = FULL", "journal_mode = WAL"):
                database.execute(f"PRAGMA {pragma}")
            break
        except sqlite3.OperationalError as error:
            # Changing the journal mode ignores the busy timeout, and workers tend to start together.
            if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    with transaction(database):
        if _is_blank(database, path):
            for statement in _SCHEMA:
                database.execute(statement)
