"""Finds text in stored runs: from the newest back, a slice of time at each request, remembering how far it got."""

import time
from collections.abc import Iterator
from contextlib import suppress

from otel_evidence._store import retention, rows
from otel_evidence._store.connections import Connection
from otel_evidence._store.database import BLOCK_ROWS, DamageError, StoreError, transaction
from otel_evidence._store.packs import WHOLE_BLOCK, Draft, Pack, row_bit, searchable, stored_rows

# Mapping the file reads it five times as fast, but a process dies if another program cuts a file that it has mapped.
_MAP_FROM_BLOCKS = 40
_MAP_BYTES = 2**31


class Search:
    """The rows found so far for some words, in any case. Not thread-safe."""

    def __init__(self, words: str) -> None:
        self._words = searchable(words)
        #: For each block that has been read, a bit for each row that has the words.
        self._found: dict[int, int] = {}
        self._last_row = 0

    def advance(self, connection: Connection, deadline_s: float) -> float:
        """Reads on until the deadline. Returns the share of the store that has been read."""
        [(first, last)] = connection.query("SELECT (SELECT min(id) FROM verdicts), (SELECT max(id) FROM verdicts)")
        if first is None:
            return 1.0
        blocks = range(last // BLOCK_ROWS, first // BLOCK_ROWS - 1, -1)
        if last != self._last_row:  # the newest block has grown, or this is a new file
            kept = range(self._last_row // BLOCK_ROWS if last > self._last_row else 0)
            self._found = {block: found for block, found in self._found.items() if block in kept}
            self._last_row = last
        unread = [block for block in blocks if block not in self._found]
        if len(unread) > _MAP_FROM_BLOCKS:
            connection.query(f"PRAGMA mmap_size = {_MAP_BYTES}")
        try:
            for count, block in enumerate(unread):
                # Two at least, so that a store that keeps growing cannot hold the search at its newest block.
                if count >= 2 and time.monotonic() >= deadline_s:
                    return 1 - (len(unread) - count) / len(blocks)
                self._found[block] = self._read(connection, block, is_newest=block == blocks[0])
        finally:
            connection.query("PRAGMA mmap_size = 0")
        return 1.0

    def marks(self) -> tuple[int, bytes]:
        """A row, and for it and each that follows a "1" if it has the words, or else a "0"."""
        found = {block: bits for block, bits in self._found.items() if bits}
        blocks = range(min(found, default=0), max(found, default=-1) + 1)
        marks = "".join(f"{found.get(block, 0):0{BLOCK_ROWS}b}"[::-1] for block in blocks)
        return blocks.start * BLOCK_ROWS, marks.encode()

    def _read(self, connection: Connection, block: int, *, is_newest: bool) -> int:
        found, missing = 0, WHOLE_BLOCK
        query = "SELECT covers, passages, holders FROM search_packs WHERE block = ?"
        with connection.open() as database:
            for pack in map(Pack._make, database.execute(query, (block,))):
                with suppress(ValueError, LookupError, TypeError):  # damaged, so its rows are packed again
                    found |= pack.rows_with(self._words)
                    missing &= ~int(pack.covers, 16)
        for pack, read in _new_packs(connection, block, missing) if missing else ():
            found |= pack.rows_with(self._words)
            if read and not is_newest:
                _keep(connection, block, pack, read)
        return found


def _new_packs(connection: Connection, block: int, missing: int) -> Iterator[tuple[Pack, list[int]]]:
    """Packs that cover the missing rows, each with the rows that were read for it."""
    draft, read = Draft(), list[int]()
    with connection.open() as database:
        stored = stored_rows(database, block)
    for row in stored:
        if row_bit(row) & missing:
            with suppress(DamageError):
                if verdict := rows.read(connection, row):
                    draft.add(row, verdict)
                    read.append(row)
        if draft.is_full:
            yield draft.pack(draft.rows), read
            missing &= ~draft.rows
            draft, read = Draft(), []
    yield draft.pack(missing), read


def _keep(connection: Connection, block: int, pack: Pack, read: list[int]) -> None:
    """Saves the pack for the next search, unless one of its runs has just been erased or there is no room."""
    with suppress(StoreError), connection.open(write=True) as database, transaction(database):
        if retention.has_room(database) and {*read} <= stored_rows(database, block).keys():
            pack.save(database, block)
