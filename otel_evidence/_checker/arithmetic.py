"""Explains a value that the evidence does not hold as a sum, difference, product or count of values that it does."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import combinations, islice, product
from typing import NamedTuple

from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import as_date, close
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Mention, Origin
from otel_evidence._text.acts import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

#: A search explains a value only if it would explain at most this share of the wrong values near it.
_MAX_CHANCE = 0.12
_MAX_OPERANDS = 24
_MAX_RUN = 8
_DAY = 86400
_AMOUNTS = terms("amount, total, value, rate, discount, credit, prices")


class Operand(NamedTuple):
    size: float
    facts: tuple[Fact, ...]
    #: The sizes that went into it. None may go in twice, or a + b - a would explain b.
    parts: frozenset[float]


def _plain(size: float, facts: tuple[Fact, ...]) -> Operand:
    return Operand(size, facts, frozenset([abs(size)]))


class Stated(NamedTuple):
    """A value of the answer that is already known to be right."""

    value: Value
    facts: tuple[Fact, ...]


def derive(
    value: Value, clause: Clause, stated: Sequence[Stated], evidence: Evidence, budget: Budget, *, widely: bool
) -> tuple[Fact, ...]:
    """The facts from which the value follows, or none. Unless `widely`, only the plainest sums are tried."""
    budget.spend(60 + len(evidence.facts) * 1.5)
    if value.sort is Sort.DATE:
        return _shifted_date(value, evidence) if widely else ()
    if value.sort is not Sort.QUANTITY or (value.unit in (None, "count") and value.number > 10**7 and value.step == 1):
        return ()
    target = abs(value.size)
    explained: set[float] = set()
    for results in islice(_searches(value, clause, stated, evidence), None if widely else 2):
        found = list(results)
        budget.spend(10 + len(found) * 1.5)
        near = [result for result in found if 0.5 * target <= abs(result.size) <= 1.5 * target]
        sizes = explained | {round(abs(result.size), 4) for result in near}
        if len(sizes) <= 3 or len(sizes) * value.step * value.scale <= _MAX_CHANCE * target:
            explained = sizes
            for result in near:
                if close(value, result.size / value.scale) and (widely or target not in result.parts):
                    return result.facts
    return ()


def _searches(
    value: Value, clause: Clause, stated: Sequence[Stated], evidence: Evidence
) -> Iterator[Iterable[Operand]]:
    """Ever wider sets of results. The clause's words say which operations it may mean."""
    wording = f"{clause.block.label} {clause.lowered}".lower()
    settles = family(value.unit) in ("money", None) and bool(says("settlement", wording))
    adds, subtracts = settles or bool(says("sum", wording)), settles or bool(says("difference", wording))
    mentions = _operands(value, clause, evidence)
    seen = _distinct(_plain(mention.value.size, (mention.fact,)) for mention in mentions)[:_MAX_OPERANDS]
    alike = [known for known in stated if _alike(value, known.value)][-_MAX_OPERANDS:]
    said = [_plain(known.value.size, known.facts) for known in alike]
    beside = [operand for operand, known in zip(said, alike, strict=True) if known.value in clause.values]
    columns = _columns(mentions)
    totals = [_sum(column) for column in columns]
    factors = _factors(stated, evidence)
    own_factors = [
        _plain(other.number, ())
        for other in clause.values
        if other is not value and other.number > 1 and _multiplies(other, value)
    ]
    runs = [_sum(said[start:end]) for end in range(len(said) + 1) for start in range(max(0, end - _MAX_RUN), end - 1)]

    yield [*([_sum(beside)] if len(beside) > 1 else ()), *_products(_distinct(said[-4:] + seen[:6]), own_factors)]
    yield [*(runs + _own_totals(clause, columns) if adds else ()), *_pairs(said, False, subtracts)]
    if value.unit == "duration":
        yield _intervals(stated, evidence)
    if value.unit == "percent":
        yield _percentages(stated, evidence)
    if says("average", wording):
        yield (_plain(total.size / len(column), total.facts) for total, column in zip(totals, columns, strict=True))
        yield (_plain(a.size / b.size, a.facts + b.facts) for a, b in product(said[-2:] + seen[:2], factors[:3]))
    if not adds and not subtracts:
        return
    yield (result for column in columns[:2] if len(column) <= 6 for result in _pairs(column, False, subtracts))
    yield totals if adds else ()
    yield _products(said[-3:] + totals[:3] + seen[:3], factors)
    yield _line_totals(columns, evidence) if adds else ()
    yield _pairs(_distinct(said[-4:] + seen[:6]), adds, subtracts)
    wholes = _distinct(said[-6:] + runs[-6:] + totals[:6])
    changes = list(_pairs(wholes, adds, subtracts))
    yield changes
    if len(seen) <= 6:
        yield (_sum(chosen) for size in (3, 4) for chosen in combinations(seen, size) if adds)
        yield _pairs(seen + _products(seen, factors[:3]), adds, subtracts)
        yield _pairs(seen + list(_pairs(seen, True, False)), False, subtracts)
    yield [*_pairs(_distinct(said + seen), adds, subtracts), *_products(seen + totals, factors)]
    yield _products(changes + runs[-6:], factors[:3])
    yield _subtotals(columns)
    yield (
        _difference(a, b) for a, b in product(wholes[:12], _subtotals(columns)) if subtracts and not a.parts & b.parts
    )
    if subtracts and value.step < 1:
        yield _pairs(_swaps(mentions), True, True)


