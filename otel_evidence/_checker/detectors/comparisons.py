"""Counts, extremes, comparisons and directions that the numbers do not bear out."""

import re
from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.arithmetic import total_of
from otel_evidence._checker.derivation import is_count, is_in_a_field
from otel_evidence._checker.equality import equal
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.tables import Cell, Table, tables_of
from otel_evidence._model import Code
from otel_evidence._text.cues import pattern, says
from otel_evidence._text.units import family
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import GENERAL, terms

_COLON = re.compile(r"^[^,，:]{0,40}:(?![0-9])")
_ASIDE = re.compile(r"\([^)]{0,80}\)|\"[^\"]{0,80}\"")
_AND = re.compile(r",? and |, |、|和|以及")
_CHANGES = terms("change, growth, delta, difference, return, 涨跌幅, 涨跌")


def counts(case: Case) -> Iterator[Proposal]:
    """A count or total that differs from that of the list which it speaks of."""
    statement = case.statement
    numbers = [a for a in case.alignments if a.value.sort is Sort.QUANTITY and a.value.bound is Bound.EXACT]
    counted = [a.value for a in numbers if is_count(a.value) and a.value.noun]
    for alignment in numbers:
        value, match = alignment.value, alignment.match
        is_stated = match is not None and (match.attribute > 0 or match.fit > 1.2 or value.number > 12)
        listed = statement.items or _enumerated(statement.lowered[value.end :])
        if (
            counted == [value]
            and listed > 1
            and value.number != listed
            and 1 < value.number <= 20
            and statement.text[value.end : value.end + 1] != "-"
            and ":" in statement.text[value.end :]
        ):
            traits = {"stated": is_stated, "more": value.number > listed, "inline": not statement.items}
            yield Proposal("count.not_as_listed", 1.0, Code.VALUE_MISMATCH, value.start, value.end, traits=traits)
        derived = case.derivations.get(value)
        if (
            is_stated
            or is_in_a_field(alignment, statement)
            or (derived and (derived.chance < 0.1 or derived.method == "count"))
        ):
            continue
        tables = tables_of(case.found, case.evidence) if value in counted or not alignment.matches else []
        if value in counted and value.number <= 20:
            yield from _of_count(value, tables, case)
        for table in tables if not is_count(value) or value.number > 20 else ():
            yield from _of_total(value, table, case)


def _enumerated(rest: str) -> int:
    """How many things follow a colon, as in "three meetings: A, B and C"."""
    things = _ASIDE.sub("", rest.partition(":")[2]) if _COLON.search(rest) else ""
    return len(_AND.split(things)) if (_AND.search(things) and ", " in things) or "、" in things else 0


def _of_count(value: Value, tables: list[Table], case: Case) -> Iterator[Proposal]:
    lists = [table for table in tables if table.rows[0] and table.is_list]
    named = [table for table in lists if value.noun in case.found.anchors.among(table.about)]
    if table := next(iter(named or lists), None):
        traits = {
            "named": bool(named),
            "one_list": len(lists) == 1,
            "near": abs(len(table.rows) - value.number) <= 2,
            "more": value.number > len(table.rows),
        }
        seen = f"the list has {len(table.rows)}" if named else None
        yield Proposal(
            "count.conflict", 1.0, Code.VALUE_MISMATCH, value.start, value.end, (table.rows[0][0],), seen, traits=traits
        )


def _of_total(value: Value, table: Table, case: Case) -> Iterator[Proposal]:
    wording = f"{case.statement.label.lower()} {case.statement.clause_text(value.start)}"
    what = "average" if says("mean", wording) else "sum" if says("sum", wording) else None
    for cells in table.columns.values() if what else ():
        total = total_of(cells)
        size = total.size / (len(cells) if what == "average" else 1)
        if len(cells) > 1 and total.kind in (family(value.unit), None) and 0.75 < size / (value.size or 1) < 1.3:
            seen = f"the {what} is {round(size / value.scale, 2):,.10g}"
            yield Proposal("value.not_the_sum", 1.0, Code.VALUE_MISMATCH, value.start, value.end, total.facts, seen)
            return


def extremes(case: Case) -> Iterator[Proposal]:
    """The row that is called the highest or lowest is not."""
    statement = case.statement
    for start, end in statement.clauses:
        clause = statement.lowered[start:end]
        least, most = says("least", clause), says("most", clause)
        if bool(least) == bool(most) or says("narrowing", clause):
            continue
        verdicts = list(_ranks(case, start, end, is_most=bool(most)))
        if verdicts and not any(is_extreme for is_extreme, _ in verdicts):
            best = verdicts[0][1].fact
            yield Proposal(
                "rank.conflict",
                float(any(v.sort in (Sort.NAME, Sort.CODE) for v in (a.value for a in case.alignments))),
                Code.CONTRADICTION,
                start,
                end,
                (best,),
                best.shown(),
            )
        elif verdicts:
            yield Proposal("rank.matched", facts=(verdicts[0][1].fact,))


