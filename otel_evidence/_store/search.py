"""Finds text in stored runs.

There is no full-text index: one would slow every write, and would keep the words of pruned runs on disk. A search reads
the runs from the newest back, a slice of time at each request, and remembers how far it got.
"""

import json
import re
import time
from collections.abc import Iterator
from typing import Any

from otel_evidence._health.wording import unescaped
from otel_evidence._model import Kind
from otel_evidence._store.connections import Connection
from otel_evidence._store.documents import KEYS

_ROWS_AT_ONCE = 500
# Mapping the file reads it three times as fast, but a process dies if another program cuts a file that it has mapped.
_MAP_FROM_ROWS = 5000
_MAP_BYTES = 2**31
# Letters, with digits and spaces: "order 12", but not "12" or "a:b", which the JSON around a run's texts may hold.
_PLAIN_WORDS = re.compile(r"(?=.{0,500}[^\W\d_])(?:[^\W_]| ){1,500}")
_OWN_WORDS = " ".join(["true false null", *Kind, *(key for keys in KEYS.values() for key in keys)])
_RUN_KEYS = ("run_id", "trace_id", "span_id", "service", "agent", "release", "model", "session")
_EVENT_KEYS = ("text", "arguments", "error", "source", "call_id", "document", "ref", "reason")


class Search:
    """The rows found so far for some words, in any case. Not thread-safe."""

    def __init__(self, words: str) -> None:
        self.found: list[int] = []
        self._words = words.lower()
        # SQLite passes over most documents, and Python looks closely at the rest.
        self._patterns = list({_pattern(words, escaped=False), _pattern(words, escaped=True)})
        self._is_plain = bool(_PLAIN_WORDS.fullmatch(words)) and self._words not in _OWN_WORDS
        #: The rows from `_low` up to, but not including, `_high` have been read.
        self._low = self._high = 0

    def advance(self, connection: Connection, deadline_s: float) -> float:
        """Reads on until the deadline. Returns the share of the store that has been read."""
        [(first, end)] = connection.query("SELECT (SELECT min(id) FROM verdicts), (SELECT max(id) + 1 FROM verdicts)")
        if first is None:
            return 1.0
        if not first <= self._high <= end:  # this is the first slice, or all that was read is gone
            self.found, self._low, self._high = [], end, end
        if self._low - first + end - self._high > _MAP_FROM_ROWS:
            connection.query(f"PRAGMA mmap_size = {_MAP_BYTES}")
        try:
            self._read_until(connection, first, end, deadline_s)
        finally:
            connection.query("PRAGMA mmap_size = 0")
        return float((self._high - max(first, self._low)) / (end - first))

    def _read_until(self, connection: Connection, first: int, end: int, deadline_s: float) -> None:
        while self._high < end or self._low > first:
            if self._high < end:
                top = min(end, self._high + _ROWS_AT_ONCE)
                self._read(connection, self._high, top)
                self._high = top
            else:
                self._read(connection, self._low - _ROWS_AT_ONCE, self._low)
                self._low -= _ROWS_AT_ONCE
            if time.monotonic() >= deadline_s:
                break

    def _read(self, connection: Connection, low: int, high: int) -> None:
        is_like = " OR ".join("document LIKE ?" for _ in self._patterns)
        query = f"SELECT id, CAST(document AS BLOB) FROM verdicts WHERE id >= ? AND id < ? AND ({is_like})"
        with connection.open() as database:
            candidates = database.execute(query, (low, high, *self._patterns))
            self.found += [row for row, document in candidates if self._is_in(document)]

    def _is_in(self, document: bytes) -> bool:
        # Parsing costs ten times as much, which tells when a word is in most runs.
        if self._is_plain and self._words.encode() in document.partition(b',"run":{')[2].lower():
            return True
        try:
            return any(
                self._words in text.lower() or ("\\u" in text and self._words in unescaped(text).lower())
                for text in _texts(json.loads(document))
                if text
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            return False  # damaged


def _texts(verdict: dict[str, Any]) -> Iterator[str | None]:
    yield verdict.get("answer")
    for event in verdict["run"]["events"]:
        yield from map(event.get, _EVENT_KEYS)
    yield from map(verdict["run"].get, _RUN_KEYS)
    yield from (finding["message"] for finding in verdict.get("findings", ()))


def _pattern(words: str, *, escaped: bool) -> str:
    """For LIKE, which ignores the case of ASCII alone. It may match too much, but never too little."""

    def piece(character: str) -> str:
        if character in '"\\' or not character.isprintable():
            return "%"
        if character.isascii():
            return character
        if character.lower() != character.upper():
            return "%"
        return json.dumps(character)[1:-1].replace("\\", "%") if escaped else character

    return f"%{''.join(map(piece, words))}%"
