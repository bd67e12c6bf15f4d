"""The numbers that an amount may have been worked out from, each with what speaks for its having a part in that."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

from otel_evidence._checker import calendars
from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.anchors import IN_KEY, IN_PATH
from otel_evidence._checker.arithmetic import Given
from otel_evidence._checker.calculations import is_worked_out
from otel_evidence._checker.context import Placed
from otel_evidence._checker.equality import share_a_sign
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.operations import COUNT, NUMBER, class_of
from otel_evidence._checker.sources import Origin
from otel_evidence._checker.statements import Statement
from otel_evidence._checker.tables import Table
from otel_evidence._text.units import NAMING, family
from otel_evidence._text.values import Sort, Value

_CONSTANTS = (2, 7, 12, 30, 60, 365)
_MAX_SHOWN, _MAX_FACTS, _MAX_SEEN, _MAX_ASKED = 30, 90, 70, 8
LATEST_RESULTS, _SHORT_CHARS, _FEW = 4, 1200, 40
_YEAR = "a year"

#: The names of features, each of which has a weight.
Signs = tuple[str, ...]


class Operand(NamedTuple):
    #: In the unit of the amount if it is of that kind, and else as written. A percentage is a fraction.
    size: float
    #: Its unit's family, "count" or "number"; for a constant its digits, and for a total or a count its method.
    kind: str
    facts: tuple[Fact, ...]
    signs: Signs
    #: Where it stands, by which two are told to belong together: in the answer, in which record, under which key.
    statement: int = 0
    record: int = 0
    key: str = ""


def kind_of_number(value: Value) -> str:
    kind = family(value.unit)
    if kind in (None, "count"):
        return COUNT if value.step == 1 and abs(value.number) <= _FEW else NUMBER
    return NUMBER if kind in NAMING else str(kind)


def size_of(value: Value, said: Value) -> float:
    if value.unit == "percent":
        return abs(value.number) / 100
    return abs(value.size / said.scale if family(value.unit) == family(said.unit) else value.number)


def operands_for(
    alignment: Alignment, placed: Placed, evidence: EvidenceIndex, shown: Sequence[Given], tables: Sequence[Table]
) -> list[Operand]:
    """`shown` are the answer's other values that are accounted for, the nearest first. Equal numbers are one."""
    said = alignment.value
    every = (
        *_in_answer(said, placed.found.statement, shown),
        *islice(_in_evidence(alignment, placed), _MAX_SEEN),
        *islice(_asked(said, evidence), _MAX_ASKED),
        *islice(_elsewhere(said, evidence), _MAX_SEEN),
        *_of_tables(said, tables),
        *_nights(said, shown, placed),
    )
    merged: dict[str, Operand] = {}
    for one in every:
        size = f"{one.size:.12g}"
        merged[size] = _merge(merged[size], one) if size in merged else one
    # 14 days are not twice 7 unless the words speak of arithmetic, but a price may always be given by the year.
    # A bare number is taken for a count here, since "refund" speaks of arithmetic only for money.
    is_worked = is_worked_out(replace(said, unit=said.unit or "count"), placed.found.statement)
    sizes = _CONSTANTS if is_worked else (12,) * (kind_of_number(said) == "money")
    constants = (Operand(size, str(size), (), (f"constant {size}",)) for size in sizes)
    among = f"among {len(merged).bit_length()}"  # the fewer there are, the likelier each is
    return [*(one._replace(signs=(*one.signs, among)) for one in merged.values() if one.size), *constants]


def _merge(first: Operand, again: Operand) -> Operand:
    """Each kind of place speaks for a number once, and a year that has its digits does not."""
    if _YEAR in again.signs or (_YEAR not in first.signs and again.signs[0] in first.signs):
        return first
    if _YEAR in first.signs:
        return again
    signs = (*first.signs, *(sign for sign in again.signs if not sign.startswith(("is ", "long"))))
    is_vague = first.kind in (COUNT, NUMBER) and again.kind not in (COUNT, NUMBER)
    return first._replace(signs=signs, kind=again.kind if is_vague else first.kind)


def _amounts(fact: Fact) -> list[Value]:
    """Ids, floors and the numbers of lines take part in no arithmetic."""
    numbers = (value for value in fact.reading.values if value.sort is Sort.QUANTITY and value.end)
    return [value for value in numbers if value.unit not in NAMING or _is_year(value)]


def _is_few(value: Value) -> bool:
    """A few things, or a few days."""
    return kind_of_number(value) in (COUNT, "duration") and value.step == 1 and abs(value.number) <= _FEW


def _is_year(value: Value) -> bool:
    return value.step == 1 and value.unit in (None, *NAMING) and 1900 < value.number < 2100


def _operand(value: Value, said: Value, facts: tuple[Fact, ...], *signs: str) -> Operand:
    fact = facts[0] if len(facts) == 1 else None
    where = (id(fact if fact.is_prose else fact.holder.thing), fact.key) if fact else (0, "")
    size, kind, wanted = size_of(value, said), kind_of_number(value), kind_of_number(said)
    # A sum in another currency is multiplied by a rate, and never added.
    is_foreign = kind == wanted == "money" and "money" not in (value.unit, said.unit)
    if is_foreign and not share_a_sign(value.unit, said.unit):
        kind, signs = NUMBER, (*signs, "other currency")
    role = "own" if kind == wanted else class_of(kind)
    gap = round(max(-3.0, min(3.0, math.log10((size or 1) / size_of(said, said)))))
    is_finer = value.step * value.scale < said.step * said.scale and value.number % 1 > 0
    look = (
        f"is {role}",
        f"is {role} gap {gap}",
        f"is {role} finer {is_finer} {said.step < 1}",
        *["is one"] * (size == 1),
    )
    is_long = value.unit is None and value.step == 1 and value.significant_digits > 3
    return Operand(size, kind, facts, (*signs, *look, *[_YEAR] * _is_year(value), *["long"] * is_long), 0, *where)