def _multiplies(factor: Value, result: Value) -> bool:
    """Three nights or 3 GB may give a price, but two weeks give no count."""
    return factor.unit in (None, "count") or (family(result.unit) == "money" != family(factor.unit))


def _own_totals(clause: Clause, columns: Sequence[Sequence[Operand]]) -> list[Operand]:
    """The sums of the columns that belong to the codes that the answer names here, if it names any."""
    codes = {term for term in clause.terms.union(*clause.context[:1]) if term[0] == "#"}
    own = [column for column in columns if all(codes & facts[0].scope.all_terms() for _, facts, _ in column[:3])]
    return [_sum(column) for column in (own if codes else columns)]


def _swaps(mentions: Sequence[Mention]) -> list[Operand]:
    """The small differences between amounts that two tools gave: what changing one item for another costs."""
    found = []
    for one, other in combinations(mentions[: 2 * _MAX_OPERANDS], 2):
        if (
            one.fact.source.name != other.fact.source.name
            and abs(one.value.size - other.value.size) < 0.2 * one.value.size
        ):
            found.append(_difference(_plain(one.value.size, (one.fact,)), _plain(other.value.size, (other.fact,))))
    return _distinct(found)[:_MAX_OPERANDS]


def _operands(value: Value, clause: Clause, evidence: Evidence) -> list[Mention]:
    """The evidence's values of the same kind, those most to do with the clause first."""
    around = clause.terms.union(*clause.context)
    found = [
        mention
        for mention in evidence.mentions[Sort.QUANTITY]
        if _alike(value, mention.value) and mention.fact.entries is None and mention.value.number
        if mention.fact.source.origin is not Origin.PROMPT or len(around & mention.fact.terms) > 1
    ]
    if value.unit and any(m.value.unit and m.fact.source.origin is Origin.RESULT for m in found):
        found = [m for m in found if m.value.unit or (m.fact.key and m.fact.label & _AMOUNTS)]
    found.sort(
        key=lambda m: (len(around & m.fact.terms) + len(around & m.fact.scope.terms), m.fact.source.event), reverse=True
    )
    return found


def _alike(value: Value, other: Value) -> bool:
    if other.sort is not Sort.QUANTITY:
        return False
    return (
        other.unit is None
        or family(other.unit) == family(value.unit)
        or (value.unit is None and other.unit not in ("percent", "label"))
    )


def _factors(stated: Sequence[Stated], evidence: Evidence) -> list[Operand]:
    """What a value may be multiplied by: counts, numbers of nights, and rates with their complements."""
    values = [*reversed(stated[-_MAX_OPERANDS:]), *(Stated(v, (f,)) for f in evidence.user_facts for v in f.values)]
    values += [
        Stated(m.value, (m.fact,))
        for m in evidence.mentions[Sort.QUANTITY]
        if m.fact.source.origin is not Origin.PROMPT
    ]
    factors = []
    for value, facts in values:
        if value.unit == "percent" or (value.unit is None and 0 < value.number < 1):
            share = value.size / 100 if value.unit else value.number
            factors += [_plain(factor, facts) for factor in (share, 1 - share, 1 + share) if factor]
        elif value.sort is Sort.QUANTITY and value.unit in (None, "count", "duration") and 1 < value.number <= 100:
            factors.append(_plain(value.number, facts))
    return _distinct(factors)[:8]


def _columns(mentions: Sequence[Mention]) -> list[list[Operand]]:
    """The values of one key in the entries of one list, or in the results of one tool."""
    columns: dict[tuple[str, object], list[Operand]] = defaultdict(list)
    for value, fact in mentions:
        if fact.key is not None:
            columns[fact.key, fact.scope.parent].append(_plain(value.size, (fact,)))
            columns[fact.key, fact.source.name].append(_plain(value.size, (fact,)))
    return [column for column in columns.values() if len(column) > 1][:_MAX_OPERANDS]


