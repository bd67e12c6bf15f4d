"""Gathers the records of each trace, listed run or chat, however far apart the files hold them."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from otel_evidence._formats.records import ListedEvent, Message, Record, size_of
from otel_evidence._model import Span, TraceFormatError

if TYPE_CHECKING:
    import sqlite3

#: Past this much, records wait in a temporary file.
MAX_HELD_BYTES = 48 * 2**20
#: One trace or run has to fit in memory to be checked.
MAX_GROUP_BYTES = 512 * 2**20

#: When a group ended, and for equal or unknown times the number of its last record.
End = tuple[int, int]


class _Group:
    __slots__ = ("end", "records", "size")

    def __init__(self) -> None:
        self.records: list[Record] = []
        self.size = 0
        self.end: End = (-(2**63), 0)


class Groups:
    """Takes records in any order and gives them back by trace or run, in the order of their ends."""

    def __init__(self, *, max_held_bytes: int = MAX_HELD_BYTES, max_group_bytes: int = MAX_GROUP_BYTES) -> None:
        self._max_held_bytes = max_held_bytes
        self._max_group_bytes = max_group_bytes
        self._held: dict[str, _Group] = {}
        self._held_bytes = 0
        self._count = 0
        self._listed_ns = 0
        self._disk: sqlite3.Connection | None = None

    @property
    def spilled(self) -> bool:
        return self._disk is not None

    def extend(self, records: Iterable[Record], file: str) -> None:
        for record in records:
            self._add(record, file)

    def _add(self, record: Record, file: str) -> None:
        self._count += 1
        if isinstance(record, ListedEvent | Message):
            # People call their runs "r1", so the same id in another file is another run.
            if isinstance(record, Message):
                key, time_ns = f"chat {record.chat.chat_id!r} of {file!r}", record.time_ns
            else:
                key, time_ns = f"run {record.run_id!r} of {file!r}", record.event.time_ns
            end_ns = self._listed_ns = self._listed_ns if time_ns is None else time_ns
        else:
            key = f"trace {record.trace_id}"
            end_ns = record.end_ns if isinstance(record, Span) else 0
        group = self._held.get(key) or self._held.setdefault(key, _Group())
        size = size_of(record)
        group.records.append(record)
        group.size += size
        group.end = max(group.end, (end_ns, self._count))
        self._held_bytes += size
        if self._held_bytes > self._max_held_bytes:
            with _temporary_file():
                self._spill()

    def __iter__(self) -> Iterator[tuple[End, list[Record]]]:
        if self._disk is None:
            for group in sorted(self._held.values(), key=lambda group: group.end):
                yield group.end, group.records
            return
        with _temporary_file():
            self._spill()
            ends = "SELECT key, max(end_ns), max(count) FROM parts GROUP BY key ORDER BY 2, 3"
            for key, end_ns, count in self._disk.execute(ends):
                parts = self._disk.execute("SELECT records FROM parts WHERE key = ? ORDER BY rowid", (key,))
                yield (int(end_ns), count), [record for (part,) in parts for record in pickle.loads(part)]

    def close(self) -> None:
        if self._disk is not None:
            self._disk.close()

    def _spill(self) -> None:
        if self._disk is None:
            import sqlite3

            # With no name, SQLite makes a private file that is gone when we close it or die.
            self._disk = sqlite3.connect("", check_same_thread=False)
            self._disk.executescript(
                "PRAGMA journal_mode = OFF;"
                "CREATE TABLE parts (key TEXT, end_ns REAL, count INTEGER, size INTEGER, records BLOB);"
                "CREATE INDEX by_key ON parts (key, end_ns, count, size);"
            )
        rows = ((key, float(g.end[0]), g.end[1], g.size, pickle.dumps(g.records)) for key, g in self._held.items())
        self._disk.executemany("INSERT INTO parts VALUES (?, ?, ?, ?, ?)", rows)
        for key in self._held:
            [(size,)] = self._disk.execute("SELECT sum(size) FROM parts WHERE key = ?", (key,))
            if size > self._max_group_bytes:
                raise TraceFormatError(f"{key} is too large: over {self._max_group_bytes // 2**20} MiB in memory")
        self._held, self._held_bytes = {}, 0


@contextmanager
def _temporary_file() -> Iterator[None]:
    import sqlite3

    try:
        yield
    except sqlite3.OperationalError as error:
        raise TraceFormatError(f"input this large needs a temporary file, which failed: {error}") from None
