"""A verdict's rows: writing them, and reading them back past any damage."""

import json
import sqlite3
from collections.abc import Iterator
from hashlib import blake2b

from otel_evidence._diagnosis.facets import ended_ms, facets, rank
from otel_evidence._health.wording import escape_surrogates
from otel_evidence._model import Verdict, names
from otel_evidence._store.connections import Connection
from otel_evidence._store.database import PAGE_BYTES, DamageError
from otel_evidence._store.documents import from_document

_INSERT = """INSERT OR IGNORE INTO verdicts (identity, trace_id, written_s, events, padding, document)
    VALUES (?, ?, ?, ?, zeroblob(?), ?)"""


def insert(database: sqlite3.Connection, verdict: Verdict, document: str, now_s: float, *, replace: bool) -> int | None:
    """Returns the new row, if any. A run that arrives twice is kept once, in its fuller form. With `replace`, the later
    of two equals stands.
    """
    run = verdict.run
    key, trace = identity(verdict), run.trace_id and trace_key(run.trace_id)
    values = (key, trace, now_s, len(run.events), PAGE_BYTES, document)
    added = database.execute(_INSERT, values)
    if not added.rowcount:
        database.execute("DELETE FROM verdicts WHERE identity = ? AND events < ?", (key, len(run.events) + replace))
        added = database.execute(_INSERT, values)
    if not (added.rowcount and (row := added.lastrowid)):
        return None
    refs = {(ref_digest(event.ref), row) for event in run.events if event.ref is not None}
    database.executemany("INSERT INTO refs VALUES (?, ?)", refs)
    summarise(database, row, verdict)
    return row


def summarise(database: sqlite3.Connection, row: int, verdict: Verdict) -> None:
    """Writes what the verdict is counted, sorted and found by, unless it has been pruned in the meantime."""
    about = facets(verdict)
    who = [name and escape_surrogates(name) for name in (about.service, about.agent, about.release, about.model)]
    digests = [None if name is None else id_digest(name) for name in (verdict.run_id, verdict.span_id, verdict.session)]
    findings = json.dumps(about.findings, separators=(",", ":")) if about.findings else "[]"
    database.execute(
        "INSERT OR IGNORE INTO summaries SELECT verdicts.id, ?, ?, ?, ?, ?, ?, ?, ?, ?, label, ?, ?, ?"
        " FROM verdicts LEFT JOIN labels USING (identity) WHERE verdicts.id = ?",
        (rank(verdict), ended_ms(verdict), about.status.value, int(about.muted), *who, findings, *digests, row),
    )


def read(connection: Connection, row: int) -> Verdict | None:
    """None if the row has been pruned. Raises `DamageError` if it cannot be read."""
    # As bytes, since sqlite3 would put text that is not UTF-8 into its error.
    for (document,) in connection.query("SELECT CAST(document AS BLOB) FROM verdicts WHERE id = ?", row):
        try:
            return from_document(document.decode())
        except (ValueError, TypeError, AttributeError) as error:
            raise DamageError(f"{connection.path}: a verdict is damaged, or was written by a newer release") from error
    return None


def reachable(connection: Connection) -> Iterator[int]:
    """The rows of a damaged store that can still be reached, found by stepping over the pages that cannot."""
    [(last,)] = connection.query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'verdicts'")
    row = failures = 0
    while row < last:
        try:
            [(row,)] = connection.query("SELECT min(id) FROM verdicts WHERE id > ?", row)
        except DamageError:
            failures += 1
            row += 1 + failures // 1000  # after months of pruning the first row has a number in the millions
        else:
            if row is None:
                return
            failures = 0
            yield row


def ref_digest(ref: str) -> bytes:
    return _digest(_without_tags(ref))


def id_digest(text: str) -> int:
    """Equal for ids that differ only in case or in the white space around them."""
    return int.from_bytes(_digest(text.strip().lower())[:6])


def trace_key(trace_id: str) -> str:
    return escape_surrogates(trace_id).strip().lower()


def identity(verdict: Verdict) -> bytes:
    """Seeding `random` repeats trace ids but not times, and event lists reuse run ids freely."""
    run = verdict.run
    if run.trace_id:
        time_ns = run.end_ns if verdict.final is None else run.events[verdict.final].time_ns
        return _digest(f"{run.trace_id} {run.run_id} {verdict.span_id} {time_ns}")
    events = [(e.kind, e.time_ns, e.source, e.call_id, e.text, e.arguments, e.error) for e in run.events]
    about = (run.run_id, run.service, run.agent, run.release, run.model, run.session, run.end_ns)
    return _digest(_without_tags(json.dumps([about, events])))


def _without_tags(text: str) -> str:
    """The tag of a redacted value differs from process to process."""
    return names.PLACEHOLDER.sub("[REDACTED]", text)


def _digest(text: str) -> bytes:
    return blake2b(text.encode("utf-8", "backslashreplace"), digest_size=16).digest()