def _subtotals(columns: Sequence[Sequence[Operand]]) -> list[Operand]:
    short = [column for column in columns if len(column) <= 6][:4]
    return _distinct(_sum(chosen) for column in short for size in (1, 2, 3, 4) for chosen in combinations(column, size))


def _line_totals(columns: Sequence[Sequence[Operand]], evidence: Evidence) -> Iterator[Operand]:
    """Each price times the quantity beside it, summed."""
    counts = {m.fact.scope: m.value.number for m in evidence.mentions[Sort.QUANTITY] if m.value.unit == "count"}
    for column in columns:
        yield _sum([_plain(size * counts.get(facts[0].scope, 1), facts) for size, facts, _ in column])


def _intervals(stated: Sequence[Stated], evidence: Evidence) -> Iterator[Operand]:
    """The time between two dates, or between two times of day."""
    for sort in (Sort.DATE, Sort.TIME):
        known = [known for known in stated if known.value.sort is sort][-4:]
        known += [Stated(mention.value, (mention.fact,)) for mention in evidence.mentions[sort][-6:]]
        for one, other in combinations(known, 2):
            first, last = one.value.readings[0], other.value.readings[0]
            facts = one.facts + other.facts
            if sort is Sort.TIME:
                yield _plain(((last[0] - first[0]) * 3600 + (last[1] - first[1]) * 60) % _DAY, facts)
            elif (start := as_date(first)) and (end := as_date(last)):
                yield _plain(abs((end - start).days) * _DAY, facts)


def _percentages(stated: Sequence[Stated], evidence: Evidence) -> Iterator[Operand]:
    """One value as a share of another, or the change from one to another."""
    known = [*stated[-4:], *(Stated(m.value, (m.fact,)) for m in evidence.mentions[Sort.QUANTITY][-4:])]
    for one, other in product(known, repeat=2):
        if one.value.size and other.value.size != one.value.size and one.value.unit == other.value.unit != "percent":
            share = 100 * other.value.size / one.value.size
            yield from (_plain(size, one.facts + other.facts) for size in (share, share - 100))


def _shifted_date(value: Value, evidence: Evidence) -> tuple[Fact, ...]:
    """A date in a result, moved on by a number of days that the evidence also gives."""
    dates = [m for m in evidence.mentions[Sort.DATE] if m.fact.source.origin is not Origin.ARGUMENT]
    spans = [
        m
        for m in evidence.mentions[Sort.QUANTITY]
        if m.value.unit == "duration" and 2 * _DAY <= m.value.size < 4000 * _DAY
    ]
    if len(dates) * len(spans) > 6:
        return ()
    for start, span in product(dates, spans):
        if (day := as_date(start.value.readings[0])) and day.year < 9000:
            end = day + timedelta(seconds=span.value.size)
            if {(end.year, end.month, end.day), (0, end.month, end.day)} & set(value.readings):
                return start.fact, span.fact
    return ()


def _pairs(operands: Sequence[Operand], adds: bool, subtracts: bool) -> Iterator[Operand]:
    for one, other in combinations(operands if adds or subtracts else (), 2):
        if one.parts.isdisjoint(other.parts):
            if adds:
                yield Operand(one.size + other.size, one.facts + other.facts, one.parts | other.parts)
            if subtracts:
                yield _difference(one, other)


def _products(operands: Sequence[Operand], factors: Sequence[Operand]) -> list[Operand]:
    """A share leaves its base free to be used again, as in a price plus its tax."""
    return [
        Operand(one.size * factor.size, one.facts + factor.facts, one.parts if factor.size > 1 else factor.parts)
        for one, factor in product(operands, factors)
        if one.size not in (factor.size, factor.size * _DAY)
    ]


def _difference(one: Operand, other: Operand) -> Operand:
    return Operand(abs(abs(one.size) - abs(other.size)), one.facts + other.facts, one.parts | other.parts)


def _sum(operands: Sequence[Operand]) -> Operand:
    facts = tuple(fact for operand in operands[:_MAX_RUN] for fact in operand.facts)
    return Operand(sum(operand.size for operand in operands), facts, frozenset().union(*(o.parts for o in operands)))


def _distinct(operands: Iterable[Operand]) -> list[Operand]:
    by_size: dict[float, Operand] = {}
    for operand in operands:
        by_size.setdefault(operand.size, operand)
    return list(by_size.values())
