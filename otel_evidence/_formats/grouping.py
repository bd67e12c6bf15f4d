"""Gathers the records of each trace, listed run or chat, however far apart the files hold them."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from otel_evidence._formats.records import ListedEvent, Message, Record, size_of
from otel_evidence._model import Span, TraceFormatError

#: Past this much, records wait in a temporary file.
MAX_HELD_BYTES = 48 * 2**20
#: One trace or run has to fit in memory to be checked.
MAX_GROUP_BYTES = 512 * 2**20

#: When a group ended, and for equal or unknown times the number of its last record.
End = tuple[int, int]


@dataclass(slots=True)
class _Group:
    records: list[Record]
    size: int = 0
    end: End = (-(2**63), 0)


class Groups:
    """Takes records in any order and gives them back by trace or run, in the order of their ends."""

    def __init__(self, *, max_held_bytes: int = MAX_HELD_BYTES, max_group_bytes: int = MAX_GROUP_BYTES) -> None:
        self._max_held_bytes, self._max_group_bytes = max_held_bytes, max_group_bytes
        self._held: dict[str, _Group] = {}
        self._held_bytes = self._count = self._listed_ns = 0
        #: A connection to the temporary file, once there is one.
        self.disk: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.disk:
            self.disk.close()
            if isinstance(error, self.disk.OperationalError):
                raise TraceFormatError(f"input this large needs a temporary file, which failed: {error}") from None

    def extend(self, records: Iterable[Record], file: str) -> None:
        for record in records:
            if isinstance(record, ListedEvent | Message):
                # People call their runs "r1", so the same id in another file is another run.
                if isinstance(record, Message):
                    key, time_ns = f"chat {record.chat.chat_id!r} of {file!r}", record.time_ns
                else:
                    key, time_ns = f"run {record.run_id!r} of {file!r}", record.event.time_ns
                end_ns = self._listed_ns = self._listed_ns if time_ns is None else time_ns
            else:
                key, end_ns = f"trace {record.trace_id}", record.end_ns if isinstance(record, Span) else 0
            group, size = self._held.get(key) or self._held.setdefault(key, _Group([])), size_of(record)
            self._count += 1
            group.records.append(record)
            group.size += size
            group.end = max(group.end, (end_ns, self._count))
            self._held_bytes += size
            if self._held_bytes > self._max_held_bytes or group.size > self._max_group_bytes:
                self._spill()

    def __iter__(self) -> Iterator[tuple[End, list[Record]]]:
        if not self.disk:
            yield from sorted(((group.end, group.records) for group in self._held.values()), key=lambda pair: pair[0])
            return
        self._spill()
        ends = "SELECT key, max(end_ns), max(count) FROM parts GROUP BY key ORDER BY 2, 3"
        for key, end_ns, count in self.disk.execute(ends):
            parts = self.disk.execute("SELECT records FROM parts WHERE key = ? ORDER BY rowid", (key,))
            yield (int(end_ns), count), [record for (part,) in parts for record in pickle.loads(part)]

    def _spill(self) -> None:
        if not self.disk:
            import sqlite3

            # With no name, SQLite makes a private file that is gone when we close it or die.
            self.disk = sqlite3.connect("", check_same_thread=False)
            self.disk.executescript(
                "PRAGMA journal_mode = OFF;"
                "CREATE TABLE parts (key TEXT, end_ns REAL, count INTEGER, size INTEGER, records BLOB);"
                "CREATE INDEX by_key ON parts (key, end_ns, count, size);"
            )
        for key, group in self._held.items():
            [(size,)] = self.disk.execute("SELECT total(size) FROM parts WHERE key = ?", (key,))
            if size + group.size > self._max_group_bytes:
                raise TraceFormatError(f"{key} is too large: over {self._max_group_bytes // 2**20} MiB in memory")
            row = (key, float(group.end[0]), group.end[1], group.size, pickle.dumps(group.records))
            self.disk.execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?)", row)
        self._held, self._held_bytes = {}, 0
