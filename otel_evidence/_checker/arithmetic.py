"""The numbers that an analyst would work out from the evidence, from the likeliest ways to the least."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise, permutations
from statistics import median
from typing import NamedTuple

from otel_evidence._checker.equality import MAGNITUDES
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.search import Found
from otel_evidence._checker.tables import Cell, Table
from otel_evidence._text.units import family
from otel_evidence._text.values import Value

_PLAIN = (None, "count")
_MAX_SUBSET, _MAX_PRICES = 7, 60


class Operand(NamedTuple):
    #: In the base unit of its kind.
    size: float
    #: Its unit's family, "count", or None if nothing says.
    kind: str | None
    facts: tuple[Fact, ...] = ()
    #: As it was written, for a length of time that multiplies a rate.
    number: float = 0.0

    @classmethod
    def of(cls, value: Value, *facts: Fact) -> "Operand":
        return cls(value.size, family(value.unit), facts, value.number)


class Result(NamedTuple):
    size: float
    method: str
    facts: tuple[Fact, ...]


def of_pairs(said: Value, operands: Sequence[Operand]) -> Iterator[Result]:
    """Only what gives the kind of thing that was said: money is never the sum of a price and a count."""
    kind = family(said.unit)
    for a, b in permutations(operands, 2):
        if a.facts and a.facts == b.facts and a.size == b.size:
            continue  # one number, given twice
        facts = a.facts + b.facts
        if _alike(a.kind, b.kind):
            if _gives(a.kind or b.kind, kind) and a.size >= b.size:
                yield Result(a.size + b.size, "sum", facts)
                yield Result(a.size - b.size, "difference", facts)
            if b.size and kind == "percent" and a.kind != "percent":
                yield Result(100 * a.size / b.size, "share", facts)
                yield Result(100 * (a.size - b.size) / b.size, "growth", facts)
                if a.kind in _PLAIN:
                    yield Result(100 * a.size / (a.size + b.size or 1), "share", facts)
            elif b.size and kind in _PLAIN and a.size > b.size:
                yield Result(a.size / b.size, "ratio", facts)
        elif kind == "percent" and b.number and "duration" in (a.kind, b.kind) and a.number < b.number:
            yield Result(100 * a.number / b.number, "share", facts)  # "37 of 40 days"
        if kind in _PLAIN and said.step < 1 and a.kind == b.kind == "percent":
            yield Result(a.size - b.size, "difference", facts)  # in points
        if _gives(a.kind, kind) or (a.kind is None and kind != "percent"):
            if b.kind == "percent" and a.kind != "percent":
                part = a.size * b.size / 100
                yield from (Result(size, "percentage", facts) for size in (part, a.size - part, a.size + part))
            elif b.number and b.number != 1 and (b.kind != a.kind or b.kind in _PLAIN) and b.kind != "money":
                yield Result(a.size * b.number, "product", facts)
                yield Result(a.size / b.number, "quotient", facts)
    if kind == "percent":
        yield from (Result(100 - a.size, "rest", a.facts) for a in operands if a.kind == "percent")
        yield from (
            Result(100 - 100 * a.size, "rest", a.facts) for a in operands if a.kind is None and 0.5 < a.size < 1
        )
    elif kind == "money":  # by the month and by the year
        yield from (Result(a.size * n, "product", a.facts) for a in operands if a.kind == "money" for n in (12, 1 / 12))


def of_several(said: Value, operands: Sequence[Operand]) -> Iterator[Result]:
    """Sums of three or more, perhaps less one of them, and a price pro-rated over days."""
    kind = family(said.unit)
    alike = [operand for operand in operands if _gives(operand.kind, kind) and operand.size][:_MAX_SUBSET]
    for size in range(3, len(alike) + 1):
        for some in combinations(alike, size):
            total, facts = sum(one.size for one in some), sum((one.facts for one in some), ())
            yield Result(total, "sum", facts)
            yield from (Result(total - 2 * one.size, "sum", facts) for one in some if size <= 4)
    counts = [o for o in operands if o.kind in (*_PLAIN, "duration", "percent") and o.number > 1][:4]
    for price in alike[:4] if kind == "money" else ():
        for part in counts:
            times = part.number / 100 if part.kind == "percent" else part.number
            for other in alike[:4]:
                facts = price.facts + part.facts + other.facts
                yield from (Result(price.size * times + sign * other.size, "sum", facts) for sign in (1, -1))
                yield from (Result((price.size + sign * other.size) * times, "product", facts) for sign in (1, -1))
            for whole in dict.fromkeys((30, 31, 365, 12, *(other.number for other in counts))):
                if part.number < whole and part.kind != "percent":
                    share = price.size * part.number / whole
                    yield from (
                        Result(size, "pro rata", price.facts + part.facts) for size in (share, price.size - share)
                    )
                elif whole in (100, 1000):  # so much for every hundred
                    yield Result(price.size * part.number / whole, "pro rata", price.facts + part.facts)


def of_one_key(operands: Iterable[Operand]) -> Iterator[Result]:
    """The difference between two fields of one name, such as an item's price and that of the one that replaces it."""
    by_key: dict[str, dict[float, Operand]] = {}
    for operand in operands:
        by_key.setdefault(operand.facts[0].key, {}).setdefault(operand.size, operand)
    for key, alike in by_key.items():
        for a, b in combinations(list(alike.values())[:_MAX_PRICES], 2) if key else ():
            yield Result(a.size - b.size, "difference", a.facts + b.facts)


