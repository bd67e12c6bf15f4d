"""Counts, sorts and finds stored runs by their summaries, without reading the runs themselves."""

import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from otel_evidence._diagnosis.facets import Facets
from otel_evidence._model import Status, Verdict
from otel_evidence._store import rows
from otel_evidence._store.connections import Connection
from otel_evidence._store.database import DamageError, is_current, transaction
from otel_evidence._store.search import Search

#: The filters that compare one column. An empty value asks for the runs that have none.
COLUMNS = ("status", "service", "agent", "release", "model", "label")
_FACETS = "status, muted, service, agent, release, model, findings"
_MINUTE_MS, _HOUR_MS, _DAY_MS = 60_000, 3_600_000, 86_400_000
_FEW_ROWS = 10_000
_IS_NAMED = """:digest IN (run_digest, span_digest, session_digest)
    OR id IN (SELECT id FROM verdicts WHERE trace_id = :trace)
    OR id IN (SELECT verdict FROM refs WHERE digest IN (:ref, :lower_ref))"""


@dataclass(frozen=True, slots=True)
class Filters:
    #: By the names in `COLUMNS`, and "finding" and "source".
    values: Mapping[str, str] = field(default_factory=dict)
    muted: bool | None = None
    from_ms: int | None = None
    to_ms: int | None = None
    words: str = ""


class Cell(NamedTuple):
    """The runs of one kind."""

    about: Facets
    label: str | None
    runs: int
    newest_row: int


class Index:
    """Thread-safe. No call works for much longer than `slice_s`; `advance` says how much is still to do."""

    def __init__(self, connection: Connection, *, slice_s: float = 0.5) -> None:
        self.connection = connection
        self._query = connection.query
        self._slice_s = slice_s
        self._lock = threading.Lock()
        self._search = lru_cache(maxsize=16)(Search)
        self._summarised_to = 0

    def catch_up(self) -> float:
        """Summarises the runs that an earlier release wrote. Returns the share that is done."""
        return self.advance("")

    def advance(self, words: str) -> float:
        """Catches up, then searches on. Returns the share that is done."""
        with self._lock:
            deadline_s = time.monotonic() + self._slice_s
            done = self._catch_up(deadline_s - self._slice_s / 2)  # one view may ask for this three times
            return self._search(words).advance(self.connection, deadline_s) if words and done == 1 else done

    def is_complete(self) -> bool:
        """Whether every run has its summary. Unlike `advance`, this writes nothing."""
        with suppress(DamageError), self.connection.open() as database:
            missing = "SELECT (SELECT count(*) FROM verdicts) - (SELECT count(*) FROM summaries)"
            return is_current(database) and not database.execute(missing).fetchone()[0]
        return False

    def size(self) -> int:
        return int(self._query("SELECT count(*) FROM summaries")[0][0])

    def in_trace(self, trace_id: str) -> list[int]:
        return [row for (row,) in self._query("SELECT id FROM verdicts WHERE trace_id = :trace", **_names(trace_id))]

    def version(self) -> list[int | None]:
        """Changes whenever a run or a label is written or erased."""
        parts = ("min(id) FROM verdicts", "max(id) FROM verdicts", "max(id) FROM labels", "count(*) FROM labels")
        with self.connection.open(write=True) as database:
            return list(database.execute("SELECT " + ", ".join(f"(SELECT {part})" for part in parts)).fetchone())

    def page(self, filters: Filters, offset: int, limit: int, *, newest_first: bool = False) -> tuple[int, list[int]]:
        """How many runs pass the filters, and these rows of them. Runs whose id is the words searched for lead."""
        where, values = self._where(filters)
        order = "ended_ms DESC, id DESC" if newest_first else "rank, ended_ms DESC, id DESC"
        [(total,)] = self._query(f"SELECT count(*) FROM summaries WHERE {where}", **values)
        named: list[int] = []
        if filters.words:  # these are asked for apart, or every run that was found would have to be sorted
            query = f"SELECT id FROM summaries WHERE ({_IS_NAMED}) AND {where} ORDER BY run_digest != :digest, {order}"
            named = [row for (row,) in self._query(query, **values, **_names(filters.words))]
        leading = named[offset : offset + limit]
        values |= {"named": json.dumps(named), "limit": limit - len(leading), "offset": max(0, offset - len(named))}
        query = f"""SELECT id FROM summaries WHERE {where} AND id NOT IN (SELECT value FROM json_each(:named))
            ORDER BY {order} LIMIT :limit OFFSET :offset"""
        return total, leading + [row for (row,) in self._query(query, **values)]

    def counts(self, filters: Filters) -> tuple[list[Cell], list[tuple[int, Status, int]]]:
        """The runs by kind, and by time and status. One pass over the index on kinds gives both, with no sort."""
        where, values = self._where(filters)
        times = "json_group_array(ended_ms) FILTER (WHERE ended_ms IS NOT NULL)"
        kind = f"{_FACETS}, label"
        query = f"SELECT {kind}, count(*), max(id), {times} FROM summaries WHERE {where} GROUP BY {kind}"
        cells, times_ms = [], defaultdict[Status, list[int]](list)
        for *columns, label, count, newest, ended in self._query(query, **values):
            cells.append(Cell(about := _facets(columns), label, count, newest))
            times_ms[about.status] += json.loads(ended)
        return cells, _trend(times_ms)

    def counts_by_day(self) -> Iterator[tuple[Facets, int]]:
        # SQLite's division rounds towards zero, which is up before 1970.
        midnight = f"ended_ms - (ended_ms % {_DAY_MS} + {_DAY_MS}) % {_DAY_MS}"
        query = f"SELECT {_FACETS}, {midnight} AS day, count(*) FROM summaries GROUP BY day, {_FACETS}"
        for *columns, day_ms, count in self._query(query):
            day = None if day_ms is None else (date(1970, 1, 1) + timedelta(milliseconds=day_ms)).isoformat()
            yield _facets(columns)._replace(day=day), count

    def find(self, name: str) -> list[int]:
        """The rows that a key, run id, trace id, span id, session or ref names: the likeliest first."""
        run_id, _, number = name.strip().rpartition("~")
        with_id = "SELECT id FROM summaries WHERE run_digest = :digest"
        found = self._query(f"{with_id} ORDER BY id", **_names(name))
        if not found and number.isdecimal() and len(number) < 18:
            query = f"{with_id} AND id = :row" if run_id else "SELECT id FROM summaries WHERE id = :row"
            found = self._query(query, **_names(run_id), row=int(number))
        # The plus keeps SQLite from reading the whole table through the index on rank.
        found = found or self._query(f"SELECT id FROM summaries WHERE {_IS_NAMED} ORDER BY +rank, id", **_names(name))
        return [row for (row,) in found]

    def entries(self, wanted: list[int]) -> Iterator[tuple[int, str, str | None, Verdict | None]]:
        """Each row with its key, its label and its verdict, which is None if it is damaged.

        The key is the run's id. Where ids repeat, that of each later run also has its row: "r1~57". "~57" is a key too.
        """
        listed = "(SELECT value FROM json_each(:rows))"
        chosen = json.dumps(wanted)
        labels = dict(self._query(f"SELECT id, label FROM summaries WHERE id IN {listed}", rows=chosen))
        same_id = f"run_digest IN (SELECT run_digest FROM summaries WHERE id IN {listed})"
        firsts = self._query(f"SELECT min(id) FROM summaries WHERE {same_id} GROUP BY run_digest", rows=chosen)
        for row in wanted:
            try:
                if verdict := rows.read(self.connection, row):
                    yield row, verdict.run_id + ("" if (row,) in firsts else f"~{row}"), labels.get(row), verdict
            except DamageError:
                yield row, f"~{row}", labels.get(row), None

    def _where(self, filters: Filters) -> tuple[str, dict[str, object]]:
        values: dict[str, object] = {name: value or None for name, value in filters.values.items() if name in COLUMNS}
        conditions = ["1", *(f"{name} IS :{name}" for name in values), _blames(filters.values, values)]
        for condition, name in (("muted =", "muted"), ("ended_ms >=", "from_ms"), ("ended_ms <", "to_ms")):
            if (value := getattr(filters, name)) is not None:
                conditions.append(f"{condition} :{name}")
                values[name] = value
        if filters.words:
            with self._lock:
                first, marks = self._search(filters.words).marks()
            values |= {"first": first, "marks": marks}
            # Over many rows, the plus makes SQLite prefer the index that saves it a sort.
            conditions.append(f"{'+id' if len(marks) > _FEW_ROWS else 'id'} BETWEEN :first AND :first + length(:marks)")
            conditions.append("substr(:marks, id - :first + 1, 1) = CAST('1' AS BLOB)")
        return " AND ".join(conditions), values

    def _catch_up(self, deadline_s: float) -> float:
        with self.connection.open(write=True) as database:
            [(last,)] = database.execute("SELECT coalesce(max(id), 0) FROM verdicts")
            query = "SELECT id FROM verdicts WHERE id > ? AND id NOT IN (SELECT id FROM summaries) ORDER BY id"
            since = self._summarised_to if self._summarised_to <= last else 0
            missing = [] if not since and self.is_complete() else [row for (row,) in database.execute(query, (since,))]
        for start in range(0, len(missing), 100):
            if start and time.monotonic() >= deadline_s:
                done = self.size()
                return done / (done + len(missing) - start)
            with self.connection.open(write=True) as database, transaction(database):
                for row in missing[start : start + 100]:
                    with suppress(DamageError):
                        if verdict := rows.read(self.connection, row):
                            rows.summarise(database, row, verdict)
        self._summarised_to = last
        return 1.0


