"""Extremes, comparisons and directions that the numbers do not bear out."""

import re
from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.equality import equal
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.tables import Cell, Table, tables_of
from otel_evidence._model import Code
from otel_evidence._text.cues import pattern, says
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, has_negation, terms

_CHANGES = terms("change, growth, delta, difference, return, 涨跌幅, 涨跌")
_PRICES = terms("price, cost, fare, rate")
#: Under these the lower number is the higher place.
_ORDINALS = terms("priority, rank, ranking, severity, position, tier, 排名")
#: "The high was 24" is of one row, and compares it with none.
_EXTREMES = terms("max, min, high, low, 最高, 最低")
_MEASURED = (("dear", "money"), ("quick", "duration"), ("far", "length"))
# Before a level and not a change: 降到了, 涨至6月的
_ARRIVES = re.compile("[至到]了?(?:[^，]{1,6}的)?$")
_THAN = re.compile(r" than |(?<![同环占对相])比(?![例较率重])")


def extremes(case: Case) -> Iterator[Proposal]:
    """The row that is called the highest or lowest is not."""
    statement = case.statement
    for start, end in statement.clauses:
        clause = statement.lowered[start:end]
        least, most = says("least", clause), says("most", clause)
        word = least or most
        if not word or (least and most) or says("narrowing", clause) or statement.supposes(start + word.start()):
            continue
        verdicts = list(_ranks(case, start, end, word, is_most=bool(most)))
        if verdicts and not any(is_extreme for is_extreme, _ in verdicts):
            best = verdicts[0][1]
            # What the answer leaves out may have been ruled out: sold out, closed, too dear.
            is_shown = best.fact in case.placed.whole.quoted
            yield Proposal(
                "rank.conflict", float(is_shown), Code.CONTRADICTION, start, end, (best.fact,), best.fact.shown()
            )
        elif verdicts:
            yield Proposal("rank.matched", facts=(verdicts[0][1].fact,))


def pairs(case: Case) -> Iterator[Proposal]:
    """One row is said to be above or below another, and is not."""
    statement = case.statement
    for start, end in statement.clauses:
        clause, than = statement.lowered[start:end], _THAN.search(statement.lowered, start, end)
        if than is None or has_negation(clause) or says("where", clause):  # "where" compares within one row
            continue
        sign = bool(says("more than", clause)) - bool(says("less than", clause))
        before, after = _said(case, start, than.start()), _said(case, than.end(), end)
        for table in tables_of(case.found, case.evidence) if sign else ():
            marks = _marks(table, case)
            left, right = _rows_with(before, marks), _rows_with(after, marks)
            columns = [cells for cells in table.columns.values() if _is_compared(cells[0], clause, case)]
            sides = [[c for c in cells if c.row in rows] for cells in columns for rows in (left, right)]
            if len(columns) == 1 and left != right and all(len(side) == 1 for side in sides):
                (one,), (other,) = sides
                if (one.value.size - other.value.size) * sign < 0 <= min(one.value.size, other.value.size):
                    seen = f"{one.fact.shown()} against {other.fact.shown()}"
                    yield Proposal("rank.reversed", 1.0, Code.CONTRADICTION, start, end, (one.fact, other.fact), seen)


def _is_compared(cell: Cell, clause: str, case: Case) -> bool:
    keys = cell.fact.reading.key_tokens
    if says("dear", clause):
        return family(cell.value.unit) == "money" or bool(keys & _PRICES)
    return bool(case.found.anchors.among(keys)) and not keys & _ORDINALS


