"""The turns that a store already holds of each session, for a service that starts in mid-conversation."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from otel_evidence._model import Run
from otel_evidence._store import rows
from otel_evidence._store.connections import Connection
from otel_evidence._store.database import StoreError

_MAX_RUNS, _MAX_TURNS = 100_000, 20
_RECENT = """SELECT session_digest, id FROM summaries
    WHERE id >= (SELECT id FROM verdicts WHERE written_s > ? ORDER BY written_s LIMIT 1) AND session_digest IS NOT NULL
    ORDER BY id DESC LIMIT ?"""
_SESSION = "SELECT json_extract(document, '$.run.session') FROM verdicts WHERE id = ? AND json_valid(document)"


class StoredSessions:
    """Those of the moment when it is made. Their runs are read only when they are asked for."""

    def __init__(self, connection: Connection, max_age_s: float) -> None:
        self._connection = connection
        self._rows: dict[int, list[int]] = defaultdict(list)
        with suppress(StoreError):
            for digest, row in connection.query(_RECENT, time.time() - max_age_s, _MAX_RUNS):
                self._rows[digest].append(row)

    def ids(self) -> Iterator[str]:
        """Of the sessions that have not been taken, as they were stored. This can take a second or two."""
        for newest, *_ in self._rows.values():
            with suppress(StoreError):
                yield from (session for (session,) in self._connection.query(_SESSION, newest) if session)

    def take(self, session: str) -> Iterator[Run]:
        """The session's latest runs, oldest first. They are given only once."""
        for row in reversed(self._rows.pop(rows.id_digest(session), [])[:_MAX_TURNS] if self._rows else []):
            with suppress(StoreError):
                if (verdict := rows.read(self._connection, row)) and verdict.session == session:
                    yield verdict.run