def _blames(wanted: Mapping[str, str], values: dict[str, object]) -> str:
    """`Facets.groups` as a condition on the findings' JSON: [["value_mismatch","policy"],["evidence_gap",null]]."""
    code, source = wanted.get("finding"), wanted.get("source")
    if code == "":
        return "0" if source else "findings = '[]'"
    if code is None and source == "":
        return """NOT instr(findings, '"]')"""
    start = "" if code is None else f"[{json.dumps(code)}"
    end = "" if source is None else f"{json.dumps(source or None)}]"
    values["blame"] = f"{start},{end}"
    return "instr(findings, :blame)" if start or end else "1"


def _names(name: str) -> dict[str, object]:
    name = name.strip()
    refs = {"ref": rows.ref_digest(name), "lower_ref": rows.ref_digest(name.lower())}
    return {"digest": rows.id_digest(name), "trace": rows.trace_key(name), **refs}


def _trend(times_ms: Mapping[Status, list[int]]) -> list[tuple[int, Status, int]]:
    """Counts for each minute, hour or day, as the length of the period allows."""
    timed = [each for each in times_ms.values() if each]
    period_ms = max(map(max, timed), default=0) - min(map(min, timed), default=0)
    step_ms = _MINUTE_MS if period_ms <= _DAY_MS else _HOUR_MS if period_ms <= 60 * _DAY_MS else _DAY_MS
    return [
        (steps * step_ms, status, count)
        for status, each in times_ms.items()
        for steps, count in Counter([ms // step_ms for ms in each]).items()
    ]


def _facets(columns: list[Any]) -> Facets:
    status, muted, service, agent, release, model, findings = columns
    pairs = tuple((code, source) for code, source in json.loads(findings))
    return Facets(Status(status), bool(muted), service, agent, release, model, pairs)
