"""The numbers that a value may have been worked out from, the likeliest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import as_date
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Mention, Origin
from otel_evidence._model import lazy
from otel_evidence._text.acts import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

DAY = 86400
_MAX_OPERANDS = 20
_MAX_RUN = 8
_AMOUNTS = terms("amount, total, value, rate, discount, credit, monthly, daily, nightly, annual")


class Operand(NamedTuple):
    size: float
    facts: tuple[Fact, ...]
    #: The sizes that went into it. None may go in twice, or a + b - a would explain b.
    parts: frozenset[float]


class Stated(NamedTuple):
    """A value of the answer that is already known to be right."""

    value: Value
    facts: tuple[Fact, ...]


class Pool:
    """The operands for one value."""

    def __init__(self, value: Value, clause: Clause, stated: Sequence[Stated], evidence: Evidence) -> None:
        self._value, self._clause, self._evidence = value, clause, evidence
        self._stated = stated[-2 * _MAX_OPERANDS :]
        self._around = clause.terms.union(*clause.context)
        alike = [known for known in reversed(self._stated) if self._is_alike(known.value)][:_MAX_OPERANDS]
        if value.unit:
            alike = [known for known in alike if known.value.unit] or alike
        #: The answer's own values of this kind, the latest first, and those of them that are in the clause.
        self.said = [plain(known.value.size, known.facts) for known in alike]
        self.beside = [plain(known.value.size, known.facts) for known in alike if known.value in clause.values]
        self._mentions = [mention for mention in self._relevant if self._is_alike(mention.value)]
        if value.unit and any(mention.value.unit for mention in self._mentions):
            self._mentions = list(filter(_may_be_an_amount, self._mentions))
        self.seen = _distinct(plain(mention.value.size, (mention.fact,)) for mention in self._mentions)

    @lazy
    def likeliest(self) -> list[Operand]:
        return _distinct(self.beside + self.seen[:2] + self.said[:3] + self.seen + self.said)

    @lazy
    def runs(self) -> list[Operand]:
        """The sums of values that follow each other in the answer, the nearest first."""
        said = self.said
        runs = [said[a:b] for a in range(len(said))[:4] for b in range(a + 2, min(len(said), a + _MAX_RUN) + 1)]
        return [total(run) for run in (*runs[:8], *combinations(said[:4], 3), *runs[8:])]

    @lazy
    def columns(self) -> list[list[Operand]]:
        """The values of one key in the entries of one list, or in the results of one tool."""
        columns: dict[tuple[str, object], list[Operand]] = defaultdict(list)
        for value, fact in self._mentions:
            for group in (fact.scope.parent, fact.source.name) if fact.key is not None else ():
                columns[fact.key or "", group].append(plain(value.size, (fact,)))
            if fact.key is not None and value.unit not in (None, "count") and family(value.unit) != "money":
                columns["", fact.scope].append(plain(value.size, (fact,)))  # {"hours": {"mon": 6, "tue": 8}}
        return [column for column in columns.values() if len(column) > 1][:_MAX_OPERANDS]

    @property
    def rates(self) -> list[Operand]:
        """The values that a sentence gives per something: "$6 per GB"."""
        return [plain(m.value.size, (m.fact,)) for m in self._mentions[:_MAX_OPERANDS] if is_rate(m)]

    @property
    def own_totals(self) -> list[Operand]:
        """The sums of the columns that belong to the codes that the answer names here, if it names any."""
        codes = {term for term in self._clause.terms.union(*self._clause.context[:1]) if term[0] == "#"}
        own = [column for column in self.columns if not codes or codes & column[0].facts[0].scope.all_terms()]
        return [total(column) for column in own[:4]]

    @property
    def own_factors(self) -> list[Operand]:
        """The clause's other numbers. Three nights or 3 GB may give a price, but two weeks give no count."""
        is_money = family(self._value.unit) == "money"
        return [
            factor
            for other in self._clause.values
            if other is not self._value
            and (other.unit in (None, "count") or is_money != (family(other.unit) == "money"))
            for factor in _as_factors(other, (), limit=10**6)
        ]

    @lazy
    def factors(self) -> list[Operand]:
        """Counts, numbers of nights, and rates with their complements: the answer's, the user's, then the tools'."""
        told = [Stated(value, (fact,)) for fact in self._evidence.user_facts for value in fact.values]
        given = [Stated(value, (fact,)) for value, fact in self._relevant]
        given.sort(key=lambda known: known.value.unit is None)
        known = [*reversed(self._stated), *told[-8:], *given[: 2 * _MAX_OPERANDS]]
        found = [factor for value, facts in known for factor in _as_factors(value, facts, limit=100)]
        nights = [plain(span.size / DAY, span.facts) for span in self.intervals() if DAY < span.size < 60 * DAY]
        return _distinct(found[:6] + nights[:2] + found[6:])[:12]

    @property
    def numbers(self) -> list[Operand]:
        """Any count at all, for a rate that the clause itself gives: "at 1 cent each"."""
        counts = [mention for mention in self._relevant if mention.value.unit in (None, "count", "duration")]
        return _distinct(plain(value.number, (fact,)) for value, fact in counts if value.number > 1)

    def net_changes(self) -> Iterator[Operand]:
        """What the answer lists as new less what it lists as old, in turns or in two groups."""
        for size in range(3, min(len(self.said), _MAX_RUN) + 1):
            listed = self.said[:size]
            yield _difference(total(listed[::2]), total(listed[1::2]))
            yield _difference(total(listed[: size // 2]), total(listed[size // 2 :]))

    def subtotals(self) -> list[Operand]:
        short = [column for column in self.columns if len(column) <= 6][:4]
        return _distinct(total(some) for column in short for size in (1, 2, 3) for some in combinations(column, size))

    def line_totals(self) -> Iterator[Operand]:
        """Each price times the quantity beside it, summed."""
        counts = {fact.scope: value.number for value, fact in self._relevant if value.unit == "count"}
        for column in self.columns[:4]:
            yield total([plain(size * counts.get(facts[0].scope, 1), facts) for size, facts, _ in column])

    def exchanges(self) -> list[Operand]:
        """The small differences between amounts that two tools gave: what changing one item for another costs."""
        return _distinct(
            _difference(plain(one.value.size, (one.fact,)), plain(other.value.size, (other.fact,)))
            for one, other in combinations(self._mentions[: 2 * _MAX_OPERANDS], 2)
            if one.fact.source.name != other.fact.source.name
            and abs(one.value.size - other.value.size) < 0.2 * one.value.size
        )

    def intervals(self) -> Iterator[Operand]:
        """The time between two dates, or between two times of day."""
        for sort in (Sort.DATE, Sort.TIME):
            known = [known for known in self._stated if known.value.sort is sort][-4:]
            known += [Stated(value, (fact,)) for value, fact in self._evidence.mentions[sort][-6:]]
            for one, other in combinations(known, 2):
                first, last = one.value.readings[0], other.value.readings[0]
                facts = one.facts + other.facts
                if sort is Sort.TIME:
                    yield worked_out(((last[0] - first[0]) * 3600 + (last[1] - first[1]) * 60) % DAY, facts)
                elif (start := as_date(first)) and (end := as_date(last)):
                    yield worked_out(abs((end - start).days) * DAY, facts)

    def percentages(self) -> Iterator[Operand]:
        """One value as a share of another, or the change from one to another."""
        known = [*self._stated[-4:], *(Stated(value, (fact,)) for value, fact in self._relevant[:4])]
        for (whole, facts), (part, more) in product(known, repeat=2):
            if whole.size and part.size != whole.size and whole.unit == part.unit != "percent":
                share = 100 * part.size / whole.size
                yield from (worked_out(size, facts + more) for size in (share, share - 100))

    @lazy
    def _relevant(self) -> list[Mention]:
        """The evidence's quantities, those most to do with the clause first. The prompt's must share a word with it."""
        ranked = []
        for at, mention in enumerate(self._evidence.mentions[Sort.QUANTITY]):
            value, fact = mention
            shared = len(self._around & fact.terms) + len(self._around & fact.scope.terms)
            if value.number and value.unit != "label" and (shared or fact.source.origin is not Origin.PROMPT):
                ranked.append((shared / 2 if fact.key is None else shared, at, mention))
        return [mention for _, _, mention in sorted(ranked, key=lambda entry: entry[:2], reverse=True)]

    def _is_alike(self, other: Value) -> bool:
        if other.sort is not Sort.QUANTITY or other.start == other.end:
            return False
        unit = self._value.unit
        return other.unit is None or family(other.unit) == family(unit) or (unit is None and other.unit != "percent")


def is_rate(mention: Mention) -> bool:
    value, fact = mention
    return says("rate", fact.text[value.end : value.end + 8].lower()) is not None


def plain(size: float, facts: tuple[Fact, ...]) -> Operand:
    return Operand(size, facts, frozenset([abs(size)]))


def worked_out(size: float, facts: tuple[Fact, ...]) -> Operand:
    return Operand(size, facts, frozenset())


def total(operands: Sequence[Operand]) -> Operand:
    facts = tuple(fact for operand in operands[:_MAX_RUN] for fact in operand.facts)
    return Operand(sum(operand.size for operand in operands), facts, frozenset().union(*(o.parts for o in operands)))


def pairs(operands: Sequence[Operand], adds: bool, subtracts: bool) -> Iterator[Operand]:
    """Sums and differences of two, those of the first operands first."""
    for at, one in enumerate(operands if adds or subtracts else ()):
        for other in operands[:at]:
            if one.parts.isdisjoint(other.parts):
                if adds:
                    yield Operand(one.size + other.size, other.facts + one.facts, one.parts | other.parts)
                if subtracts:
                    yield _difference(other, one)


def products(operands: Sequence[Operand], factors: Sequence[Operand]) -> Iterator[Operand]:
    """Those of the first operands and factors first. A share leaves its base free, as in a price plus its tax."""
    for first, second in sorted(product(range(len(operands)), range(len(factors))), key=sum):
        one, factor = operands[first], factors[second]
        if one.size not in (factor.size, factor.size * DAY):
            yield Operand(one.size * factor.size, one.facts + factor.facts, (one if factor.size > 1 else factor).parts)


def _may_be_an_amount(mention: Mention) -> bool:
    """A small whole number under a key such as "settings" is no sum of money."""
    value, fact = mention
    return bool(value.unit or value.step < 1 or value.number >= 100 or (fact.key and fact.label & _AMOUNTS))


def _as_factors(value: Value, facts: tuple[Fact, ...], limit: float) -> list[Operand]:
    if value.unit == "percent" or (value.unit is None and 0 < value.number < 1):
        share = value.size / 100 if value.unit else value.number
        return [plain(factor, facts) for factor in (share, 1 - share, 1 + share) if factor]
    is_count = value.sort is Sort.QUANTITY and family(value.unit) != "money" and 1 < value.number <= limit
    return [plain(value.number, facts)] if is_count else []


def _difference(one: Operand, other: Operand) -> Operand:
    return Operand(abs(abs(one.size) - abs(other.size)), one.facts + other.facts, one.parts | other.parts)


def _distinct(operands: Iterable[Operand]) -> list[Operand]:
    by_size: dict[float, Operand] = {}
    for operand in operands:
        by_size.setdefault(operand.size, operand)
        if len(by_size) == _MAX_OPERANDS:
            break
    return list(by_size.values())