def of_runs(said: Value, operands: Sequence[Operand]) -> Iterator[Result]:
    """The sum or mean of numbers that the answer lists one after another."""
    alike = [operand for operand in operands if _gives(operand.kind, family(said.unit))]
    for start in range(len(alike)):
        total, facts = 0.0, alike[start].facts[:0]
        for count, operand in enumerate(alike[start:], 1):
            total, facts = total + operand.size, facts + operand.facts[:1]
            if count > 1:
                yield Result(total, "sum", facts)
                yield Result(total / count, "average", facts)


def of_columns(said: Value, table: Table, groups: Sequence[frozenset[int]]) -> Iterator[Result]:
    kind = family(said.unit)
    for cells in table.columns.values():
        unit = family(cells[0].value.unit)
        for group in groups if len(cells) > 1 else ():
            some = [cell for cell in cells if cell.row in group]
            sizes, facts = [cell.value.size for cell in some], tuple(cell.fact for cell in some[:8])
            if len(some) > 1 and (_gives(unit, kind) or unit is None):
                scale = said.scale if unit is None else 1
                if said.step > 1 and 0 < sum(sizes) < abs(said.number) / 500:  # the table may be in 万 or millions
                    yield from (Result(sum(sizes) * size, "sum", facts) for size in MAGNITUDES)
                yield Result(sum(sizes) * scale, "sum", facts)
                if kind == "money" and said.step < 1 == cells[0].value.step:
                    yield Result(sum(sizes) / 100, "sum", facts)  # of cents
                yield Result(sum(sizes) / len(sizes) * scale, "average", facts)
                if len(some) == len(cells):
                    yield Result(median(sizes) * scale, "average", facts)
                    yield Result((max(sizes) - min(sizes)) * scale, "difference", facts)
            if kind == "percent" and 0 < len(some) < len(cells) and (total := sum(c.value.size for c in cells)):
                yield Result(100 * sum(sizes) / total, "share", facts)
            if kind in ("money", None) and unit in ("money", None):
                yield from _times_quantity(some, table)
    if kind == "percent":
        yield from (Result(100 * len(group) / len(table.rows), "share", _heads(table, group)) for group in groups)


def of_rows(said: Value, table: Table, groups: Sequence[frozenset[int]]) -> Iterator[Result]:
    """Between the cells of a row that the statement names."""
    for (row,) in [group for group in groups if len(group) == 1][:2]:
        cells = [cell for cells in table.columns.values() for cell in cells if cell.row == row]
        yield from of_pairs(said, [Operand.of(cell.value, cell.fact) for cell in cells]) if len(cells) < 6 else ()


def of_series(said: Value, table: Table) -> Iterator[Result]:
    """From each row to the next and from the first to the last, and one column's total against another's."""
    kind = family(said.unit)
    columns = [cells for cells in table.columns.values() if 1 < len(cells) <= 60]
    for cells in columns:
        for first in range(0, 12, 3) if len(cells) == 12 else ():  # the months of a quarter
            yield Result(
                total_of(cells[first : first + 3]).size, "sum", tuple(cell.fact for cell in cells[first : first + 3])
            )
        for old, new in (*pairwise(cells), (cells[0], cells[-1])):
            change, facts = new.value.size - old.value.size, (old.fact, new.fact)
            if kind == "percent" and old.value.size and new.value.size:
                yield from (Result(100 * change / base.value.size, "growth", facts) for base in (old, new))
            if _gives(family(old.value.unit), kind) or old.value.unit is None:
                yield Result(change, "difference", facts)
    yield from of_pairs(said, [total_of(cells) for cells in columns[:5]])


def of_counts(table: Table, found: Found) -> Iterator[Result]:
    for group in table.groups(found):
        yield Result(len(group), "count" if len(group) == len(table.rows) else "count of some", _heads(table, group))
    kinds: dict[str, set[str]] = {}
    for row in table.rows:
        for fact in row:
            if found.anchors.among(fact.reading.key_tokens):
                kinds.setdefault(fact.field.key, set()).add(fact.reading.text)
    yield from (Result(len(texts), "count of some", _heads(table, frozenset([0]))) for texts in kinds.values())


def of_classes(table: Table) -> Iterator[Result]:
    return (Result(len(rows), "count of some", _heads(table, rows)) for rows in table.classes)


def total_of(cells: Sequence[Cell]) -> Operand:
    total = sum(cell.value.size for cell in cells)
    return Operand(total, family(cells[0].value.unit), tuple(cell.fact for cell in cells[:8]), total)


def _times_quantity(cells: Sequence[Cell], table: Table) -> Iterator[Result]:
    for others in table.columns.values() if cells else ():
        counts = {cell.row: cell.value.number for cell in others}
        if (others[0].value.unit in ("count", "duration", "percent") or max(counts.values()) <= 1) and all(
            cell.row in counts for cell in cells
        ):
            total = sum(cell.value.size * counts[cell.row] for cell in cells)
            yield Result(total, "sum", tuple(cell.fact for cell in cells[:8]))


def _heads(table: Table, group: frozenset[int]) -> tuple[Fact, ...]:
    return tuple(table.rows[at][0] for at in sorted(group)[:4] if table.rows[at])


def _alike(one: str | None, other: str | None) -> bool:
    return one == other or one is None or other is None


def _gives(operand: str | None, said: str | None) -> bool:
    return operand == said or (said in _PLAIN and operand != "percent") or (operand is None and said == "money")