def orders(case: Case) -> Iterator[Proposal]:
    """In "A ($5) costs more than B ($7)" the numbers themselves disagree with the words."""
    lowered = case.statement.lowered
    for cue, sign in (("greater", 1), ("smaller", -1)):
        for word in pattern(cue).finditer(lowered):
            numbers = [
                a.value for a in case.alignments if a.value.sort is Sort.QUANTITY and a.value not in case.derivations
            ]
            before = [value for value in numbers if value.end <= word.start()]
            after = [value for value in numbers if value.start >= word.end()]
            if before and after and family(before[-1].unit) == family(after[0].unit):
                is_denied = says("denial", lowered[: word.start()]) or lowered[: word.start()].endswith(
                    ("未", "不", "没有")
                )
                if (before[-1].size - after[0].size) * sign < 0 and not is_denied:
                    yield Proposal("order.conflict", 1.0, Code.CONTRADICTION, before[-1].start, after[0].end)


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
        told = max(
            ((found.end(), sign) for cue, sign in (("up", 1), ("down", -1)) for found in pattern(cue).finditer(before)),
            default=(0, 0),
        )[1]
        told = -1 if value.number < 0 else 1 if before.endswith("+") else told
        if told and match and match.value and match.value.number * told < 0 and _is_signed(alignment):
            yield Proposal(
                "direction.conflict", 2.0, Code.CONTRADICTION, 0, 0, (match.fact,), match.fact.shown(match.value)
            )
        elif told and (derived := case.derivations.get(value)) and derived.trend * told < 0:
            yield Proposal("direction.conflict", 1.0, Code.CONTRADICTION, 0, 0, derived.facts)
    for first, second in zip(statement.values, statement.values[1:], strict=False):
        is_move = statement.lowered[: first.start].rstrip().endswith(("from", "从", "由"))
        if is_move and first.sort is second.sort is Sort.QUANTITY and family(first.unit) == family(second.unit):
            clause = statement.clause_text(first.start)
            told = bool(says("up", clause)) - bool(says("down", clause))
            if (second.size - first.size) * told < 0 and says("towards", statement.lowered[first.end : second.start]):
                yield Proposal("direction.conflict", 2.0, Code.CONTRADICTION, first.start, second.end)


def _is_signed(alignment: Alignment) -> bool:
    """Whether the field's sign says which way, and no other field gives the number with the other sign."""
    match = alignment.match
    assert match is not None and match.value is not None
    if any(other.value and other.value.number == -match.value.number for other in alignment.matches[:3]):
        return False
    is_marked = match.value.number < 0 or match.fact.reading.text[: match.value.start].endswith("+")
    return is_marked or (not match.fact.is_prose and bool(match.fact.reading.key_tokens & _CHANGES))


def _ranks(case: Case, start: int, end: int, is_most: bool) -> Iterator[tuple[bool, Cell]]:
    """For each column that the clause may speak of: whether its row is the extreme, and the cell that is."""
    numbers = [value for value in case.statement.values if value.sort is Sort.QUANTITY]
    for table in tables_of(case.found, case.evidence):
        rows = _rows_named(case, table, start, end)
        columns = [cells for cells in table.columns.values() if len(cells) > 1]
        named = [cells for cells in columns if case.found.anchors.among(cells[0].fact.reading.key_tokens)]
        given = [
            cells
            for cells in columns
            if any(equal(value, cell.value) for value in numbers for cell in cells if cell.row in rows or not rows)
        ]
        priced = (
            [cells for cells in columns if family(cells[0].value.unit) == "money"]
            if says("dear", case.statement.lowered[start:end])
            else []
        )
        for cells in (
            priced or [cells for cells in named if cells in given] or named or given or columns[: len(columns) == 1]
        ):
            best = (max if is_most else min)(cells, key=lambda cell: cell.value.size)
            mine = [c for c in cells if c.row in rows] or [
                c for c in cells if any(equal(v, c.value) for v in numbers if start <= v.start < end)
            ]
            if any(equal(value, best.value) for value in numbers) and not any(
                equal(v, c.value) for v in numbers for c in mine
            ):
                yield not rows or len(rows) > 1, best
            elif mine:
                yield any(cell.value.size == best.value.size for cell in mine), best


def _rows_named(case: Case, table: Table, start: int, end: int) -> set[int]:
    """The rows that the clause, or else the statement and its heading, says most about."""
    statement, anchors = case.statement, case.found.anchors
    inside = {word.term for word in statement.words if start <= word.start < end}
    inside -= GENERAL
    inside.update(f"#{value.name}" for value in statement.values if start <= value.start < end)
    held = [{anchor for anchor in anchors.among(tokens) if anchor[0] != "="} for tokens in table.tokens]
    common = set.intersection(*held)
    for wanted in (inside, {anchor for anchor, weight in anchors.weights.items() if weight >= 0.6}):
        sizes = [len((mine - common) & wanted) for mine in held]
        if max(sizes):
            return {at for at, size in enumerate(sizes) if size == max(sizes)}
    return set()