def _in_answer(said: Value, statement: Statement, shown: Sequence[Given]) -> Iterator[Operand]:
    given = [pair for pair in shown if pair[0].sort is Sort.QUANTITY][:_MAX_SHOWN]
    counts = (one for one in statement.values if one.sort is Sort.QUANTITY and _is_few(one))
    given += [(one, ()) for one in counts if one is not said and all(one is not other for other, _ in given)]
    before = statement.previous
    around = {"own": statement, "above": statement.parent, "before": before, "earlier": before and before.previous}
    ranks: dict[str, int] = {}
    for value, facts in given:
        where, holder = next(
            ((name, one) for name, one in around.items() if one and value in one.values), ("far", None)
        )
        if holder is statement:
            is_near = statement.clause_at(value.start) == statement.clause_at(said.start)
            where = f"{'clause' if is_near else 'statement'} {'left' if value.start < said.start else 'right'}"
        kind = kind_of_number(value)
        rank = ranks[kind] = ranks.get(kind, 0) + 1
        origin = "copied" if len(facts) == 1 else "worked out" if facts else "new"
        signs = (
            "shown",
            f"shown {where}",
            f"shown {origin}",
            f"shown {rank.bit_length()} {kind == kind_of_number(said)}",
        )
        yield _operand(value, said, facts, *signs)._replace(statement=id(holder) if holder else 0)


def _in_evidence(alignment: Alignment, placed: Placed) -> Iterator[Operand]:
    found, said = placed.found, alignment.value
    chances = {rival.value: rival.chance for rival in alignment.rivals}
    quoted = {fact.holder.thing for fact in placed.whole.quoted}
    # An amount is mostly set against another of its record or of its column.
    beside = [one.match.fact for one in placed.alignments if one.match and one.value.sort is Sort.QUANTITY]
    records, keys = {fact.holder for fact in beside}, {fact.key for fact in beside} - {""}
    rank = 0
    for fact in found.nearest(_MAX_FACTS):
        values = _amounts(fact)
        if not values:
            continue
        rank += 1
        levels, thing = found.facts[fact].values(), fact.holder.thing
        form = "prose" if fact.is_prose else "named" if IN_KEY in levels else "under" if IN_PATH in levels else "field"
        signs = (
            "seen",
            f"seen {form} {fact.source.origin}",
            f"seen {rank.bit_length()}",
            f"seen support {int(2 * placed.support.get(thing, 0.0))}",
            f"seen quoted {thing in quoted} {fact.holder.is_one_of_many}",
            *["seen in a record of the statement"] * (fact.holder in records),
            *["seen in a column of the statement"] * (fact.key in keys),
            *(f"key '{term}" for term in sorted(fact.reading.key_tokens)[-3:] if term[0] not in "#=@"),
        )
        for value in values:
            chance = chances.get(value, 0.0)
            yield _operand(value, said, (fact,), *signs, f"seen rival {int(4 * chance**0.5)}")


def _asked(said: Value, evidence: EvidenceIndex) -> Iterator[Operand]:
    """What the user said, and what the calls were given, the latest first."""
    for source in reversed(evidence.sources):
        if source.origin in (Origin.USER, Origin.ARGUMENT):
            for fact in evidence.fields_of(evidence.root(source))[:_MAX_ASKED]:
                yield from (_operand(value, said, (fact,), f"asked {source.origin}") for value in _amounts(fact))


def _elsewhere(said: Value, evidence: EvidenceIndex) -> Iterator[Operand]:
    """A short result may give a rate or a limit that no word of the statement leads to."""
    for source in reversed(evidence.results[-LATEST_RESULTS:]):
        for fact in evidence.fields_of(evidence.root(source)) if len(source.text) <= _SHORT_CHARS else ():
            yield from (_operand(value, said, (fact,), "in a short result") for value in _amounts(fact))


def _of_tables(said: Value, tables: Sequence[Table]) -> Iterator[Operand]:
    for at, table in enumerate(tables[:2]):
        if len(table.rows) > 1:
            yield Operand(len(table.rows), COUNT, tuple(table.rows[0][:1]), ("rows", f"rows {at}"))
        for cells in islice((cells for cells in table.columns.values() if len(cells) > 1), 4):
            size = abs(sum(math.copysign(size_of(cell.value, said), cell.value.number) for cell in cells))
            facts = tuple(cell.fact for cell in cells[:8])
            yield Operand(
                size, kind_of_number(cells[0].value), facts, ("total", f"total {at} {len(table.columns) == 1}")
            )


def _nights(said: Value, shown: Sequence[Given], placed: Placed) -> Iterator[Operand]:
    seen = (value for fact in placed.found.nearest(_MAX_FACTS) for value in fact.reading.values)
    dates = [value for value in (*(value for value, _ in shown[:6]), *seen) if value.sort is Sort.DATE]
    year = next((value.readings[0][0] for value in dates if value.readings[0][0]), 0)
    days = islice(dict.fromkeys(filter(None, (calendars.day_of(value, year) for value in dates))), 3)
    for one, other in combinations(days, 2) if said.unit != "duration" else ():
        apart = abs((one - other).days)  # a date without its year may lie across New Year
        yield Operand(365 - apart if 300 < apart <= 365 else apart, "duration", (), ("nights",))
