"""The SQLite file: its formats, creating and migrating it, and refusing what is not ours."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"OTEV")
BUSY_TIMEOUT_S = 10.0
PAGE_BYTES = 1024
#: The rows whose texts are packed together for searching. It is part of the format.
BLOCK_ROWS = 128
DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SIGNATURE = b"SQLite format 3\0"

# `secure_delete` zeroes the pages that it frees, but not the stale copies that SQLite leaves when it moves rows between
# pages. A page of `padding` pushes `document` into overflow pages, which belong to one row and are freed whole.
_FORMAT_1 = (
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
)
# These rows are small, so stale copies of them may outlive pruning: they hold names and digests, and no run's text.
_FORMAT_2 = (
    """CREATE TABLE summaries (
        id INTEGER PRIMARY KEY REFERENCES verdicts ON DELETE CASCADE,
        rank INTEGER NOT NULL,
        ended_ms INTEGER,
        status TEXT NOT NULL,
        muted INTEGER NOT NULL,
        service TEXT,
        agent TEXT,
        release TEXT,
        model TEXT,
        findings TEXT NOT NULL,
        label TEXT,
        run_digest INTEGER NOT NULL,
        span_digest INTEGER,
        session_digest INTEGER
    )""",
    # Counting then needs no sort.
    """CREATE INDEX summaries_by_kind
        ON summaries (status, muted, service, agent, release, model, findings, label, ended_ms)""",
    "CREATE INDEX summaries_by_rank ON summaries (rank DESC, ended_ms)",
    "CREATE INDEX summaries_by_run ON summaries (run_digest)",
    """CREATE TABLE labels (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        identity BLOB NOT NULL UNIQUE,
        label TEXT NOT NULL,
        score REAL NOT NULL,
        rule TEXT,
        written_s REAL NOT NULL
    )""",
)
# Copies of the runs' texts, padded like them. They can be made again, so a file of any format may lack them.
_SEARCH_PACKS = (
    """CREATE TABLE IF NOT EXISTS search_packs (
        block INTEGER NOT NULL,
        padding BLOB NOT NULL,
        covers TEXT NOT NULL,
        passages BLOB NOT NULL,
        holders TEXT NOT NULL
    )""",
    "CREATE INDEX IF NOT EXISTS search_packs_by_block ON search_packs (block)",
    f"""CREATE TRIGGER IF NOT EXISTS erase_search_packs AFTER DELETE ON verdicts
        BEGIN DELETE FROM search_packs WHERE block = old.id / {BLOCK_ROWS}; END""",
)
#: What takes a file from each format to the next. A new file goes the same way, from 0.
_MIGRATIONS = (_FORMAT_1, _FORMAT_2)


class StoreError(ValueError):
    """A store that cannot be used. The message is one line with the file and the cause."""


class DamageError(StoreError):
    """The store is ours, but this part of it cannot be read."""


def connect(path: Path, timeout_s: float) -> sqlite3.Connection:
    """Opens the store, and creates it if the file is missing or empty. Any other file is left untouched."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    create_private(path)
    if not path.is_file():
        raise StoreError(f"{path}: not a file; a store is one file, such as evidence.db")
    database = _attach(path, timeout_s)
    try:
        try:
            found = _format(database, path)
        except sqlite3.DatabaseError as error:
            if not is_damage(error, path):
                raise
            # Only in this mode does SQLite read on in a file that is shorter than its header says.
            database.executescript("PRAGMA writable_schema = ON; PRAGMA query_only = ON")
            _format(database, path)
            return database
        if not found:
            _create(database, path, timeout_s)
        # NORMAL loses nothing to a killed process; a power cut may cost the last writes but not the file.
        for pragma in ("synchronous = NORMAL", "secure_delete = ON", "foreign_keys = ON", "temp_store = MEMORY"):
            database.execute(f"PRAGMA {pragma}")
        # SQLite's default counts on pages four times as large as ours.
        database.execute("PRAGMA wal_autocheckpoint = 4000")
    except BaseException:
        database.close()
        raise
    return database


def create_private(path: Path) -> None:
    """Makes the file, unless it is there, for its owner alone. SQLite gives its -wal and -shm files the same mode."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def migrate(database: sqlite3.Connection, path: Path) -> None:
    """Brings the file to this release's format, in one short transaction that rewrites no verdict."""
    if _format(database, path) < FORMAT:
        with transaction(database):
            for statements in _MIGRATIONS[_format(database, path) :]:
                for statement in statements:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {FORMAT}")
    for statement in _SEARCH_PACKS:
        database.execute(statement)


def is_current(database: sqlite3.Connection) -> bool:
    return bool(database.execute("PRAGMA user_version").fetchone()[0] == FORMAT)


def is_cut(database: sqlite3.Connection) -> bool:
    """Whether `connect` found the file damaged, and opened it only to read what is left."""
    return bool(database.execute("PRAGMA query_only").fetchone()[0])


def is_store(path: str | os.PathLike[str]) -> bool:
    """Is this an SQLite file? Opening it then says whether it is ours, whole and of a known format."""
    path = Path(path).expanduser().absolute()
    try:
        if not path.is_file() or not path.stat().st_size:
            return False
        # Not `open`: on POSIX, closing any handle to a file drops the locks that this process holds on it.
        with closing(_attach(path, BUSY_TIMEOUT_S)) as database:
            return bool(database.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error_code(error) not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN) or is_damage(error, path)
    except (OSError, ValueError):
        return False


def is_damage(error: BaseException, path: Path) -> bool:
    """Whether SQLite failed on a broken file of ours, rather than on someone else's file."""
    if error_code(error) not in DAMAGE_CODES:
        return False
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")
        if application := database.execute("PRAGMA application_id").fetchone()[0]:
            return bool(application == APPLICATION_ID)
    # The header itself is cut or broken, so no connection has locks to lose.
    with suppress(OSError), path.open("rb") as file:
        header = file.read(72)
        return _SIGNATURE.startswith(header[:16]) and APPLICATION_ID.to_bytes(4).startswith(header[68:])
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


def _attach(path: Path, timeout_s: float) -> sqlite3.Connection:
    """To read a write-ahead log, SQLite makes a -shm file beside it. Where we may not write, it must do without."""
    is_private = False
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        options = "mode=rw"
    elif not Path(f"{path}-wal").exists():
        options = "immutable=1"
    elif Path(f"{path}-shm").exists():
        options = "mode=rw" if os.access(path, os.W_OK) else "mode=ro"
    else:
        options, is_private = f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none", True
    address = f"{path.as_uri()}?{options}"
    database = sqlite3.connect(address, timeout=timeout_s, isolation_level=None, check_same_thread=False, uri=True)
    if is_private:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
    return database


def _format(database: sqlite3.Connection, path: Path) -> int:
    """0 for a blank file."""
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StoreError(f"{path}: another program's SQLite database, not an evidence store")
    if version > FORMAT:
        raise StoreError(
            f"{path}: the store has format {version}, newer than format {FORMAT} of this release; upgrade otel-evidence"
        )
    return int(version)


def _create(database: sqlite3.Connection, path: Path, timeout_s: float) -> None:
    path.chmod(0o600)
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            for pragma in (f"page_size = {PAGE_BYTES}", "auto_vacuum = FULL", "journal_mode = WAL"):
                database.execute(f"PRAGMA {pragma}")
            break
        except sqlite3.OperationalError as error:
            # Workers tend to start together. Changing the journal mode ignores the busy timeout and may not be done
            # within a transaction, so SQLite cannot wait for us. `retry` is for `DeliveryError`, a layer above.
            if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    migrate(database, path)
