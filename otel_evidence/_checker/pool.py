"""The numbers that a value may have been worked out from, the likeliest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations, product
from typing import NamedTuple

from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import as_date
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Mention, Origin
from otel_evidence._checker.operands import DAY, MAX_RUN, Operand, difference, plain, total, worked_out
from otel_evidence._model import lazy
from otel_evidence._text.acts import says
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

_MAX_OPERANDS = 20
(_POINT,) = terms("points")
_AMOUNTS = terms("amount, total, value, rate, discount, credit, monthly, daily, nightly, annual")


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
        bare = value.scale if value.unit == "duration" else 1  # {"entitled": 25, "used": 13} leaves 12 days
        self.seen = _distinct(plain(seen.size * (1 if seen.unit else bare), (fact,)) for seen, fact in self._mentions)

    @lazy
    def likeliest(self) -> list[Operand]:
        return _distinct(self.beside + self.seen[:2] + self.said[:3] + self.seen + self.said)

    @lazy
    def runs(self) -> list[Operand]:
        """The sums of values that follow each other in the answer, the nearest first."""
        said = self.said
        runs = [said[a:b] for a in range(len(said))[:4] for b in range(a + 2, min(len(said), a + MAX_RUN) + 1)]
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

    @property
    def stay(self) -> list[Operand]:
        """For a price, the number of days that the answer last gave, as such or as two dates."""
        spans = [plain(known.value.number, known.facts) for known in self._stated if known.value.scale == DAY]
        dates = [known for known in self._stated if known.value.sort is Sort.DATE][-2:]
        days = [as_date((2000, *known.value.readings[0][1:])) for known in dates]
        if len(days) == 2 and days[0] and days[1]:
            spans.append(plain((days[1] - days[0]).days, dates[0].facts + dates[1].facts))
        return [span for span in spans if 1 < span.size < 60][-1:] if family(self._value.unit) == "money" else []

    @lazy
    def factors(self) -> list[Operand]:
        """Counts, numbers of nights, and rates with their complements: the answer's, the user's, then the tools'."""
        told = [Stated(value, (fact,)) for fact in self._evidence.user_facts for value in fact.values]
        given = [Stated(value, (fact,)) for value, fact in self._relevant]
        given.sort(key=lambda known: known.value.unit is None)
        known = [*reversed(self._stated), *told[-8:], *given[: 2 * _MAX_OPERANDS]]
        found = [factor for value, facts in known for factor in _as_factors(value, facts, self._limit(value))]
        nights = [plain(span.size / DAY, span.facts) for span in self.intervals() if DAY < span.size < 60 * DAY]
        return _distinct(found[:6] + nights[:2] + found[6:])[:12]

    @property
    def numbers(self) -> list[Operand]:
        """Any count at all, for a rate that the clause itself gives: "at 1 cent each"."""
        counts = [mention for mention in self._relevant if mention.value.unit in (None, "count", "duration")]
        return _distinct(plain(value.number, (fact,)) for value, fact in counts if value.number > 1)

    def net_changes(self) -> Iterator[Operand]:
        """What the answer lists as new less what it lists as old, in turns or in two groups."""
        for size in range(3, min(len(self.said), MAX_RUN) + 1):
            listed = self.said[:size]
            yield difference(total(listed[::2]), total(listed[1::2]))
            yield difference(total(listed[: size // 2]), total(listed[size // 2 :]))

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
            difference(plain(one.value.size, (one.fact,)), plain(other.value.size, (other.fact,)))
            for one, other in combinations(self._mentions[: 2 * _MAX_OPERANDS], 2)
            if one.fact.source.name != other.fact.source.name
            and abs(one.value.size - other.value.size) < 0.2 * one.value.size
        )

    def intervals(self) -> Iterator[Operand]:
        """The time between two dates, or between two times of day."""
        for sort in (Sort.DATE, Sort.TIME):
            known = [known for known in self._stated if known.value.sort is sort][-4:]
            given = self._evidence.mentions[sort]
            today = [mention for mention in given[:-6] if mention.fact.source.origin is Origin.PROMPT][:1]
            known += [Stated(value, (fact,)) for value, fact in today + given[-6:]]
            for one, other in combinations(known, 2):
                first, last = one.value.readings[0], other.value.readings[0]
                facts = one.facts + other.facts
                if sort is Sort.TIME:
                    yield worked_out(((last[0] - first[0]) * 3600 + (last[1] - first[1]) * 60) % DAY, facts)
                elif (start := as_date(first)) and (end := as_date(last)):
                    yield worked_out(abs((end - start).days) * DAY, facts)

    def percentages(self) -> Iterator[Operand]:
        """One value as a share of another, or the change from one to another."""
        own = [known for known in self._stated[-2:] if known.value in self._clause.values]
        if len(own) == 2 and own[1].value.number:  # "37 of 40 days (92.5%)"
            yield worked_out(100 * own[0].value.number / own[1].value.number, own[0].facts + own[1].facts)
        known = [*self._stated[-4:], *(Stated(value, (fact,)) for value, fact in self._relevant[:4])]
        for (whole, facts), (part, more) in product(known, repeat=2):
            if whole.size and part.size != whole.size and whole.unit == part.unit != "percent":
                share = 100 * part.size / whole.size
                yield from (worked_out(size, facts + more) for size in (share, share - 100))
        said = [mention for mention, _ in self._fields_said]  # as the evidence has them, which the answer may round
        for (new, fact), (old, other) in (*self._neighbours(), *combinations(said, 2)):
            yield worked_out(100 * new.size / old.size - 100, (fact, other))
        for (value, fact), column in self._fields_said:
            if (whole_column := total([plain(m.value.size, (m.fact,)) for m in column])).size:
                yield worked_out(100 * value.size / whole_column.size, (fact, *whole_column.facts))
        for scope in list(dict.fromkeys(mention.fact.scope for mention in (*said, *self._relevant)))[:4]:
            fields = [mention for mention in self._quantities if mention.fact.scope is scope][:6]
            for (part, fact), (whole, other) in permutations(fields, 2):
                if abs(part.size) < whole.size and whole.unit != "percent" != part.unit:
                    yield worked_out(100 * part.size / whole.size, (fact, other))

    def conversions(self) -> Iterator[Operand]:
        """A count that the answer has just given, at a rate that a sentence gives: "100 points are worth £1"."""
        for count, facts in (known for known in self._stated[-2:] if known.value.noun):
            for per, fact in self._evidence.mentions[Sort.QUANTITY]:
                if per.noun == count.noun and per.number and len(fact.values) == 2:
                    [worth] = (value for value in fact.values if value is not per)
                    yield worked_out(count.number * worth.size / per.number, (*facts, fact))

    def steps(self) -> Iterator[Operand]:
        """How far a field that the answer gave is from its neighbours."""
        for one, other in self._neighbours():
            if self._is_alike(one.value):
                yield difference(plain(one.value.size, (one.fact,)), plain(other.value.size, (other.fact,)))

    def column_sums(self) -> Iterator[Operand]:
        """The sums of the columns of a table in the answer, and of those in the evidence."""
        for width in (2, 3, 4):
            yield from (total(self.said[at::width]) for at in range(width) if len(self.said) >= 2 * width)
        yield from map(total, self.columns)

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

    def _limit(self, factor: Value) -> int:
        """A large number is a factor only if the answer has just given it as a count."""
        is_recent = any(factor is known.value for known in self._stated[-6:])
        return 10**6 if is_recent and factor.unit in (None, "count") and factor.step == 1 else 100

    @lazy
    def _fields_said(self) -> list[tuple[Mention, list[Mention]]]:
        """The fields behind the answer's latest values, each with all those of its key in its result."""
        facts = [known.facts[0] for known in self._stated[:-5:-1] if len(known.facts) == 1 and known.facts[0].key]
        found = []
        for fact in facts:
            column = [m for m in self._quantities if m.fact.key == fact.key and m.fact.source is fact.source]
            found += [(mention, column) for mention in column if mention.fact is fact][:1]
        return found

    @lazy
    def _quantities(self) -> list[Mention]:
        """The fields that measure something, in the order of the evidence."""
        measures = (m for m in self._evidence.mentions[Sort.QUANTITY] if m.value.unit != "label" and m.value.size)
        return [m for m in measures if m.fact.key and m.fact.entries is None and m.value.start != m.value.end]

    def _neighbours(self) -> Iterator[tuple[Mention, Mention]]:
        """Each such field with the one before it and after it: this year's figure and last year's."""
        for mention, column in self._fields_said:
            at = column.index(mention)
            yield from ((mention, other) for other in column[max(0, at - 1) : at + 2] if other is not mention)

    def _is_alike(self, other: Value) -> bool:
        if other.sort is not Sort.QUANTITY or other.start == other.end:
            return False
        if self._value.noun == _POINT and other.unit == "percent":
            return True
        unit = self._value.unit
        return other.unit is None or family(other.unit) == family(unit) or (unit is None and other.unit != "percent")


def is_rate(mention: Mention) -> bool:
    value, fact = mention
    return says("rate", fact.text[value.end : value.end + 8].lower()) is not None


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


def _distinct(operands: Iterable[Operand]) -> list[Operand]:
    by_size: dict[float, Operand] = {}
    for operand in operands:
        by_size.setdefault(operand.size, operand)
        if len(by_size) == _MAX_OPERANDS:
            break
    return list(by_size.values())
