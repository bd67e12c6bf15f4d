"""Copies of the runs' texts, packed for searching.

Reading every document takes seconds, and a full-text index would slow each write and keep the words of pruned runs on
disk. A pack has the distinct texts of some rows of one block, as one string. Erasing a run erases the packs of its
block, and a search packs whatever rows it finds without one. A set of rows is a number with a bit for each.
"""

import json
import sqlite3
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

from otel_evidence._health.wording import unescaped
from otel_evidence._model import Verdict
from otel_evidence._store.database import BLOCK_ROWS, PAGE_BYTES

WHOLE_BLOCK = (1 << BLOCK_ROWS) - 1
_MAX_CHARS = 1_000_000


class Pack(NamedTuple):
    #: The rows that it answers for, in hexadecimal.
    covers: str
    passages: bytes
    #: As JSON: where each passage ends, and the rows that hold it.
    holders: str

    def rows_with(self, words: bytes) -> int:
        found = 0
        if (place := self.passages.find(words)) >= 0:
            ends, holders = json.loads(self.holders)
            while place >= 0:
                passage = bisect_right(ends, place)
                found |= holders[passage]
                place = self.passages.find(words, ends[passage])
        return found

    def save(self, database: sqlite3.Connection, block: int) -> None:
        database.execute("INSERT INTO search_packs VALUES (?, zeroblob(?), ?, ?, ?)", (block, PAGE_BYTES, *self))


class Draft:
    """The texts for one pack, as they are gathered."""

    def __init__(self) -> None:
        self.rows = 0
        self._holders: dict[str, int] = {}
        self._chars = 0

    @property
    def is_full(self) -> bool:
        return self._chars > _MAX_CHARS

    def add(self, row: int, verdict: Verdict) -> None:
        run, holders, bit = verdict.run, self._holders, row_bit(row)
        texts = {verdict.answer, run.run_id, run.trace_id, run.span_id, run.session}
        texts.update((run.service, run.agent, run.release, run.model), [each.message for each in verdict.findings])
        for e in run.events:
            texts.update((e.text, e.arguments, e.error, e.source, e.call_id, e.document, e.ref, e.reason))
        self.rows |= bit
        for text in filter(None, texts):
            if text in holders:
                holders[text] |= bit
            else:
                holders[text] = bit
                self._chars += len(text)

    def pack(self, wanted: int, unused: int = 0) -> Pack:
        """Of the wanted rows alone. The texts that the same rows hold make one passage."""
        texts = defaultdict(list)
        for text, rows in self._holders.items():
            texts[rows & wanted].append(text)
        texts.pop(0, None)
        joined = ("\0".join([*each, ""]) for each in texts.values())
        passages = [searchable(text + unescaped(text) if "\\" in text and "\\u" in text else text) for text in joined]
        holders = json.dumps([[*accumulate(map(len, passages))], [*texts]])
        return Pack(f"{wanted | unused:x}", b"".join(passages), holders)


class Packer:
    """Packs the rows that one writer adds, while it still has their verdicts. Not thread-safe."""

    def __init__(self) -> None:
        self._draft = Draft()
        self._written_s: dict[int, float] = {}
        self._last_row = 0

    def add(self, database: sqlite3.Connection, row: int, verdict: Verdict, written_s: float) -> None:
        """Call it in the transaction that wrote the row."""
        if row <= self._last_row or row // BLOCK_ROWS != self._last_row // BLOCK_ROWS or self._draft.is_full:
            self._save(database, next_row=row)
        self._draft.add(row, verdict)
        self._written_s[row], self._last_row = written_s, row

    def _save(self, database: sqlite3.Connection, next_row: int) -> None:
        draft, written_s, block = self._draft, self._written_s, self._last_row // BLOCK_ROWS
        self._draft, self._written_s = Draft(), {}
        # A row may since have been erased, or rolled back and its number given to another run.
        stored = stored_rows(database, block)
        ours = sum(row_bit(row) for row in stored if row < next_row and stored[row] == written_s.get(row))
        # The unused numbers of a block that is over stay unused, so a search need not look for them.
        unused = WHOLE_BLOCK - sum(map(row_bit, stored)) if block < next_row // BLOCK_ROWS else 0
        if ours:
            draft.pack(ours, unused).save(database, block)


def stored_rows(database: sqlite3.Connection, block: int) -> dict[int, float]:
    """The block's rows, and when each was written."""
    query = "SELECT id, written_s FROM verdicts WHERE id >= ? AND id < ?"
    return dict(database.execute(query, (block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS)))


def row_bit(row: int) -> int:
    return 1 << row % BLOCK_ROWS


def searchable(text: str) -> bytes:
    return text.casefold().encode(errors="surrogatepass")