def directions(case: Case) -> Iterator[Proposal]:
    """A rise that is told as a fall, by a field's sign or by the statement's own "from" and "to"."""
    statement = case.statement
    for alignment in case.alignments:
        value, match = alignment.value, alignment.match
        if value.sort is not Sort.QUANTITY or statement.lowered[: value.start].rstrip().endswith(
            ("to", "from", "至", "到", "从")
        ):
            continue
        before = statement.lowered[
            max(statement.clauses[statement.clause_at(value.start)][0], value.start - 28) : value.start
        ]
        if _ARRIVES.search(before):
            continue
        told = -1 if value.number < 0 else 1 if before.endswith("+") else _way(before)
        if told and match and match.value and match.value.number * told < 0 and _is_signed(alignment):
            yield Proposal(
                "direction.conflict", 2.0, Code.CONTRADICTION, 0, 0, (match.fact,), match.fact.shown(match.value)
            )
        elif told and match and match.value and _way(match.fact.reading.lowered[: match.value.start][-20:]) == -told:
            if all(other.fact is match.fact for other in alignment.matches):
                yield Proposal("direction.conflict", 1.5, Code.CONTRADICTION, 0, 0, (match.fact,), match.fact.shown())
        elif told and (derived := case.derivations.get(value)) and derived.trend * told < 0:
            yield Proposal("direction.conflict", 1.0, Code.CONTRADICTION, 0, 0, derived.facts)
    for first, second in zip(statement.values, statement.values[1:], strict=False):
        is_move = statement.lowered[: first.start].rstrip().endswith(("from", "从", "由"))
        if is_move and first.sort is second.sort is Sort.QUANTITY and family(first.unit) == family(second.unit):
            clause = statement.clause_text(first.start)
            told = bool(says("up", clause)) - bool(says("down", clause))
            if (second.size - first.size) * told < 0 and says("towards", statement.lowered[first.end : second.start]):
                yield Proposal("direction.conflict", 2.0, Code.CONTRADICTION, first.start, second.end)


def _way(before: str) -> int:
    """1 if the last word of a direction says up, -1 if it says down."""
    found = ((word.end(), sign) for cue, sign in (("up", 1), ("down", -1)) for word in pattern(cue).finditer(before))
    return max(found, default=(0, 0))[1]


def _is_signed(alignment: Alignment) -> bool:
    """Whether the field's sign says which way, and no other field gives the number with the other sign."""
    match = alignment.match
    assert match is not None and match.value is not None
    if any(other.value and other.value.number == -match.value.number for other in alignment.matches[:3]):
        return False
    is_marked = match.value.number < 0 or match.fact.reading.text[: match.value.start].endswith("+")
    return is_marked or (not match.fact.is_prose and bool(match.fact.reading.key_tokens & _CHANGES))


def _ranks(case: Case, start: int, end: int, word: re.Match[str], is_most: bool) -> Iterator[tuple[bool, Cell]]:
    """For each column that the clause may speak of: whether its row is the extreme, and the cell that is."""
    statement, anchors = case.statement, case.found.anchors
    numbers = [value for value in statement.values if value.sort is Sort.QUANTITY and start <= value.start < end]
    beside = terms(word.string[max(0, word.start() - (10 if word[0].isascii() else 4)) : word.end() + 16])
    measured = next((unit for cue, unit in _MEASURED if says(cue, word[0])), None)
    for table in tables_of(case.found, case.evidence):
        marks = _marks(table, case)
        rows = _rows_with(_said(case, start, end), marks) or _rows_with(set(statement.tokens), marks)
        columns = [cells for cells in table.columns.values() if len(cells) > 1 and len(rows) == 1]
        columns = [cells for cells in columns if not cells[0].fact.reading.key_tokens & (_ORDINALS | _EXTREMES)]
        named = [cells for cells in columns if beside.intersection(anchors.among(cells[0].fact.reading.key_tokens))]
        holding = [
            (cells, cell.row) for cells in columns for cell in cells if any(equal(n, cell.value) for n in numbers)
        ]
        given = [cells for cells, row in holding if row in rows]
        # With the number of another row, as in "Bo spent the most, 912.50" when that is Ada's.
        borrowed = [cells for cells, _ in holding] if len(holding) == 1 else []
        of_unit = [cells for cells in columns if measured and family(cells[0].value.unit) == measured]
        for cells in (
            of_unit or given or named or borrowed or (columns if len(table.columns) == 1 and not numbers else ())
        ):
            best = (max if is_most else min)(cells, key=lambda cell: cell.value.size)
            yield from ((cell.value.size == best.value.size, best) for cell in cells if cell.row in rows)


def _said(case: Case, start: int, end: int) -> set[str]:
    words = {word.term for word in case.statement.words if start <= word.start < end}
    return words - GENERAL | {f"#{value.name}" for value in case.statement.values if start <= value.start < end}


def _marks(table: Table, case: Case) -> list[set[str]]:
    """For each row, the anchors that tell it from the others."""
    held = [{anchor for anchor in case.found.anchors.among(tokens) if anchor[0] != "="} for tokens in table.tokens]
    common = set.intersection(*held)
    return [mine - common for mine in held]


def _rows_with(wanted: set[str], marks: list[set[str]]) -> set[int]:
    sizes = [len(mine & wanted) for mine in marks]
    most = max(sizes)
    return {at for at, size in enumerate(sizes) if size == most > 0}
