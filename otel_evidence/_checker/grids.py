"""The answer's own tables and lists: what their columns add up to, and how one column follows from others."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise, permutations
from operator import add, mul, sub, truediv
from statistics import median

from otel_evidence._checker.equations import is_relative, percentages
from otel_evidence._checker.expectations import Expected, amounts, kind, summed, worked
from otel_evidence._checker.statements import Statement
from otel_evidence._model import lazy
from otel_evidence._text.cues import says
from otel_evidence._text.values import Value
from otel_evidence._text.words import terms

#: The amounts of a column, by row.
Column = dict[int, Value]

_MAX_COLUMNS, _MAX_ROWS, _MAX_GRIDS = 8, 40, 12
#: How far from a list its total may be told.
_NEAR_CHARS = 160
_NAME_CHARS = 40
#: How many digits must come out right in other rows before a column's rule is believed.
_CONVINCING_DIGITS = 4
_RULES: tuple[tuple[str, Callable[[float, float], float]], ...] = (
    ("sum", add),
    ("difference", sub),
    ("product", mul),
    ("quotient", truediv),
)
_PERCENT_RULES: tuple[tuple[str, Callable[[float, float], float]], ...] = (
    ("share", lambda a, b: 100 * a / b),
    ("growth", lambda a, b: 100 * (a - b) / b),
    ("share", lambda a, b: 100 * a / (a + b)),
    ("difference", sub),
)


@dataclass(eq=False)
class Grid:
    #: Each has the cells of a table's row, or one item.
    rows: list[list[Statement]] = field(default_factory=list)
    columns: dict[tuple[str, str | None, int], Column] = field(default_factory=dict)
    #: The statements of the row that gives totals, and so is not among the rows.
    totals: list[Statement] = field(default_factory=list)
    #: Where each amount stands in the answer.
    places: dict[Value, int] = field(default_factory=dict)

    @lazy
    def names(self) -> list[set[str]]:
        """The tokens by which each row is told from the others."""
        heads = [row[0].lowered[: row[0].body or None] for row in self.rows]
        each = [set(terms(head)) if len(head) < _NAME_CHARS else set() for head in heads]
        return [name - set.intersection(*each) for name in each]

    @lazy
    def sums(self) -> list[Value]:
        """Of the columns that have an amount in each row."""
        full = (list(column.values()) for column in self.columns.values() if len(column) == len(self.rows))
        return [
            replace(cells[0], number=summed(cells).size / cells[0].scale)
            for cells in full
            if cells[0].unit != "percent"
        ]

    def adjoins(self, statement: Statement) -> bool:
        gaps = (self.rows[0][0].start - statement.end, statement.start - self.rows[-1][-1].end)
        return statement in self.totals or statement is self.rows[0][0].parent or 0 <= max(gaps) < _NEAR_CHARS


def grids_of(statements: Sequence[Statement]) -> list[Grid]:
    rows: dict[Statement, list[Statement]] = {}
    runs: list[list[Statement]] = []
    open_runs: dict[Statement | None, list[Statement]] = {}
    for one in statements:
        if one.parent and one.parent.is_cell:
            rows.setdefault(one.parent, [one.parent]).append(one)
            one = one.parent
        if not one.is_item:
            open_runs.clear()
        elif one not in (run := open_runs.setdefault(one.parent, []))[-1:]:
            runs += [] if run else [run]
            run.append(one)
    grids = (_grid([rows.get(one, [one]) for one in run]) for run in runs[:_MAX_GRIDS] if 1 < len(run) <= _MAX_ROWS)
    return [grid for grid in grids if grid.rows]


def _grid(rows: Sequence[list[Statement]]) -> Grid:
    grid = Grid()
    for row in rows:
        if len(grid.rows) > 1 and says("total", row[0].lowered) and not says("total", rows[0][0].lowered):
            grid.totals = row
            break
        for cell in row:
            seen: Counter[str | None] = Counter()
            for value in amounts(cell):
                key = (cell.label if cell.is_cell else "", kind(value), seen[kind(value)])
                grid.columns.setdefault(key, {})[len(grid.rows)] = value
                grid.places[value] = cell.start + value.start
                seen[kind(value)] += 1
        grid.rows.append(row)
    return grid


def totals(said: Value, statement: Statement, grids: Sequence[Grid]) -> Iterator[Expected]:
    is_total = says("total", statement.clause_text(said.start)) is not None
    is_whole = statement.lowered.endswith(" of the ", 0, said.start) or statement.text.endswith(":")
    for grid in grids:
        is_its_own = statement in grid.totals and statement.is_cell
        if (
            is_total
            and statement.is_item
            and not is_its_own
            and any(statement in row for row in (*grid.rows, grid.totals))
        ):
            earlier = [one for column in grid.columns.values() for one in column.values() if kind(one) == kind(said)]
            earlier = [one for one in earlier if grid.places[one] < statement.start + said.start]
            earlier += [
                one
                for one in amounts(statement)
                if kind(one) == kind(said) and one.end <= said.start and one not in earlier
            ]
            if len(earlier) > 1:
                yield summed(earlier, binds=kind(said) == "money")
                yield summed([last[0] for row in grid.rows if (last := amounts(row[-1])[-1:])])
        for (label, of_kind, nth), column in grid.columns.items():
            if len(column) < 2 or said in column.values() or (is_its_own and label != statement.label):
                continue
            if of_kind == kind(said) or (of_kind is None and label and kind(said) != "percent"):
                is_full = all(
                    len(grid.columns.get((label, of_kind, n), grid.rows)) == len(grid.rows) for n in (nth, nth + 1)
                )
                is_named = said.noun is not None and said.noun in (*terms(label), *grid.rows[0][-1].tokens)
                is_told = is_total or is_its_own or (is_whole and is_named)
                binds = is_full and is_told and of_kind != "percent" and grid.adjoins(statement)
                yield summed(list(column.values()), binds=binds)


def of_named_rows(said: Value, statement: Statement, grids: Sequence[Grid]) -> Iterator[Expected]:
    """The share of the rows that a statement names, or how far two of them are apart."""
    tokens = set(statement.tokens)
    is_gap, is_share = is_relative(said, statement), says("of the whole", statement.lowered) is not None
    for grid in grids:
        if said.unit == "percent" and grid.adjoins(statement):
            yield from _across(said, statement, grid.sums)
        named = [at for at, name in enumerate(grid.names) if name and name <= tokens and statement not in grid.rows[at]]
        for at in named[:2]:
            yield from _across(said, statement, [column[at] for column in grid.columns.values() if at in column])
        for column in grid.columns.values() if 0 < len(named) < 4 else ():
            cells = [column[at] for at in named if at in column and column[at].number]
            if len(cells) == 2 and kind(cells[0]) == kind(said):
                yield worked("difference", sub, *cells, binds=is_gap and len(named) == 2)
            if said.unit == "percent" and cells and kind(cells[0]) != "percent":
                yield from percentages(said, statement, (cells[0], cells[1]), is_only=is_gap) if len(cells) == 2 else ()
                whole = summed(list(column.values()))
                for part in [summed(cells), *(summed([cell]) for cell in cells)] if whole.low > 0 else ():
                    binds = is_share and len(column) == len(grid.rows)
                    yield Expected(
                        "share", 100 * part.low / whole.high, 100 * part.high / whole.low, part.operands, binds
                    )


def _across(said: Value, statement: Statement, row: Sequence[Value]) -> Iterator[Expected]:
    for a, b in combinations([value for value in row if value.number][:5], 2):
        if said.unit == "percent" and kind(a) == kind(b):
            yield from percentages(said, statement, (a, b), is_only=False)
        elif kind(said) == kind(a) == kind(b):
            yield worked("difference", sub, a, b)
        elif {kind(a), kind(b)} == {kind(said), None}:
            yield worked("average", truediv, *((a, b) if kind(a) else (b, a)))


def by_columns(grid: Grid, given: Container[Value]) -> Iterator[tuple[Value, Expected]]:
    """A rule that holds in all rows explains a column; one that holds in all but one shows the error there.

    `given` has the values that the evidence gives, which need no rule.
    """
    columns = [column for column in grid.columns.values() if len(column) > 1][:_MAX_COLUMNS]
    for at, column in enumerate(columns):
        if all(value in given for value in column.values()):
            continue
        # Two columns that both lack evidence must not vouch for each other.
        later = [other for other in columns[at + 1 :] if all(value in given for value in other.values())]
        best: dict[int, Expected] = {}
        for results in _rules(column, [*columns[:at], *later]):
            right = [column[row] for row, result in results.items() if result.fits(column[row])]
            digits = sum(value.significant_digits for value in {value.number: value for value in right}.values())
            if len(right) > 1 and digits >= _CONVINCING_DIGITS and len(results) - len(right) < 2:
                best = results if not best or len(right) == len(results) else best
                if len(right) == len(results):
                    break
        yield from ((column[row], result._replace(binds=True)) for row, result in best.items())


def _rules(column: Column, others: Sequence[Column]) -> Iterator[dict[int, Expected]]:
    is_percent = kind(next(iter(column.values()))) == "percent"
    sources = [{row: value for row, value in other.items() if value.number} for other in others]
    for a, b in permutations(sources, 2):
        rows = [row for row in column if row in a and row in b]
        for method, rule in _PERCENT_RULES if is_percent else _RULES:
            if any(worked(method, rule, a[row], b[row]).fits(column[row]) for row in rows[:2]):
                yield {row: worked(method, rule, a[row], b[row]) for row in rows}
    for a in sources:
        rows = [row for row in column if row in a]
        if is_percent and (total := summed(list(a.values())).size):
            yield {row: worked("share", lambda part: 100 * part / total, a[row]) for row in rows}
            method, growth = _PERCENT_RULES[1]
            yield {row: worked(method, growth, a[row], a[above]) for above, row in pairwise(a) if row in column}
        if len(rows) > 3 and sum(column[row].significant_digits > 1 + (not is_percent) for row in rows) > 2:
            yield from _with_a_constant({row: (a[row], column[row]) for row in rows})


def _with_a_constant(pairs: Mapping[int, tuple[Value, Value]]) -> Iterator[dict[int, Expected]]:
    """At one rate, as shares of a whole that is not listed are, or at one distance, as savings on one price are."""
    rate = median(abs(value.size / source.size) for source, value in pairs.values())
    results = {row: worked("product", rate.__mul__, source) for row, (source, _) in pairs.items()}
    yield {row: one._replace(low=one.low * 0.99, high=one.high * 1.01) for row, one in results.items()}
    for sign in (1, -1):
        gap = median(value.size + sign * source.size for source, value in pairs.values())
        yield {row: worked("difference", (sign * gap).__sub__, source) for row, (source, _) in pairs.items()}
