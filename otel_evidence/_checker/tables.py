"""The lists in the evidence, as rows and columns to sum, count and rank."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.facts import SMALL_CHARS, Fact, Holder
from otel_evidence._checker.readings import NOTHING, Tokens
from otel_evidence._checker.search import Found
from otel_evidence._checker.sources import Origin
from otel_evidence._model import lazy
from otel_evidence._text.fields import Layout
from otel_evidence._text.units import NAMING
from otel_evidence._text.values import Sort, Value

_MAX_ROWS = 2000
_MAX_TABLES, _MAX_CLASSES = 6, 6


class Cell(NamedTuple):
    row: int
    fact: Fact
    value: Value


class Table:
    def __init__(self, about: Tokens, rows: Sequence[Sequence[Fact]], is_list: bool) -> None:
        self.about, self.rows, self.is_list = about, rows, is_list
        #: What was worked out from some of its rows, since many amounts of one answer ask for the same.
        self.results: dict[object, list[Any]] = {}

    @lazy
    def columns(self) -> dict[str, list[Cell]]:
        """The fields that hold one number, by key. Under keys that are data, as in {"north": 5}, all are one column."""
        columns: dict[str, list[Cell]] = {}
        is_flat = all(len(row) == 1 for row in self.rows)
        for at, row in enumerate(self.rows):
            for fact in row:
                numbers = [value for value in fact.reading.values if value.sort is Sort.QUANTITY and value.end]
                if len(fact.reading.values) == 3 and fact.reading.values[2].unit == "utc":
                    continue  # seconds since 1970
                if len(numbers) == 1 and numbers[0].unit not in NAMING and not fact.is_prose:
                    key = "" if is_flat else f"{fact.holder.record.key}.{fact.field.key}"
                    columns.setdefault(key, []).append(Cell(at, fact, numbers[0]))
        return columns

    @lazy
    def quantities(self) -> list[dict[int, float]]:
        """The columns by which a price may be multiplied, each by row."""
        return [
            {cell.row: cell.value.number for cell in cells}
            for cells in self.columns.values()
            if cells[0].value.unit in ("count", "duration", "percent") or all(cell.value.number <= 1 for cell in cells)
        ]

    @lazy
    def tokens(self) -> list[Tokens]:
        """What each row says. A key counts where it is data, or where its field says yes."""
        return [
            NOTHING.union(
                *(f.reading.key_tokens if f.reading.truth or len(row) == 1 else NOTHING for f in row),
                *(f.reading.tokens for f in row),
            )
            for row in self.rows
        ]

    @lazy
    def classes(self) -> list[tuple[Fact, frozenset[int]]]:
        """The rows that agree in a field which has few values, such as a status, each with one such field."""
        by_key: dict[str, dict[str, tuple[Fact, set[int]]]] = {}
        for at, row in enumerate(self.rows):
            for fact in row:
                alike = by_key.setdefault(f"{fact.holder.record.key}.{fact.key}", {})
                alike.setdefault(fact.reading.text, (fact, set()))[1].add(at)
        few = (alike for alike in by_key.values() if 1 < len(alike) <= min(_MAX_CLASSES, len(self.rows) - 1))
        return [(fact, frozenset(rows)) for alike in few for fact, rows in alike.values()][: 4 * _MAX_CLASSES]


def tables_of(found: Found, evidence: EvidenceIndex) -> list[Table]:
    """Those that hold the facts nearest to the statement, then those of the latest results."""
    holders: dict[Holder, None] = {}
    for fact in found.nearest(12):
        holder: Holder | None = fact.holder
        while holder and fact.source.origin is Origin.RESULT:
            holders[holder] = None
            holder = holder.parent
    for source in reversed(evidence.results[-4:]):
        holders.update(dict.fromkeys(_outermost(evidence.root(source), evidence, 4)))
    tables: dict[Table, Holder] = {}
    for holder in holders:
        if len(tables) < _MAX_TABLES and (table := table_at(holder, evidence)):
            tables.setdefault(table, holder)
    joined = (_across_results(holder, evidence) for table, holder in tables.items() if table.is_list)
    return [*tables, *dict.fromkeys(filter(None, joined))]


def _across_results(holder: Holder, evidence: EvidenceIndex) -> Table | None:
    """The same list in all results of its tool, as one: two pages, or two regions."""
    key = f"{holder.source.name} {holder.record.key}"
    if key not in evidence.tables:
        alike = {source.text: source for source in evidence.results if source.name == holder.source.name}
        lists = [
            table
            for source in (alike.values() if 1 < len(alike) <= _MAX_TABLES else ())
            for other in _outermost(evidence.root(source), evidence, 4)
            if (other.record.key, other.record.layout) == (holder.record.key, Layout.LIST)
            and (table := table_at(other, evidence))
        ]
        is_alike = len(lists) > 1 and len({table.rows[0][0].key for table in lists}) == 1
        rows = [row for table in lists for row in table.rows]
        evidence.tables[key] = Table(lists[0].about, rows, True) if is_alike else None
    joined: Table | None = evidence.tables[key]
    return joined


def table_at(holder: Holder, evidence: EvidenceIndex) -> Table | None:
    """The table that a record's parts form. At a result's root, that of all results of the same tool."""
    key = holder if holder.parent else holder.source.name
    if key not in evidence.tables:
        rows = _rows(holder, evidence) if holder.parent else _results(holder, evidence)
        about = holder.keys | holder.source.name_tokens | (holder.source.subject_tokens if holder.parent else NOTHING)
        evidence.tables[key] = Table(about, rows, holder.record.layout is Layout.LIST) if rows else None
    table: Table | None = evidence.tables[key]
    return table


def _rows(holder: Holder, evidence: EvidenceIndex) -> list[list[Fact]]:
    record = holder.record
    if record.layout is Layout.PROSE or len(record.parts) > _MAX_ROWS:
        return []
    inner = [_row(evidence.inner(holder, part), evidence) for part in record.records]
    if record.layout is Layout.LIST:
        return [*filter(None, inner), *([evidence.fact_at(holder.source, field.start)] for field in record.fields)]
    if len(inner) > 1 and len(record.fields) < len(inner):
        return list(filter(None, inner))
    facts = evidence.facts_of(holder)
    is_numbers = len(facts) > 1 and all(fact.reading.values and not fact.reading.text[:1].isalpha() for fact in facts)
    return [[fact] for fact in facts] if is_numbers and record.key else []


def _row(holder: Holder, evidence: EvidenceIndex) -> list[Fact]:
    """With the fields of a large part too, under which some APIs put all but the id."""
    large = [
        part
        for part in holder.record.records[:8]
        if part.layout is Layout.OBJECT and part.end - part.start > SMALL_CHARS
    ]
    inner = (fact for part in large[:1] for fact in evidence.fields_of(evidence.inner(holder, part)))
    return list(dict.fromkeys([*evidence.fields_of(holder), *inner]))


def _results(root: Holder, evidence: EvidenceIndex) -> list[list[Fact]]:
    alike = {source.text: source for source in evidence.results if source.name == root.source.name}
    if 1 < len(alike) <= 100:
        return [evidence.fields_of(evidence.root(source)) for source in alike.values()]
    return _rows(root, evidence) if len(alike) == 1 else []


def _outermost(holder: Holder, evidence: EvidenceIndex, depth: int) -> Iterator[Holder]:
    yield holder
    if depth and holder.record.layout is Layout.OBJECT:
        for part in holder.record.records[:4]:
            yield from _outermost(evidence.inner(holder, part), evidence, depth - 1)
