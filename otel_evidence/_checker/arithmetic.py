"""The counts, totals, averages and changes that an analyst would work out from a list."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from statistics import median
from typing import NamedTuple

from otel_evidence._checker.facts import Fact
from otel_evidence._checker.search import Found
from otel_evidence._checker.tables import Cell, Table
from otel_evidence._text.units import family
from otel_evidence._text.values import Value

_MAX_PRICES, _MAX_SERIES, _MAX_TOTALS, _MAX_QUOTED = 60, 60, 4, 8

#: A value, and the facts that give it unless the answer alone does.
Given = tuple[Value, tuple[Fact, ...]]


class Result(NamedTuple):
    #: In the base unit of its kind.
    size: float
    method: str
    facts: tuple[Fact, ...]


def of_runs(said: Value, shown: Sequence[Given]) -> Iterator[tuple[int, Result]]:
    """The sum and mean of numbers that the answer lists one after another, and how many it skips before them."""
    alike = [(value, facts) for value, facts in shown if _gives(value, said)]
    for start, (first, _) in enumerate(alike):
        total, quoted = first.size, alike[start][1][:1]
        for count, (value, facts) in enumerate(alike[start + 1 :], 2):
            total, quoted = total + value.size, quoted + facts[:1]
            yield from ((start, Result(total, "sum", quoted)), (start, Result(total / count, "average", quoted)))


def of_rows(said: Value, table: Table, rows: frozenset[int]) -> list[Result]:
    key = (rows, said.unit, said.scale, is_counted(said))
    if key not in table.results:
        table.results[key] = list(_of_rows(said, table, rows))
    return table.results[key]


def _of_rows(said: Value, table: Table, rows: frozenset[int]) -> Iterator[Result]:
    kind = family(said.unit)
    for cells in table.columns.values():
        some = [cell for cell in cells if cell.row in rows]
        sizes, facts = [_size(cell, said) for cell in some], _facts(some)
        if len(some) > 1 and (_gives(cells[0].value, said) or cells[0].value.unit is None):
            yield Result(sum(sizes), "sum", facts)
            yield Result(sum(sizes) / len(sizes), "average", facts)
            if len(some) == len(cells):
                yield Result(median(sizes), "median", facts)
                yield Result(max(sizes) - min(sizes), "range", facts)
        if kind == "percent" and 0 < len(some) < len(cells) and (total := sum(_size(cell, said) for cell in cells)):
            yield Result(100 * sum(sizes) / total, "share", facts)
        if len(cells) > 1 and some and kind in ("money", None) and family(cells[0].value.unit) in ("money", None):
            yield from _times_quantity(some, table)
    heads = tuple(table.rows[at][0] for at in sorted(rows)[:4] if table.rows[at])
    if kind == "percent":
        yield Result(100 * len(rows) / len(table.rows), "share of rows", heads)
    elif is_counted(said):
        yield Result(len(rows) * said.scale, "count" if len(rows) == len(table.rows) else "count of some", heads)


def is_counted(said: Value) -> bool:
    """Rows may be days or weeks, too."""
    return said.step == 1 and (said.unit in (None, "count") or (said.unit == "duration" and said.scale >= 86_400))


def of_series(said: Value, table: Table) -> Iterator[Result]:
    """From each row to the next, and from the first to the last."""
    for cells in (cells for cells in table.columns.values() if 1 < len(cells) <= _MAX_SERIES):
        for quarter in (cells[first : first + 3] for first in range(0, 12, 3) if len(cells) == 12):
            yield Result(sum(_size(cell, said) for cell in quarter), "sum", _facts(quarter))
        for pair in (*pairwise(cells), (cells[0], cells[-1])):
            old, new = (_size(cell, said) for cell in pair)
            if said.unit == "percent" and old and new:
                yield from (Result(100 * (new - old) / base, "growth", _facts(pair)) for base in (old, new))
            if _gives(pair[0].value, said) or pair[0].value.unit is None:
                yield Result(new - old, "difference", _facts(pair))


def of_totals(said: Value, table: Table) -> Iterator[Result]:
    """One column's total against another's, as what was spent against the budget."""
    whole = [cells for cells in table.columns.values() if len(cells) > 1][:_MAX_TOTALS]
    totals = [(sum(_size(cell, said) for cell in cells), cells) for cells in whole]
    for (one, cells), (other, more) in combinations(totals, 2):
        (small, large), facts = sorted((abs(one), abs(other))), _facts([*cells[:4], *more[:4]])
        if said.unit == "percent" and small:
            yield Result(100 * small / large, "share", facts)
            yield from (Result(100 * (large - small) / base, "growth", facts) for base in (small, large))
        elif _gives(cells[0].value, said) or cells[0].value.unit is None:
            yield Result(one - other, "difference", facts)


def of_kinds(table: Table, found: Found) -> Iterator[Result]:
    """How many different values a column has that the statement names."""
    kinds: dict[str, dict[str, Fact]] = {}
    for fact in (fact for row in table.rows for fact in row if found.anchors.among(fact.reading.key_tokens)):
        kinds.setdefault(fact.field.key, {}).setdefault(fact.reading.text, fact)
    return (Result(len(facts), "count of some", tuple(facts.values())[:4]) for facts in kinds.values())


def of_one_key(prices: Iterable[tuple[float, Fact]]) -> Iterator[Result]:
    """The difference between two fields of one name, such as an item's price and that of the one that replaces it."""
    by_key: dict[str, dict[float, Fact]] = {}
    for price, fact in prices:
        by_key.setdefault(fact.key, {}).setdefault(price, fact)
    for key, alike in by_key.items():
        for one, other in combinations(list(alike)[:_MAX_PRICES], 2) if key else ():
            yield Result(one - other, "difference", (alike[one], alike[other]))


def _times_quantity(cells: Sequence[Cell], table: Table) -> Iterator[Result]:
    for counts in table.quantities:
        if all(cell.row in counts for cell in cells):
            yield Result(sum(cell.value.size * counts[cell.row] for cell in cells), "weighted sum", _facts(cells))


def _size(cell: Cell, said: Value) -> float:
    """A bare number is taken to be in the unit that was said."""
    return cell.value.size * (said.scale if cell.value.unit is None else 1)


def _facts(cells: Sequence[Cell]) -> tuple[Fact, ...]:
    return tuple(cell.fact for cell in cells[:_MAX_QUOTED])


def _gives(operand: Value, said: Value) -> bool:
    one, kind = family(operand.unit), family(said.unit)
    return one == kind or (kind in (None, "count") and one != "percent") or (one is None and kind == "money")
